"""Live sandboxes from the Python package, beside Jupyter's ipykernel and a plain script."""

import functools
import importlib
import os
import random
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest.mock import patch

from .harness import Bench, Contender

# Debian's Python has Debian's ipykernel. Each line of stdin asks for one measurement.
JUPYTER = """
import os, sys, time
from jupyter_client.manager import start_new_kernel

def turn(client, code):
    reply = client.execute_interactive(code, output_hook=lambda message: None)
    assert reply["content"]["status"] == "ok"

def start():
    manager, client = start_new_kernel()
    turn(client, "x = 1")
    return manager, client

def stop(manager, client):
    client.stop_channels()
    manager.shutdown_kernel(now=True)

kept = start()
for line in sys.stdin:
    began = time.perf_counter()
    fresh = start() if line == "start\\n" else turn(kept[1], "x + 1")
    seconds = time.perf_counter() - began
    if fresh:
        stop(*fresh)
    print(seconds, flush=True)
stop(*kept)
os._exit(0)  # its destructors fail at exit
"""

TURNS = [
    "import pandas; df = pandas.read_csv('sales.csv')",
    "len(df)",
    "df.head()",
    "df.describe()",
    "df['region'].value_counts()",
    "df['total'] = df['price'] * df['count']",
    "df.groupby('region')['total'].sum()",
    "df.sort_values('total').tail()",
    "df[df['count'] > 50]['price'].mean()",
    "df.pivot_table('total', 'region', 'month')",
]


def load_package(bench: Bench) -> Any:
    env = {"TUCKBOX_HOME": bench.home("python")["TUCKBOX_HOME"], "TUCKBOX_COMMAND": bench.tuckbox}
    bench.enter_context(patch.dict(os.environ, env))
    with patch.object(sys, "path", [str(Path(__file__).parents[1] / "python"), *sys.path]):
        return importlib.import_module("tuckbox")


def jupyter(bench: Bench, work: str) -> Contender:
    argv = ["/usr/bin/python3", "-c", JUPYTER]
    env = os.environ | {"PYDEVD_DISABLE_FILE_VALIDATION": "1"}
    driver = bench.enter_context(
        subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=env)
    )

    def contender() -> float:
        assert driver.stdin and driver.stdout
        print(work, file=driver.stdin, flush=True)
        return float(driver.stdout.readline())

    return contender


def timed(*steps: Callable[[], Any]) -> float:
    began = time.perf_counter()
    for step in steps:
        if not (result := step()).ok:
            raise RuntimeError(result)
    return time.perf_counter() - began


def bench_live_turn(bench: Bench) -> None:
    box = bench.enter_context(load_package(bench).Sandbox())
    box.eval("x = 1")
    contenders: dict[str, Contender] = {
        "tuckbox": lambda: timed(lambda: box.eval("x + 1")),
        "ipykernel": jupyter(bench, "turn"),
    }
    times = bench.race("A turn of x + 1", contenders, 1000)
    bench.target(
        "turn / ipykernel's", times["tuckbox"].median / times["ipykernel"].median, most=0.5
    )


def bench_live_start(bench: Bench) -> None:
    package = load_package(bench)

    def start() -> float:
        began = time.perf_counter()
        with package.Sandbox() as box:
            timed(lambda: box.eval("x = 1"))
            return time.perf_counter() - began

    contenders = {"tuckbox": start, "ipykernel": jupyter(bench, "start")}
    times = bench.race("Sandbox() to its first result", contenders, 20)
    ratio = times["tuckbox"].median / times["ipykernel"].median
    bench.target("first result / ipykernel's", ratio, most=0.2)


def bench_live_pandas(bench: Bench) -> None:
    """Both sides start Python, import Debian's pandas and load the file in every round."""
    megabytes = max(round(40 * min(bench.scale, 1)), 1)
    sales, numbers = bench.dir / "sales.csv", random.Random(1)
    with sales.open("w") as file:
        size = file.write("region,month,price,count\n")
        while size < megabytes * 1_000_000:
            region, month, count = (numbers.randrange(top) for top in (20, 12, 100))
            size += file.write(f"region {region},{month},{numbers.random() * 100},{count}\n")
    host = dict(os.environ)
    package = load_package(bench)
    box = bench.enter_context(package.Sandbox(packages=["apt:python3-pandas"]))
    box.upload(sales)

    def turns() -> float:
        return timed(lambda: box.eval(TURNS[0], reset=True)) + sum(
            timed(functools.partial(box.eval, code)) for code in TURNS[1:]
        )

    lines = [code if " = " in code else f"repr({code})" for code in TURNS]
    script = "\n".join([f"import os; os.chdir({str(bench.dir)!r})", *lines])
    contenders = {
        "tuckbox": turns,
        "script": bench.command(["/usr/bin/python3", "-c", script], host),
    }
    times = bench.race(f"Ten turns of pandas on {megabytes} MB of CSV", contenders, 10)
    bench.target(
        "turns / a plain script", times["tuckbox"].median / times["script"].median, most=1.2
    )
