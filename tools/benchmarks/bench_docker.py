"""Docker's command lines through the link, as whole commands."""

import subprocess
import tempfile
from pathlib import Path

from .bench_start import NO_SPARES, ratio
from .harness import PATH, Bench, unpacked


def link(bench: Bench) -> str:
    path = bench.dir / "docker"
    path.symlink_to(bench.tuckbox)
    return str(path)


def bench_docker_run(bench: Bench) -> None:
    command = [link(bench), "run", "--rm", "--network", "none", "bash", "true"]
    contenders = {
        "tuckbox": bench.command(command, bench.home("bash")),
        "tuckbox, no spares": bench.command(command, bench.home("bash", settings=NO_SPARES)),
        "runc": bench.runc("bash", ["true"]),
    }
    title = "docker run --rm --network none bash true, 20 ms between calls"
    bench.target(*ratio(bench.race(title, contenders, 200, 0.02), "tuckbox", "runc"), most=0.333)


def bench_docker_exec(bench: Bench) -> None:
    home = bench.home("bash")
    bench.run(home, *"docker run -d --name live --network none bash sleep infinity".split())
    contenders = {
        "tuckbox": bench.command([link(bench), "exec", "live", "true"], home),
        "bubblewrap": bench.bubblewrap("bash", ["true"]),
    }
    times = bench.race("docker exec live true, 20 ms between calls", contenders, 200, 0.02)
    bench.target(*ratio(times, "tuckbox", "bubblewrap"), most=1)


def ten_steps(bench: Bench, base: str) -> str:
    """Returns the context of a Dockerfile with ten trivial RUN steps."""
    context = Path(tempfile.mkdtemp(dir=bench.dir))
    steps = [f"RUN echo {number} >/step{number}\n" for number in range(10)]
    (context / "Dockerfile").write_text("".join([f"FROM {base}\n", *steps]))
    return str(context)


def bench_docker_rebuild(bench: Bench) -> None:
    home = bench.home("python")
    build = [link(bench), "build", "--quiet", "--tag", "built", ten_steps(bench, "python")]
    contenders = {
        "again": bench.command(build, home),
        "first": bench.command([*build, "--no-cache"], home),
    }
    times = bench.race("docker build, ten RUN steps on python", contenders, 5)
    bench.target(*ratio(times, "again", "first"), most=0.05)


def bench_docker_build(bench: Bench) -> None:
    """Both cache each step, as Docker does. buildah needs root, or a user with subordinate ids."""
    store = bench.dir / "buildah"
    buildah = ["buildah", "--root", f"{store}/root", "--runroot", f"{store}/run"]
    buildah += ["--storage-driver", "overlay", "--cgroup-manager", "cgroupfs"]
    env = {"PATH": PATH, "HOME": str(bench.dir)}
    root = str(unpacked(bench.image("python")))
    bench.callback(lambda: subprocess.run([*buildah, "rmi", "-af"], env=env, capture_output=True))
    for words in (
        ["from", "--name", "base", "scratch"],
        ["copy", "base", root, "/"],
        ["commit", "--quiet", "--rm", "base", "python"],
    ):
        subprocess.run([*buildah, *words], env=env, check=True, stdout=subprocess.DEVNULL)
    build = ["build", "--quiet", "--no-cache", "--tag", "built", ten_steps(bench, "python")]
    contenders = {
        "tuckbox": bench.command([link(bench), *build], bench.home("python")),
        "buildah": bench.command(
            [*buildah, *build[:-1], "--layers", "--isolation", "chroot", build[-1]], env
        ),
    }
    times = bench.race("docker build --no-cache, ten RUN steps on python", contenders, 5)
    bench.target(*ratio(times, "tuckbox", "buildah"), most=0.5)
