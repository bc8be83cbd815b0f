"""Holds a Python that was started ahead of time until its command is known.

Where it cannot become what a cold start would be, it executes the command afresh.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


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


def take_command(
    looked_for: "set[str] | None", variables: "dict[str, str]", argv: "list[str]"
) -> None:
    command = [*getattr(sys, "orig_argv", ["python3", ""])[:-1], *argv]
    is_renamed = argv[0] != sys.argv[0]
    config = find_config() if is_renamed else None

    if looked_for is None or is_shadowed(looked_for) or (is_renamed and not config):
        os.execve(sys.executable, command, variables)
    if is_renamed:
        change_script(config, argv[0])
    for name, value in variables.items():
        os.environ.setdefault(name, value)
    sys.argv[:] = argv
    getattr(sys, "orig_argv", [])[:] = command


def wait_at_barrier(descriptor: str, looked_for: "set[str] | None") -> None:
    with open(int(descriptor), "rb", buffering=0) as pipe:
        workdir, *words = os.fsdecode(pipe.read()).split("\0")[:-1]
    end = words.index("")
    os.chdir(workdir)
    take_command(looked_for, dict(word.split("=", 1) for word in words[:end]), words[end + 1 :])


def become_template() -> None:
    # In a file of its own, since every start compiles this one.
    names: dict = {}  # type: ignore[type-arg]
    with open("/usr/lib/tuckbox/template.py") as file:
        source = file.read()
    exec(source, names)
    start = len(names["read_words"]("/proc/self/cmdline")) - 1
    looked_for, variables, command = names["fork_runs"]()
    if "TUCKBOX_START_BARRIER" in variables:
        wait_at_barrier(variables["TUCKBOX_START_BARRIER"], looked_for)
    else:
        take_command(looked_for, variables, command[start:])


def run_after_site(hook: "Callable[[], None]") -> None:
    """This file runs amid site's work, which is better done before the command comes."""
    names = vars(sys.modules["site"])
    name = "execusercustomize" if names["ENABLE_USER_SITE"] else "execsitecustomize"
    last_step = names[name]

    def take_both_steps() -> None:
        names[name] = last_step
        last_step()
        hook()

    names[name] = take_both_steps


barrier = os.environ.pop("TUCKBOX_START_BARRIER", "")
run_after_site((lambda: wait_at_barrier(barrier, set())) if barrier else become_template)
