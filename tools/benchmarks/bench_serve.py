"""The HTTP server: one-shot runs over kept connections, and 200 clients at once."""

import json
import selectors
import socket
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from .harness import Bench, Contender

# Gives the body of request number N, and the stdout that it must have.
Work = Callable[[int], tuple[dict[str, object], str]]


def start_server(bench: Bench, settings: str = "", image: str = "bash") -> tuple[int, int]:
    """Returns its pid and its port."""
    command = [bench.tuckbox, "serve", "--json", "--listen", "127.0.0.1:0"]
    env = bench.home(image, settings=settings)
    server = bench.enter_context(subprocess.Popen(command, env=env, stdout=subprocess.PIPE))
    bench.callback(server.terminate)
    assert server.stdout
    return server.pid, int(json.loads(server.stdout.readline())["url"].rpartition(":")[2])


class Client:
    """Speaks just enough HTTP, since http.client would cost as much as the run that it times."""

    def __init__(self, bench: Bench, port: int, path: str) -> None:
        self.path = path
        self.socket = bench.enter_context(socket.create_connection(("127.0.0.1", port)))
        self.received, self.wanted = b"", ""

    def send(self, body: dict[str, object], wanted: str) -> None:
        text = json.dumps(body)
        self.received, self.wanted = b"", wanted
        self.socket.sendall(
            f"POST {self.path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
            f"Content-Length: {len(text)}\r\n\r\n{text}".encode()
        )

    def receive(self) -> bool:
        """Returns whether the reply is whole. A wrong or missing one raises."""
        data = self.socket.recv(65536)
        self.received += data
        if data and not self.received.endswith(b"}\n"):
            return False
        reply = json.loads(self.received.partition(b"\r\n\r\n")[2])
        stdout = (reply.get("run_result") or reply).get("stdout")
        if reply.get("status") not in ("ok", "Success") or stdout != self.wanted:
            raise RuntimeError(f"wanted {self.wanted!r} and got {reply}")
        return True


def requests(
    bench: Bench, port: int, work: Work, count: int, width: int, path: str = "/api/v1/run"
) -> Contender:
    clients = [Client(bench, port, path) for _ in range(min(width, count))]
    selector = bench.enter_context(selectors.DefaultSelector())
    for client in clients:
        selector.register(client.socket, selectors.EVENT_READ, client)

    def contender() -> float:
        began, sent, answered = time.perf_counter(), len(clients), 0
        for number, client in enumerate(clients):
            client.send(*work(number))
        while answered < count:
            for key, _ in selector.select():
                if not key.data.receive():
                    continue
                answered += 1
                if sent < count:
                    key.data.send(*work(sent))
                    sent += 1
        return time.perf_counter() - began

    return contender


def run_true(_: int) -> tuple[dict[str, object], str]:
    return {"image": "bash", "command": ["true"]}, ""


def echo_number(number: int) -> tuple[dict[str, object], str]:
    return {"image": "bash", "command": ["echo", str(number)]}, f"{number}\n"


def memory_mb(pid: int, key: str) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().split(f"{key}:")[1].split()[0]) / 1024


def bench_serve_latency(bench: Bench) -> None:
    contenders = {
        "bubblewrap": bench.bubblewrap("bash", ["true"]),
        "tuckbox": requests(bench, start_server(bench)[1], run_true, 1, 1),
    }
    times = bench.race("true over a kept connection, 20 ms between calls", contenders, 200, 0.02)
    ratio = times["tuckbox"].median / times["bubblewrap"].median
    bench.target("tuckbox / bubblewrap", ratio, most=0.5)


def bench_serve_rate(bench: Bench) -> None:
    contenders = {
        "bubblewrap": bench.bubblewrap("bash", ["true"], 1000, 4),
        "tuckbox": requests(bench, start_server(bench)[1], run_true, 1000, 4),
    }
    times = bench.race("1,000 runs of true over four kept connections", contenders, 5, 0.5)
    ratio = times["bubblewrap"].median / times["tuckbox"].median
    bench.target("rate / bubblewrap's", ratio, least=1.5)


def bench_serve_load(bench: Bench) -> None:
    pid, port = start_server(bench)
    tenth = max(round(2000 * bench.scale), 200)
    contender = requests(bench, port, echo_number, tenth, 200)
    seconds, resident_mb = 0.0, []
    for _ in range(10):
        seconds += contender()
        resident_mb.append(memory_mb(pid, "VmRSS"))
    print(f"{tenth * 10:,} requests from 200 clients, each reply checked")
    print(f"  {tenth * 10 / seconds:.0f} requests a second")
    print("  the server's MB after each tenth:", *(f"{mb:.1f}" for mb in resident_mb))
    bench.target("the server's peak MB", memory_mb(pid, "VmHWM"), most=50)
    bench.target("its memory / after a tenth", resident_mb[-1] / resident_mb[0], most=1.1)
