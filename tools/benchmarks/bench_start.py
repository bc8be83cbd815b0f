"""How long a whole command takes when the program does next to nothing."""

import itertools
import os

from .harness import Bench, Sample

NO_SPARES = "[keeper]\nspares = 0\n"


def start_up(
    bench: Bench, image: str, own: list[str], argv: list[str], calls: int, pause: float
) -> dict[str, Sample]:
    command = [bench.tuckbox, *own]
    contenders = {
        "tuckbox": bench.command(command, bench.home(image)),
        "tuckbox, no spares": bench.command(command, bench.home(image, settings=NO_SPARES)),
        "bubblewrap": bench.bubblewrap(image, argv),
        "runc": bench.runc(image, argv),
        "no sandbox": bench.plain(image, argv),
    }
    title = f"{' '.join(own)}, {pause * 1000:.0f} ms between calls"
    return bench.race(title, contenders, calls, pause)


def ratio(samples: dict[str, Sample], one: str, other: str) -> tuple[str, float]:
    return f"{one} / {other}", samples[one].median / samples[other].median


def bench_start_exec(bench: Bench) -> None:
    times = start_up(bench, "bash", ["exec", "bash", "--", "echo", "1"], ["echo", "1"], 200, 0.02)
    bench.target(*ratio(times, "tuckbox", "bubblewrap"), most=0.6)
    bench.target(*ratio(times, "tuckbox, no spares", "bubblewrap"), most=1.2)


def bench_start_python(bench: Bench) -> None:
    code = "print(1)"
    times = start_up(bench, "python", ["run", "python", code], ["python3", "-c", code], 100, 0.06)
    bench.target(*ratio(times, "tuckbox", "no sandbox"), most=0.6)
    bench.target(*ratio(times, "tuckbox, no spares", "bubblewrap"), most=1.15)


def bench_start_python_varied(bench: Bench) -> None:
    env, numbers = bench.home("python"), itertools.count()
    watch = bench.watch(env, [bench.timer])

    def varied() -> float:
        number = next(numbers)
        script = bench.dir / f"script{number}.py"
        script.write_text("print(1)\n")
        options = ["--env", f"CALL={number}", "--memory", f"{100 + number}M"]
        return watch([bench.tuckbox, "run", "--file", str(script), *options, "--", str(number)])

    contenders = {
        "tuckbox": varied,
        "no sandbox": bench.plain("python", ["python3", "-c", "print(1)"]),
    }
    title = "Python with a new file name, argument, variable and memory limit, 60 ms between calls"
    times = bench.race(title, contenders, 100, 0.06)
    bench.target(*ratio(times, "tuckbox", "no sandbox"), most=0.6)


def bench_start_node(bench: Bench) -> None:
    code = "console.log(1)"
    times = start_up(bench, "node", ["run", "node", code], ["node", "-e", code], 20, 0.3)
    bench.target(*ratio(times, "tuckbox", "no sandbox"), most=0.3)


def bench_start_ruby(bench: Bench) -> None:
    start_up(bench, "ruby", ["run", "ruby", "puts 1"], ["ruby", "-e", "puts 1"], 20, 0.3)


def bench_start_go(bench: Bench) -> None:
    code = 'package main\nimport "fmt"\nfunc main() { fmt.Println("hello") }\n'
    hello = bench.command([bench.tuckbox, "run", "go", code], bench.home("go"))
    times = bench.race("Go's hello world", {"tuckbox": hello}, 10, 0.1)
    bench.target("seconds", times["tuckbox"].median, most=2)


def bench_start_first(bench: Bench) -> None:
    env = bench.home("python")
    run = bench.command([bench.tuckbox, "run", "python", "print(1)"], env)

    def first() -> float:
        bench.run(env, "stop")
        return run()

    contenders = {
        "tuckbox": first,
        "no sandbox": bench.plain("python", ["python3", "-c", "print(1)"]),
    }
    fuse = "FUSE" if os.access("/dev/fuse", os.R_OK | os.W_OK) else "no FUSE"
    times = bench.race(f"first run of Python, with no keeper ({fuse})", contenders, 30, 0.06)
    bench.target(*ratio(times, "tuckbox", "no sandbox"), most=6)


def bench_start_rate(bench: Bench) -> None:
    command = [bench.tuckbox, "exec", "bash", "--", "true"]
    contenders = {
        "tuckbox": bench.command(command, bench.home("bash"), 1000, 4),
        "tuckbox, no spares": bench.command(
            command, bench.home("bash", settings=NO_SPARES), 1000, 4
        ),
        "bubblewrap": bench.bubblewrap("bash", ["true"], 1000, 4),
    }
    times = bench.race("1,000 runs of true, four at a time", contenders, 5, 0.5)
    bench.target("rate / bubblewrap's", ratio(times, "bubblewrap", "tuckbox")[1], least=1.2)
