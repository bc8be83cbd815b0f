"""Run untrusted code in a tuckbox sandbox. tuckbox-clients(7) is the manual."""

from ._async import AsyncProcess, AsyncSandbox, batch_async, run_async
from ._results import (
    Case,
    CaseResult,
    Compilation,
    Entry,
    EvalException,
    Evaluation,
    Log,
    Notice,
    Result,
    SandboxError,
)
from ._sandbox import Process, Sandbox, batch, run

__all__ = [
    "AsyncProcess",
    "AsyncSandbox",
    "Case",
    "CaseResult",
    "Compilation",
    "Entry",
    "EvalException",
    "Evaluation",
    "Log",
    "Notice",
    "Process",
    "Result",
    "Sandbox",
    "SandboxError",
    "batch",
    "batch_async",
    "run",
    "run_async",
]
