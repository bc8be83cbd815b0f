"""Holds a Python that was started ahead of time until its command is known.

Where it cannot become what a cold start would be, it executes the command afresh.
"""

import os
import sys


class ImportLog:
    """A finder that finds nothing, and notes each top-level name that is looked for."""

    def __init__(self) -> None:
        self.names: set[str] = set()

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        self.names.add(name.partition(".")[0])


def skip_teardown(names: "set[str]") -> None:
    """Runs at exit, when taking these modules apart would take longer than many a script."""
    import gc
    import io

    files = (io.TextIOWrapper, io.BufferedReader, io.BufferedWriter, io.FileIO)

    # One of the modules may be all that holds an object of the script's, such as an open file.
    objects = gc.get_objects()
    finalized = {kind for kind in set(map(type, objects)) if hasattr(kind, "__del__")}
    pending = (each for each in objects if type(each) in finalized)
    try:
        can_skip = all(type(each) in files and each.closed for each in pending)
    except ValueError:  # a file that was detached
        can_skip = False
    if not can_skip:
        gc.unfreeze()
        return
    for name in names:
        sys.modules.pop(name, None)


def preload(modules: "list[str]") -> "set[str] | None":
    """Returns the names that no file beside the script may have, or None if an import failed."""
    import atexit
    import gc

    log, before = ImportLog(), set(sys.modules)
    loaded: set[str] = set()
    atexit.register(skip_teardown, loaded)  # first, so that it runs last
    sys.meta_path.insert(0, log)
    try:
        for module in modules:
            __import__(module)
    except Exception:
        return None
    sys.meta_path.remove(log)
    loaded.update(set(sys.modules) - before)
    # A frozen cycle is never collected. Python empties a __main__ that is kept alive so.
    kept: list[object] = [sys.modules[name] for name in (*loaded, "__main__")]
    kept.append(kept)
    gc.freeze()
    return log.names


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
    config = find_config()
    modules = os.environ.pop("TUCKBOX_START_MODULES", "").split()
    looked_for = preload(modules) if modules else set()

    with open(barrier, "rb", buffering=0) as pipe:
        workdir, *words = os.fsdecode(pipe.read()).split("\0")[:-1]
    end = words.index("")
    variables = dict(assignment.split("=", 1) for assignment in words[:end])
    argv = words[end + 1 :]
    command = [*getattr(sys, "orig_argv", ["python3", ""])[:-1], *argv]
    is_renamed = argv[0] != sys.argv[0]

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
