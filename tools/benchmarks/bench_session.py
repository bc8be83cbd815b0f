"""What a session adds to a call, and what saving a workspace takes."""

import os
import random
import time
from pathlib import Path

from .harness import Bench

LIVE = "[sessions]\nlifecycle = idle\n"


def bench_session_call(bench: Bench) -> None:
    live, per_call = bench.home("bash", settings=LIVE), bench.home("bash")
    for env in live, per_call:
        bench.run(env, "run", "bash", "for i in {1..20}; do seq 500 > $i; done", "--session", "s")
    call = [bench.tuckbox, "exec", "bash", "--session", "s", "--", "true"]
    contenders = {
        "live session": bench.command(call, live),
        "per-call session": bench.command(call, per_call),
        "bubblewrap": bench.bubblewrap("bash", ["true"]),
    }
    times = bench.race("true, with 20 unchanged files", contenders, 200, 0.02)
    ratio = times["live session"].median / times["bubblewrap"].median
    bench.target("live session / bubblewrap", ratio, most=1)


def in_live_session(
    bench: Bench, language: str, argv: list[str], calls: int, pause: float, most: float
) -> None:
    call = [bench.tuckbox, "run", language, argv[-1], "--session", "s"]
    contenders = {
        "live session": bench.command(call, bench.home(language, settings=LIVE)),
        "no sandbox": bench.plain(language, argv),
    }
    title = f"{argv[-1]} in a live session, {pause * 1000:.0f} ms between calls"
    times = bench.race(title, contenders, calls, pause)
    ratio = times["live session"].median / times["no sandbox"].median
    bench.target("live session / no sandbox", ratio, most=most)


def bench_session_python(bench: Bench) -> None:
    in_live_session(bench, "python", ["python3", "-c", "print(1)"], 100, 0.06, 0.7)


def bench_session_node(bench: Bench) -> None:
    in_live_session(bench, "node", ["node", "-e", "console.log(1)"], 20, 0.3, 0.2)


def bench_session_pandas(bench: Bench) -> None:
    """Both contenders have the same files: the image, with Debian's pandas as a layer on it."""
    code, env = "import pandas\nprint(1)", bench.home("python", settings=LIVE)
    package = ["--pkg", "apt:python3-pandas"]
    bench.run(env, "exec", "python", *package, "--", "true")
    libraries = bench.dir / "pandas"
    libraries.mkdir()
    copy = ["cp", "-r", "--preserve=timestamps", "/usr", "/etc", "/copy"]  # or bytecode is stale
    options = ["--bind", f"{libraries}:/copy:rw", "--disk", "1G", "--timeout", "5m"]
    bench.run(env, "exec", "python", *package, *options, "--", *copy)
    binds = ["--ro-bind", f"{libraries}/usr", "/usr", "--ro-bind", f"{libraries}/etc", "/etc"]
    call = [bench.tuckbox, "run", "python", code, *package, "--session", "s"]
    contenders = {
        "live session": bench.command(call, env),
        "no sandbox": bench.plain("python", ["python3", "-c", code], mounts=binds),
    }
    times = bench.race("import pandas in a live session, 2 s between calls", contenders, 10, 2)
    ratio = times["live session"].median / times["no sandbox"].median
    bench.target("live session / no sandbox", ratio, most=0.1)


def bench_session_again(bench: Bench) -> None:
    builds = {"per-call session": bench}
    if bench.released:
        released = builds["the release"] = bench.enter_context(Bench(bench.build, bench.images, 1))
        released.tuckbox = str(bench.released.resolve() / "tuckbox")
    fill = "head -c 100MB /dev/urandom > one; head -c 30MB /dev/urandom | split -a 3 -b 30kB"
    session = ["--session", "s", "--disk", "200M"]
    contenders = {}
    for title, build in builds.items():
        env = build.home("bash")
        build.run(env, "run", "bash", fill, *session)
        call = [build.tuckbox, "exec", "bash", *session, "--", "true"]
        contenders[title] = build.command(call, env)
    times = bench.race("true, again at once, with 130 MB in 1,001 unchanged files", contenders, 30)
    if not bench.released:
        print("  the target needs --released")
        return
    ours, theirs = (sample.median for sample in times.values())
    bench.target("time / the release's", ours / theirs, most=0.1)


def make_project(top: Path) -> None:
    """5,000 files of 10 kB in 100 directories, which compress about as source code does."""
    dice = random.Random(1)
    words = [dice.randbytes(4).hex() for _ in range(2000)]
    for number in range(5000):
        file = top / str(number % 100) / str(number)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(" ".join(dice.choices(words, k=1111)) + "\n")


def bench_session_save(bench: Bench) -> None:
    env = bench.home("bash", settings=LIVE)
    project = bench.dir / "project"
    make_project(project)
    bench.run(env, "exec", "bash", "--session", "s", "--copy", f"{project}/.", "--", "true")
    os.sync()
    change = ["exec", "bash", "--session", "s", "--", "sh", "-c", "echo $$ >> 42/2542"]
    archive = f"tar -cf - -C {project} . | zstd -q > {project}.tzst && sync {project}.tzst"
    contenders = {
        "the whole call": bench.command([bench.tuckbox, *change], env),
        "tar | zstd, with fsync": bench.command(["sh", "-c", archive], env),
    }
    times = bench.race("one of 5,000 files (50 MB) changes", contenders, 20, 0.05)
    ours, theirs = (sample.median for sample in times.values())
    bench.target("the whole call / tar", ours / theirs, most=0.25)


def monitor_peak_mb(name: str) -> float:
    """The most that the session's monitor has had resident, shared libraries included."""
    command = f"tuckbox-session-monitor\0monitor\0{name}\0"
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            if (folder / "cmdline").read_text().endswith(command):
                lines = (folder / "status").read_text().splitlines()
                line = next(line for line in lines if line.startswith("VmHWM:"))
                return int(line.split()[1]) * 1024 / 1e6
        except OSError:
            continue
    raise RuntimeError("the session has no monitor")


def bench_session_large(bench: Bench) -> None:
    env = bench.home("bash", settings=LIVE)
    name = bench.dir.name
    steps = {
        "write and save": "head -c 450MB /dev/urandom > one; "
        "head -c 450MB /dev/urandom | split -a 3 -b 30kB",
        "restore": "true",
    }
    print("a workspace of 900 MB: one large file, and 15,000 small ones")
    for title, code in steps.items():
        began = time.monotonic()
        bench.run(env, "run", "bash", code, "--session", name, "--disk", "1g", "--timeout", "300")
        print(f"  {title:28}{time.monotonic() - began:10.2f} s")
        bench.target(f"MB of the monitor to {title}", monitor_peak_mb(name), most=64)
        bench.run(env, "session", "close", name)
