"""What calls return, read from the JSON of the HTTP API."""

import base64
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypedDict

Json = dict[str, Any]


class SandboxError(Exception):
    """tuckbox could not do what was asked. A program that fails is a result, not an error."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(kind, message)
        self.kind = kind  # such as invalid, not_found, refused or busy
        self.message = message

    def __str__(self) -> str:
        return self.message


class Case(TypedDict, total=False):
    stdin: str | bytes
    args: Sequence[str]
    expect: str | bytes


@dataclass
class Notice:
    """What happened that the status does not say, such as a disk that filled."""

    kind: str
    message: str


@dataclass
class Entry:
    path: str  # from /workspace
    type: str  # file, directory, link or other
    size: int


@dataclass
class Compilation:
    exit_code: int
    stderr: str
    duration_ms: float


@dataclass
class EvalException:
    name: str
    message: str
    traceback: str


def snake_case(name: str) -> str:
    return re.sub("[A-Z]", lambda capital: "_" + capital[0].lower(), name)


def read_notices(reply: Json) -> list[Notice]:
    """The API's remedy names a field of its own, which here is a keyword argument."""
    field = re.compile(r"(?<=; for more, raise )limits\.(\w+)")
    return [
        Notice(one["kind"], field.sub(lambda m: f"the argument {snake_case(m[1])}", one["message"]))
        for one in reply.get("notices", [])
    ]


def read_bytes(reply: Json, text_key: str, base64_key: str) -> bytes:
    if base64_key in reply:
        return base64.b64decode(reply[base64_key])
    return str(reply.get(text_key, "")).encode()


class Result:
    """A program's output and verdict. tuckbox(1) has the meaning of each field."""

    def __init__(self, reply: Json) -> None:
        self.raw = reply  # all that the API gave
        self.status: str = reply["status"]
        self.exit_code: int | None = reply["exitCode"]  # None for a process that is running
        self.signal: int | None = reply.get("signal")
        self.stdout: str = reply.get("stdout", "")
        self.stderr: str = reply.get("stderr", "")
        self.timed_out: bool = reply.get("timedOut", False)
        self.truncated: bool = reply.get("truncated", False)
        self.duration_ms: float = reply.get("durationMs", 0)
        self.cpu_ms: float = reply.get("cpuMs", 0)
        self.peak_memory_bytes: int = reply.get("peakMemoryBytes", 0)
        self.notices = read_notices(reply)
        step = reply.get("compile")
        self.compile = (
            Compilation(step["exitCode"], step["stderr"], step["durationMs"]) if step else None
        )

    @property
    def ok(self) -> bool:
        return self.status == "ok"

    @property
    def stdout_bytes(self) -> bytes:
        return read_bytes(self.raw, "stdout", "stdoutBase64")

    @property
    def stderr_bytes(self) -> bytes:
        return read_bytes(self.raw, "stderr", "stderrBase64")

    def __repr__(self) -> str:
        shown = "status exit_code stdout stderr text exception passed compile notices".split()
        fields = (f"{name}={value!r:.200}" for name in shown if (value := getattr(self, name, 0)))
        return f"{type(self).__name__}({', '.join(fields)})"


class CaseResult(Result):
    def __init__(self, reply: Json) -> None:
        super().__init__(reply)
        self.case: int = reply["case"]
        self.passed: bool | None = reply.get("passed")  # None where nothing was expected


class Evaluation(Result):
    def __init__(self, reply: Json) -> None:
        super().__init__(reply)
        # What was displayed, then the last expression's value; each by media type.
        self.results: list[dict[str, str]] = reply["results"]
        self.exception = EvalException(**reply["exception"]) if reply["exception"] else None

    @property
    def text(self) -> str | None:
        """The last result as plain text."""
        return self.results[-1].get("text/plain") if self.results else None

    @property
    def images(self) -> list[bytes]:
        """Each result that is a PNG or a JPEG."""
        forms = (one.get("image/png") or one.get("image/jpeg") for one in self.results)
        return [base64.b64decode(form) for form in forms if form]


class Log(Result):
    """What a process has written, and its state. Until it ends, its status is "running"."""

    def __init__(self, reply: Json) -> None:
        super().__init__(reply)
        self.running: bool = reply["running"]
        self.offset: int = reply["logBytes"]  # for the next call of logs(), to get only what is new
        self.dropped_bytes: int = reply.get("droppedBytes", 0)
