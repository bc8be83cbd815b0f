"""Bulk data: a file in and out over HTTP, and a published port."""

import http.client
import os
import socket
import subprocess
import time

from .bench_serve import memory_mb, start_server
from .harness import Bench, Contender

SINK = """
import socket
with socket.create_server(("127.0.0.1", 0 if HOST else 8000)) as server:
    print(server.getsockname()[1], flush=True)
    block = bytearray(1 << 20)
    while True:
        with server.accept()[0] as connection:
            while connection.recv_into(block):
                pass
"""


def bench_transfer_file(bench: Bench) -> None:
    megabytes = max(round(500 * min(bench.scale, 1)), 1)
    pid, port = start_server(bench, "[defaults]\ndisk = 1100M\n[sessions]\nlifecycle = idle\n")
    source, copy = bench.dir / "source", bench.dir / "copy"
    client = http.client.HTTPConnection("127.0.0.1", port)
    bench.callback(client.close)
    path, block = "/api/v1/sessions/s/files/data", bytearray(1 << 20)

    def renew_source() -> None:
        """A store keeps no bytes twice, so each round has its own."""
        with source.open("wb") as file:
            for _ in range(megabytes):
                file.write(os.urandom(1_000_000))
        copy.unlink(missing_ok=True)
        os.sync()

    def put() -> float:
        renew_source()
        began = time.perf_counter()
        client.request("PUT", path, headers={"Content-Length": str(source.stat().st_size)})
        with source.open("rb") as file:
            client.sock.sendfile(file)
        reply = client.getresponse()
        if b"size" not in (text := reply.read()) or reply.status != 200:
            raise RuntimeError(text)
        return time.perf_counter() - began

    def get() -> float:
        copy.unlink(missing_ok=True)
        began = time.perf_counter()
        client.request("GET", path)
        reply = client.getresponse()
        with copy.open("wb", buffering=0) as file:
            while size := reply.readinto(block):
                file.write(memoryview(block)[:size])
        if copy.stat().st_size != source.stat().st_size:
            raise RuntimeError("the download is not whole")
        return time.perf_counter() - began

    def copier(command: str) -> Contender:
        timed = bench.command(["sh", "-c", command, "sh", str(source), str(copy)], dict(os.environ))

        def contender() -> float:
            copy.unlink(missing_ok=True)
            return timed()

        return contender

    plain = 'cp --reflink=never "$1" "$2"'
    contenders = {
        "PUT, saved": put,
        "GET": get,
        "cp": copier(plain),
        "cp, with fsync": copier(f'{plain} && sync "$2"'),
    }
    times = bench.race(f"{megabytes} MB of random bytes in a live session", contenders, 5)
    cp = times["cp"].median
    bench.target("rate of PUT / cp", cp / times["PUT, saved"].median, least=0.5)
    bench.target("rate of GET / cp", cp / times["GET"].median, least=0.5)
    bench.target("the server's peak MB", memory_mb(pid, "VmHWM"), most=50)


def start_sink(bench: Bench, argv: list[str], env: dict[str, str]) -> int:
    """Returns the port that it listens on, in its own network."""
    sink = bench.enter_context(subprocess.Popen(argv, env=env, stdout=subprocess.PIPE))
    bench.callback(sink.terminate)
    assert sink.stdout
    return int(sink.stdout.readline())


def sender(port: int, megabytes: int) -> Contender:
    block = bytes(1_000_000)

    def contender() -> float:
        began = time.perf_counter()
        with socket.create_connection(("127.0.0.1", port)) as connection:
            for _ in range(megabytes):
                connection.sendall(block)
            connection.shutdown(socket.SHUT_WR)
            connection.recv(1)
        return time.perf_counter() - began

    return contender


def bench_transfer_port(bench: Bench) -> None:
    env = bench.home("python")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        published = probe.getsockname()[1]
    options = ["--publish", f"{published}:8000", "--timeout", "5m"]
    start_sink(bench, [bench.tuckbox, "run", "python", f"HOST = False{SINK}", *options], env)
    direct = start_sink(bench, ["python3", "-c", f"HOST = True{SINK}"], env)
    contenders = {"published": sender(published, 1000), "loopback": sender(direct, 1000)}
    times = bench.race("1,000 MB over one TCP connection", contenders, 20)
    ratio = times["loopback"].median / times["published"].median
    bench.target("throughput / loopback's", ratio, least=0.5)
