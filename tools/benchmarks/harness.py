"""What every benchmark uses: homes, contenders that are timed in turns, and targets."""

import atexit
import contextlib
import functools
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

# Does the work once and returns the seconds that it took.
Contender = Callable[[], float]

PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"
AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


@dataclass
class Sample:
    seconds: list[float] = field(default_factory=list)

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)

    @property
    def p99(self) -> float:
        return sorted(self.seconds)[min(len(self.seconds) * 99 // 100, len(self.seconds) - 1)]


@functools.cache
def unpacked(image: Path) -> Path:
    """The image's files in a directory, shared by all benchmarks."""
    folder = Path(tempfile.mkdtemp(prefix="tuckbox-bench."))
    folder.chmod(0o755)
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    subprocess.run(["unsquashfs", "-q", "-n", "-d", folder / "root", image], check=True)
    os.sync()
    return folder / "root"


class Bench(contextlib.ExitStack):
    """One benchmark's surroundings. All that it starts or makes ends with it."""

    def __init__(self, build: Path, images: Path, scale: float) -> None:
        super().__init__()
        self.build, self.images, self.scale = build.resolve(), images.resolve(), scale
        self.tuckbox = str(self.build / "tuckbox")
        self.missed = 0
        self.released: Path | None = None  # an earlier build
        self.dir = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="tuckbox-bench.")))
        self.dir.chmod(0o755)
        self.timer = shutil.copy(self.build / "stopwatch", str(self.dir))  # for any user to run

    def image(self, name: str) -> Path:
        file = self.images / f"{name}.sqsh"
        if not file.exists():
            self.images.mkdir(parents=True, exist_ok=True)
            env = {**os.environ, "TUCKBOX_HOME": tempfile.mkdtemp(dir=self.dir)}
            self.run(env, "image", "build", name)
            self.run(env, "image", "export", name, str(file))
        return file

    def home(self, *images: str, settings: str = "") -> dict[str, str]:
        """Returns the environment of a new TUCKBOX_HOME that has these images and settings."""
        home = Path(tempfile.mkdtemp(dir=self.dir))
        (home / "config.ini").write_text(settings)
        env = {"PATH": PATH, "LANG": "C.UTF-8", "HOME": str(home), "TUCKBOX_HOME": str(home)}
        self.callback(self.run, env, "stop")
        for name in images:
            self.run(env, "image", "import", str(self.image(name)), name)
        return env

    def run(self, env: dict[str, str], *arguments: str) -> str:
        """Runs tuckbox, untimed."""
        command = [self.tuckbox, *arguments]
        return subprocess.check_output(command, env=env, text=True, stdin=subprocess.DEVNULL)

    def watch(
        self, env: dict[str, str], timer: list[str], runs: int = 1, width: int = 1
    ) -> Callable[[list[str]], float]:
        """Times any command. `timer` starts the stopwatch itself, and so is no part of the time."""
        watch = self.enter_context(
            subprocess.Popen(timer, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd="/")
        )

        def time_command(argv: list[str]) -> float:
            assert watch.stdin and watch.stdout
            watch.stdin.write("\0".join([f"{runs} {width}", *argv, "\0"]).encode())
            watch.stdin.flush()
            nanoseconds, failures = map(int, watch.stdout.readline().split())
            if failures:
                raise RuntimeError(f"{argv} failed")
            return nanoseconds / 1e9

        return time_command

    def stopwatch(
        self, argv: list[str], env: dict[str, str], timer: list[str], runs: int, width: int
    ) -> Contender:
        return functools.partial(self.watch(env, timer, runs, width), argv)

    def command(
        self, argv: list[str], env: dict[str, str], runs: int = 1, width: int = 1
    ) -> Contender:
        """A whole command on the host, `runs` times and `width` at a time."""
        return self.stopwatch(argv, env, [self.timer], runs, width)

    def bubblewrap_on(self, image: str) -> list[str]:
        """The same namespaces and mounts as a sandbox has, but no seccomp and no limits."""
        return [
            *("bwrap", "--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--die-with-parent"),
            *("--ro-bind", str(unpacked(self.image(image))), "/"),
            *("--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--chdir", "/tmp"),
        ]

    def bubblewrap(self, image: str, argv: list[str], runs: int = 1, width: int = 1) -> Contender:
        env = {"PATH": PATH, "LANG": "C.UTF-8", "HOME": "/tmp"}
        return self.command([*self.bubblewrap_on(image), *argv], env, runs, width)

    def plain(
        self, image: str, argv: list[str], runs: int = 1, width: int = 1, mounts: Sequence[str] = ()
    ) -> Contender:
        """No sandbox: the image's own files, from a stopwatch that has them as its root."""
        env = {"PATH": PATH, "LANG": "C.UTF-8", "HOME": "/tmp"}
        timer = [*self.bubblewrap_on(image), *mounts]
        timer += ["--ro-bind", self.timer, "/tmp/timer", "/tmp/timer"]
        return self.stopwatch(argv, env, timer, runs, width)

    def runc(self, image: str, argv: list[str]) -> Contender:
        """Rootless, and so with no cgroup; root runs it as nobody."""
        bundle = Path(tempfile.mkdtemp(dir=self.dir))
        bundle.chmod(0o777)
        under = AS_NOBODY if os.geteuid() == 0 else []
        subprocess.run([*under, "runc", "spec", "--rootless", "--bundle", bundle], check=True)
        config = json.loads((bundle / "config.json").read_text())
        config["root"]["path"] = str(unpacked(self.image(image)))
        config["process"].update(terminal=False, args=argv, cwd="/")
        config["linux"]["namespaces"].append({"type": "network"})
        (bundle / "config.json").unlink()
        (bundle / "config.json").write_text(json.dumps(config))
        command = ["runc", "--root", f"{bundle}/state", "run", "--bundle", str(bundle), "bench"]
        return self.stopwatch(command, {"PATH": PATH}, [*under, self.timer], 1, 1)

    def race(
        self, title: str, contenders: dict[str, Contender], calls: int, pause: float = 0
    ) -> dict[str, Sample]:
        """Times `calls` of each, in turns, with `pause` seconds before every call.

        A turn is up to ten calls and a fifth of a second, since a machine's speed drifts.
        """
        samples = {name: Sample() for name in contenders}
        calls = max(round(calls * self.scale), 1)
        for contender in contenders.values():
            contender()
        slowest = max(contender() for contender in contenders.values())
        turn = max(min(10, calls // 5, int(0.2 / slowest)), 1)
        for _ in range(0, calls, turn):
            for name, contender in contenders.items():
                time.sleep(0.1)  # for what the last contender left to do after its reply
                for _ in range(turn):
                    time.sleep(pause)
                    samples[name].seconds.append(contender())
        print(title)
        for name, sample in samples.items():
            print(f"  {name:28}{sample.median * 1000:10.2f} ms   p99{sample.p99 * 1000:10.2f} ms")
        return samples

    def target(self, name: str, value: float, *, most: float = 0, least: float = 0) -> None:
        met = value <= most if most else value >= least
        bound = f"at most {most}" if most else f"at least {least}"
        print(f"  {name}: {value:.2f}, {bound}: {'met' if met else 'MISSED'}", flush=True)
        self.missed += not met


def descendants(pid: int) -> Iterator[int]:
    """The process and all below it."""
    yield pid
    for file in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in file.read_text().split():
            yield from descendants(int(child))


def pss_bytes(pid: int) -> int:
    lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    return sum(int(line.split()[1]) << 10 for line in lines if line.startswith("Pss:"))
