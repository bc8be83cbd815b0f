"""What graders and trainers do: compile and run, batches, and SandboxFusion's /run_code."""

import json

from .bench_serve import requests, start_server
from .harness import Bench

HELLO_C = '#include <stdio.h>\nint main(void) { puts("hello"); }\n'
HELLO_CPP = '#include <bits/stdc++.h>\nint main() { std::cout << "hello\\n"; }\n'
MODULES = "bisect collections copy datetime functools heapq itertools json math random re string"
WITH_IMPORTS = "".join(f"import {name}\n" for name in MODULES.split()) + "print(1)\n"


def compile_and_run(bench: Bench, language: str, code: str, compiler: str, most: float) -> None:
    # A precompiled header serves only if nothing comes before it, and outside there is none.
    script = f'printf "int first;\\n%s" "$1" | {compiler} -O2 -o /tmp/main - -lm && /tmp/main'
    contenders = {
        "tuckbox": bench.command([bench.tuckbox, "run", language, code], bench.home("cpp")),
        "no sandbox": bench.plain("cpp", ["sh", "-c", script, "sh", code]),
    }
    times = bench.race(f"hello world in {language}, compiled and run", contenders, 20, 0.06)
    ratio = times["tuckbox"].median / times["no sandbox"].median
    bench.target("tuckbox / no sandbox", ratio, most=most)


def bench_grade_c(bench: Bench) -> None:
    compile_and_run(bench, "c", HELLO_C, "gcc -std=gnu17 -x c", 1.2)


def bench_grade_cpp(bench: Bench) -> None:
    compile_and_run(bench, "cpp", HELLO_CPP, "g++ -std=gnu++20 -x c++", 0.5)


def bench_grade_batch(bench: Bench) -> None:
    count, code = max(round(400 * bench.scale), 20), "print(1)"
    cases = bench.dir / "cases.jsonl"
    cases.write_text((json.dumps({"expect": "1"}) + "\n") * count)
    command = [bench.tuckbox, "batch", "python", code, "--cases", str(cases), "--jobs", "4"]
    contenders = {
        "tuckbox": bench.command(command, bench.home("python")),
        "bubblewrap": bench.bubblewrap("python", ["python3", "-c", code], count, 4),
    }
    times = bench.race(f"a Python batch of {count} cases, four at a time", contenders, 5, 0.5)
    ratio = times["bubblewrap"].median / times["tuckbox"].median
    bench.target("rate / bubblewrap's", ratio, least=3)


def bench_grade_run_code(bench: Bench) -> None:
    count = max(round(200 * bench.scale), 20)
    port = start_server(bench, "[keeper]\nfork = tenant\n", "python")[1]
    body: dict[str, object] = {"language": "python", "code": WITH_IMPORTS}
    contenders = {
        "tuckbox": requests(bench, port, lambda _: (body, "1\n"), count, 4, "/run_code"),
        "bubblewrap": bench.bubblewrap("python", ["python3", "-c", WITH_IMPORTS], count, 4),
    }
    title = f"{count} calls of /run_code with twelve standard imports, four at a time"
    times = bench.race(title, contenders, 5, 0.5)
    ratio = times["bubblewrap"].median / times["tuckbox"].median
    bench.target("rate / bubblewrap's", ratio, least=6)
