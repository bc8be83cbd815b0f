"""The static archive's size, and its start-up beside that of the ordinary build."""

import subprocess
from pathlib import Path

from .bench_start import NO_SPARES
from .harness import Bench

TOP = Path(__file__).resolve().parents[2]


def bench_static(bench: Bench) -> None:
    arch = subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()
    archive = Path(subprocess.check_output([TOP / "tools/static", arch], text=True).strip())
    subprocess.run(["tar", "-xzf", archive, "-C", bench.dir], check=True)
    print(f"{archive.name}: {archive.stat().st_size / 1e6:.1f} MB")

    programs = {"ordinary": bench.tuckbox, "static": f"{bench.dir}/tuckbox-{arch}/bin/tuckbox"}
    contenders = {}
    for name, program in programs.items():
        command = [program, "exec", "bash", "--", "echo", "1"]
        contenders[name] = bench.command(command, bench.home("bash"))
        cold = bench.home("bash", settings=NO_SPARES)
        contenders[f"{name}, no spares"] = bench.command(command, cold)
    bench.race("exec bash -- echo 1, 20 ms between calls", contenders, 200, 0.02)
