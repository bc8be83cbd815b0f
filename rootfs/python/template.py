"""Makes this Python a template: imports its modules, and forks. start_barrier.py runs this."""

import io
import os
import sys
import time

# A cold start has neither of these. Both are built in, and a second import finds the same state.
STARTED_WITH = set(sys.modules)
atexit, gc = __import__("atexit"), __import__("gc")
for unasked in {"atexit", "gc"} - STARTED_WITH:
    del sys.modules[unasked]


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


def import_all(modules: "list[str]") -> "tuple[set[str], list[object]]":
    """Returns the names that were looked for, and the random generators that were made."""
    log = ImportLog()
    loaded: set[str] = set()
    atexit.register(skip_teardown, loaded)  # first, so that it runs last
    sys.meta_path.insert(0, log)
    for module in modules:
        __import__(module)
    sys.meta_path.remove(log)
    loaded.update(set(sys.modules) - STARTED_WITH)

    random = sys.modules.get("random")
    generators = [
        each
        for each in gc.get_objects()
        if random and type(each) is random.Random and each is not random._inst
    ]
    # A frozen cycle is never collected, so this keeps the modules from being taken apart.
    kept: list[object] = [sys.modules[name] for name in loaded]
    kept.append(kept)
    gc.freeze()
    # The script's own module must be one that can be collected. multiprocessing has a second name
    # for it.
    frozen, main = sys.modules["__main__"], type(sys)("__main__")
    vars(main).update(vars(frozen))
    sys.modules.update({name: main for name, module in sys.modules.items() if module is frozen})
    return log.names, generators


def renew(generators: "list[object]") -> None:
    """Does again what an import did for one process only, where os.fork() has not."""
    modules = sys.modules

    for generator in generators:
        modules["random"].Random.seed(generator)
    if "numpy.random" in modules:
        modules["numpy.random"].seed()
    if "multiprocessing" in modules:
        modules["multiprocessing"].current_process().authkey = os.urandom(32)
    if "threading" in modules:
        modules["threading"].main_thread()._set_native_id()
    if "logging" in modules:
        names = vars(modules["logging"])
        names["_startTime"] = time.time_ns() if type(names["_startTime"]) is int else time.time()


def read_words(path: str) -> "list[str]":
    with open(path, "rb", buffering=0) as file:
        return os.fsdecode(file.read()).split("\0")[:-1]


def fork_runs() -> "tuple[set[str] | None, dict[str, str], list[str]]":
    """Returns once in each run, with the run's variables and whole command.

    Before those come the names that no file beside the script may have, or None if the run has
    packages of its own.
    """
    del os.environ["LD_PRELOAD"], os.environ["GLIBC_TUNABLES"]
    descriptors = os.listdir("/proc/self/fd")
    looked_for, generators = import_all(os.environ.pop("TUCKBOX_START_TEMPLATE").split())
    if os.listdir("/proc/self/fd") != descriptors:
        sys.exit("an import has left a file open")

    os.fork()
    renew(generators)
    variables = dict(word.split("=", 1) for word in read_words("/proc/self/environ"))
    if "TUCKBOX_START_TRIAL" in variables:
        os.write(1, variables["TUCKBOX_START_TRIAL"].encode())
        os._exit(0)
    has_packages = os.access(sys.modules["site"].USER_SITE, os.F_OK)
    return None if has_packages else looked_for, variables, read_words("/proc/self/cmdline")
