"""Holds a Python that was started ahead of time until its command is known.

Where it cannot become what a cold start would be, it executes the command afresh.
"""

import os
import sys


def preload(modules: "list[str]") -> "set[str] | None":
    # In a file of its own, since every start compiles this one.
    names: dict = {}  # type: ignore[type-arg]
    with open("/usr/lib/tuckbox/preload.py") as source:
        exec(source.read(), names)
    looked_for: set[str] | None = names["preload"](modules)
    return looked_for


def find_config() -> "object | None":
    """The only way to Python's configuration from within. Not every build has it."""
    try:
        module = __import__("_testinternalcapi")
    except ImportError:
        return None
    del sys.modules["_testinternalcapi"]
    return module if hasattr(module, "set_config") else None


def change_script(config: object, script: str) -> None:
    before = dict(vars(sys))  # or site's additions to sys.path would go
    read, write = vars(config)["get_config"], vars(config)["set_config"]
    write({**read(), "run_filename": script, "argv": [script]})
    vars(sys).update(before)


def is_shadowed(names: "set[str]") -> bool:
    return bool(names) and any(entry.partition(".")[0] in names for entry in os.listdir())


def wait_at_barrier() -> None:
    barrier = int(os.environ.pop("TUCKBOX_START_BARRIER"))
    os.set_inheritable(barrier, False)
    modules = os.environ.pop("TUCKBOX_START_MODULES", "").split()
    looked_for = preload(modules) if modules else set()

    with open(barrier, "rb", buffering=0) as pipe:
        workdir, *words = os.fsdecode(pipe.read()).split("\0")[:-1]
    end = words.index("")
    variables = dict(assignment.split("=", 1) for assignment in words[:end])
    argv = words[end + 1 :]
    command = [*getattr(sys, "orig_argv", ["python3", ""])[:-1], *argv]
    is_renamed = argv[0] != sys.argv[0]
    config = find_config() if is_renamed else None

    os.chdir(workdir)
    if looked_for is None or is_shadowed(looked_for) or (is_renamed and not config):
        os.execve(sys.executable, command, variables)
    if is_renamed:
        change_script(config, argv[0])
    for name, value in variables.items():
        os.environ.setdefault(name, value)
    sys.argv[:] = argv
    getattr(sys, "orig_argv", [])[:] = command


wait_at_barrier()
