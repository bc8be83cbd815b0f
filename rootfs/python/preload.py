"""Imports packages for a script that has not come yet. start_barrier.py runs this."""

import atexit
import gc
import io
import sys


class ImportLog:
    """A finder that finds nothing, and notes each top-level name that is looked for."""

    def __init__(self) -> None:
        self.names: set[str] = set()

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        self.names.add(name.partition(".")[0])


def skip_teardown(names: "set[str]") -> None:
    """Runs at exit, when taking these modules apart would take longer than many a script."""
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
