"""What tuckbox's own processes take, and how far the watchdog lets a program overshoot."""

import contextlib
import json
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from .bench_start import NO_SPARES
from .harness import Bench, descendants, pss_bytes

MIB = 1 << 20


def own_processes(env: dict[str, str], *names: str) -> list[int]:
    """Those of this home's keeper that have one of these names."""
    wanted = f"tuckbox-keeper\0{env['TUCKBOX_HOME']}/run\0".encode()
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (folder / "cmdline").read_bytes().startswith(wanted):
                family = descendants(int(folder.name))
                return [p for p in family if Path(f"/proc/{p}/comm").read_text().startswith(names)]
    raise RuntimeError("no keeper")


def footprint(env: dict[str, str]) -> float:
    time.sleep(0.5)
    return sum(map(pss_bytes, own_processes(env, "tuckbox", "init"))) / MIB


@contextlib.contextmanager
def live_sandboxes(bench: Bench, env: dict[str, str], count: int) -> Iterator[None]:
    command = [bench.tuckbox, "exec", "bash", "--timeout", "300", "--", "cat"]
    with contextlib.ExitStack() as stack:
        for _ in range(count):
            pipe = subprocess.PIPE
            cat = stack.enter_context(subprocess.Popen(command, env=env, stdin=pipe, stdout=pipe))
            assert cat.stdin and cat.stdout
            cat.stdin.write(b"up\n")
            cat.stdin.flush()
            cat.stdout.readline()
        yield


def watching_seconds(env: dict[str, str]) -> float:
    pids = own_processes(env, "tuckbox-keeper", "tuckbox-jail", "init")
    files = [file for pid in pids for file in Path(f"/proc/{pid}/task").glob("*/schedstat")]
    return sum(int(file.read_text().split()[0]) for file in files) / 1e9


def bench_footprint_memory(bench: Bench) -> None:
    env = bench.home("bash")
    bench.run(env, "exec", "bash", "--", "true")
    idle = footprint(env)
    with live_sandboxes(bench, env, 20):
        each = (footprint(env) - idle) / 20
    print("memory (PSS) of the keeper, image server, jails, heirs, inits and spares")
    bench.target("MB when idle with one image", idle, most=8)
    bench.target("MB more for each of 20 live sandboxes", each, most=1)


def bench_footprint_crowd(bench: Bench) -> None:
    env = bench.home("bash")
    echo = {"tuckbox": bench.command([bench.tuckbox, "exec", "bash", "--", "echo", "1"], env)}
    times: dict[int, list[float]] = {20: [], 200: []}
    with live_sandboxes(bench, env, 20):
        for more in (0, 180, 0, 180):
            with live_sandboxes(bench, env, more):
                time.sleep(1)
                title = f"exec bash -- echo 1, beside {20 + more} live sandboxes"
                times[20 + more] += bench.race(title, echo, 100, 0.02)["tuckbox"].seconds
    bench.target("200 / 20", statistics.median(times[200]) / statistics.median(times[20]), most=1.3)


def bench_footprint_watchdog(bench: Bench) -> None:
    env = bench.home("bash", settings=NO_SPARES + "cgroup = none\n")
    print("the share of a core that the keeper, the jail and init take for one sandbox")
    loads = {
        "one busy process": (["--"], "while :; do :; done"),
        "100 processes": (["--"], "for i in {1..100}; do sleep 20 & done; wait"),
        "with --cpus 0.5": (["--cpus", "0.5", "--"], "while :; do :; done"),
    }
    for name, (options, script) in loads.items():
        command = [bench.tuckbox, "exec", "bash", *options, "bash", "-c", script]
        with subprocess.Popen(command, env=env) as program:
            time.sleep(1)
            before = watching_seconds(env)
            time.sleep(8)
            bench.target(f"per cent, {name}", (watching_seconds(env) - before) / 8 * 100, most=1)
            program.terminate()
        time.sleep(0.2)


def bench_footprint_overshoot(bench: Bench) -> None:
    env = bench.home("python", settings="[keeper]\ncgroup = none\n")

    def results(code: str, *options: str) -> list[dict[str, float]]:
        command = [bench.tuckbox, "run", "python", code, "--json", *options]
        runs = range(max(round(20 * bench.scale), 1))
        return [
            json.loads(subprocess.run(command, env=env, capture_output=True).stdout) for _ in runs
        ]

    def show(name: str, values: list[float]) -> None:
        print(f"  {name:44}{statistics.median(values):8.2f}   worst{max(values):8.2f}")

    print("the watchdog's overshoot")
    spin = "while True: pass"
    hog = results("keep = [b'x' * (1 << 20) for _ in range(2000)]")
    show(
        "MiB past --memory 256, allocating flat out",
        [r["peakMemoryBytes"] / MIB - 256 for r in hog],
    )
    show(
        "ms past --cpu-time 300ms", [r["cpuMs"] - 300 for r in results(spin, "--cpu-time", "300ms")]
    )
    held = results(spin, "--cpus", "0.5", "--timeout", "1")
    show("cores used in 1 s under --cpus 0.5", [r["cpuMs"] / r["durationMs"] for r in held])


HOSTILE = {
    "huge-heap": "1000",
    "heap+sleepers+heap": "120+110+1000",
    "copied": "600",
    "mappings": "500",
    "shared": "1000",
    "left-shared": "600",
    "memfd": "600",
    "segments": "1000",
    "large-closed-sockets": "1000",
    "heap+sockets": "200+100",
    "heap+pipes-in-flight": "230+60",
}


def bench_footprint_hostile(bench: Bench) -> None:
    env = bench.home("bash", settings="[keeper]\ncgroup = none\n")
    hog = Path(bench.tuckbox).parent / "tests/programs/hog"
    worst = 0.0
    print("MiB past --memory 256 at the reading that ended each hostile program: median, worst")
    for ways, amounts in HOSTILE.items():
        command = [bench.tuckbox, "exec", "bash", "--json", "--timeout", "120"]
        command += ["--copy", str(hog), "--", "./hog", ways, amounts, "10"]
        results = [
            json.loads(subprocess.run(command, env=env, capture_output=True).stdout)
            for _ in range(max(round(5 * bench.scale), 1))
        ]
        if any(result["status"] != "memory" for result in results):
            raise RuntimeError(f"hog {ways} was not ended: {results}")
        past = [result["peakMemoryBytes"] / MIB - 256 for result in results]
        print(f"  {ways:44}{statistics.median(past):8.2f}{max(past):8.2f}")
        worst = max(worst, *past)
    bench.target("MiB, the worst of all", worst, most=32)
