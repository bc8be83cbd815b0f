"""What it costs to work on a project through `tuckbox here`."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from .bench_start import ratio
from .harness import AS_NOBODY, Bench, Contender

NOBODY = 65534
SOURCES = Path(__file__).resolve().parents[2]


class User:
    """An ordinary user with a home and a copy of tuckbox: nobody, if root runs the benchmark."""

    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        self.prefix = AS_NOBODY if os.geteuid() == 0 else []
        self.home = Path(tempfile.mkdtemp(dir=bench.dir))
        programs = self.home / "programs"
        shutil.copytree(bench.build / "policy", programs / "policy")
        for program in bench.build.glob("tuckbox*"):
            shutil.copy(program, programs)
        self.tuckbox = str(programs / "tuckbox")
        self.env = {"PATH": "/usr/bin:/bin", "HOME": str(self.home), "LANG": "C.UTF-8"}
        self.env["TUCKBOX_HOME"] = str(self.home / "tuckbox")
        bench.callback(self.run, self.home, "stop")

    def project(self, file_count: int) -> Path:
        top = Path(tempfile.mkdtemp(dir=self.home))
        for number in range(file_count):
            (top / str(number // 100)).mkdir(exist_ok=True)
            (top / f"{number // 100}/{number % 100}.c").write_text(f"int x{number};\n")
        return top

    def take_files(self) -> None:
        if self.prefix:
            subprocess.run(["chown", "-R", f"{NOBODY}:{NOBODY}", self.home], check=True)
        os.sync()

    def run(self, project: Path, *arguments: str) -> str:
        command = [*self.prefix, self.tuckbox, *arguments]
        result = subprocess.run(
            command, env=self.env, cwd=project, text=True, capture_output=True, check=True
        )
        return result.stdout

    def command(self, project: Path, argv: list[str]) -> Contender:
        timer = [*self.prefix, "env", "-C", str(project), self.bench.timer]
        return self.bench.stopwatch(argv, self.env, timer, 1, 1)

    def bubblewrap_like_here(self, project: Path) -> list[str]:
        """Every mount that the sandbox has, with a plain bind in place of the overlay."""
        argv = ["bwrap", "--unshare-all", "--cap-drop", "ALL", "--proc", "/proc", "--dev", "/dev"]
        for line in self.run(project, "here", "--", "cat", "/proc/mounts").splitlines():
            _, target, kind, options = line.split()[:4]
            if target == "/" or target.startswith(("/proc", "/dev", "/sys")):
                continue
            if kind == "tmpfs":
                argv += ["--tmpfs", target]
            elif options.startswith("ro"):
                argv += ["--ro-bind", target, target]
            else:
                argv += ["--bind", str(project), target]
        for link in filter(Path.is_symlink, Path("/").iterdir()):
            argv += ["--symlink", os.readlink(link), str(link)]
        return [*argv, "--chdir", str(project)]


def bench_here_start(bench: Bench) -> None:
    user = User(bench)
    project = user.project(50000)
    user.take_files()
    contenders = {
        "tuckbox here": user.command(project, [user.tuckbox, "here", "--", "true"]),
        "bubblewrap": user.command(project, [*user.bubblewrap_like_here(project), "true"]),
    }
    times = bench.race("`true` in a project of 50,000 files", contenders, 200, 0.03)
    bench.target(*ratio(times, "tuckbox here", "bubblewrap"), most=2)


def bench_here_build(bench: Bench) -> None:
    user = User(bench)
    script = f"make -s -j{os.cpu_count()} build/tuckbox-squash && make -s clean"
    projects = [user.project(0), user.project(0)]
    for project in projects:
        shutil.copytree(SOURCES / "runtime", project / "runtime")
        shutil.copy(SOURCES / "GNUmakefile", project)
    user.take_files()
    contenders = {
        "tuckbox here": user.command(projects[0], [user.tuckbox, "here", "--", "sh", "-c", script]),
        "no sandbox": user.command(projects[1], ["sh", "-c", script]),
    }
    times = bench.race("building tuckbox-squash", contenders, 3)
    bench.target(*ratio(times, "tuckbox here", "no sandbox"), most=1.1)


def bench_here_changes(bench: Bench) -> None:
    user = User(bench)
    sizes = [(100, 5000), (100, 50000), (1000, 50000), (10000, 50000)]
    projects = {size: user.project(size[1]) for size in sizes}
    user.take_files()
    contenders = {}
    for (changes, files), project in projects.items():
        edit = f"for file in $(seq -f '%g/*' 0 {changes // 100 - 1}); do echo >>$file; done"
        user.run(project, "here", "--", "sh", "-c", edit)
        assert len(user.run(project, "changes", "ls").splitlines()) == changes
        label = f"{changes:,} of {files:,} files"
        contenders[label] = user.command(project, [user.tuckbox, "changes", "ls"])
    times = bench.race("changes ls", contenders, 50)
    bench.target(*ratio(times, "100 of 50,000 files", "100 of 5,000 files"), most=1.2)
    bench.target(*ratio(times, "10,000 of 50,000 files", "1,000 of 50,000 files"), most=12)
