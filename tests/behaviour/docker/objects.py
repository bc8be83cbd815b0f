"""Ports, commits, volumes and detaching, through docker-py and the socket in DOCKER_HOST."""

import io
import pathlib
import socket
import sys
import tarfile
import time
from collections.abc import Callable, Iterable
from typing import Any

import docker
from client import client, fails, idle

SERVER = (pathlib.Path(__file__).parent / "server.py").read_text()


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def names_in(chunks: Iterable[bytes]) -> list[str]:
    with tarfile.open(fileobj=io.BytesIO(b"".join(chunks))) as tar:
        return tar.getnames()


def echo_over_websocket(port: int) -> bytes:
    with socket.create_connection(("127.0.0.1", port), 30) as link, link.makefile("rb") as reader:
        link.sendall(
            b"GET /kernel HTTP/1.1\r\nHost: box\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
            b"Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\nSec-WebSocket-Version: 13\r\n\r\n"
        )
        head = b"".join(iter(reader.readline, b"\r\n"))
        assert b" 101 " in head and b"s3pPLMBiTxaQ9kYGzzhZRbK+xOo=" in head, head
        link.sendall(b"\x81\x84\x01\x01\x01\x01" + bytes(byte ^ 1 for byte in b"ping"))
        return reader.read(6)[2:]


def serve(image: str, **options: Any) -> tuple[Any, int]:
    box = client.containers.run(image, ["python3", "-c", SERVER], detach=True, **options)
    wait_until(lambda: b"listening" in box.logs())
    box.reload()
    [binding] = box.attrs["NetworkSettings"]["Ports"]["8888/tcp"]
    assert binding["HostIp"] == "127.0.0.1"
    return box, int(binding["HostPort"])


def ports() -> None:
    box, port = serve("python", ports={"8888/tcp": ("127.0.0.1", None)})
    assert echo_over_websocket(port) == b"PING"
    assert client.api.containers(filters={"id": box.id})[0]["Ports"] == [
        {"IP": "127.0.0.1", "PrivatePort": 8888, "PublicPort": port, "Type": "tcp"}
    ]
    assert box.stats(stream=False)["networks"]["eth0"]["rx_bytes"] >= 0
    box.remove(force=True)
    assert "TCP" in fails(501, lambda: idle(ports={"53/udp": None}))


def commit() -> None:
    box = idle(cpu_count=2, cap_add=["DAC_OVERRIDE"], labels={"a": "b"})
    box.exec_run(["touch", "/new"])
    assert box.diff() == [{"Path": "/new", "Kind": 1}]
    assert "new" in names_in(box.export())
    image = box.commit(
        "mine", "1", author="me", changes='ENTRYPOINT ["echo"]\nEXPOSE 80', conf={"Env": ["A=1"]}
    )
    assert (image.tags, image.labels, image.attrs["Author"]) == (["mine:1"], {"a": "b"}, "me")
    assert "A=1" in image.attrs["Config"]["Env"]
    assert "manifest.json" in names_in(image.save())

    child = client.containers.create("mine:1", "ls /new", entrypoint=[], publish_all_ports=True)
    child.start()
    assert (child.wait()["StatusCode"], child.logs()) == (0, b"/new\n")
    found = client.containers.list(all=True, filters={"ancestor": "bash"})
    assert {box.id, child.id} <= {container.id for container in found}
    assert client.containers.list(all=True, filters={"ancestor": "mine:1"}) == [child]
    child.remove()
    box.remove(force=True)


def pause_and_volumes() -> None:
    volume = client.volumes.create("py", labels={"k": "v"})
    box = idle(volumes={"py": {"bind": "/etc/skel"}})
    assert client.volumes.list(filters={"label": "k=v"}) == [volume]
    fails(409, volume.remove)
    box.pause()
    box.rename("frozen")
    assert client.containers.get("frozen").status == "paused"
    assert box.top()["Processes"][0][-1] == "sleep infinity"
    fails(409, lambda: box.exec_run("true"))
    box.unpause()
    box.remove(force=True)
    volume.remove()
    fails(404, volume.reload)


def logs_by_line() -> None:
    script = r"printf 'a\nb\nc'; until [ -e /go ]; do sleep 0.02; done; printf 'd\ne'"
    box = client.containers.run("bash", ["sh", "-c", script], detach=True, network_mode="none")
    lines = box.logs(stream=True, follow=True)
    assert [next(lines), next(lines)] == [b"a\n", b"b\n"]
    box.exec_run("touch /go")
    assert list(lines) == [b"cd\n", b"e"]
    box.remove(force=True)


def type_and_leave(stream: Any, keys: bytes) -> None:
    link = stream._sock
    link.settimeout(30)
    link.sendall(b"ready\n")
    assert link.recv(1)
    link.sendall(keys)
    while link.recv(4096):
        pass


def detach() -> None:
    box = client.containers.run("bash", "cat", detach=True, tty=True, stdin_open=True)
    options = {"stdin": True, "stdout": True, "stream": True}
    type_and_leave(box.attach_socket(params=options | {"detachKeys": "ctrl-x,y"}), b"\x18y")
    fails(400, lambda: box.attach_socket(params=options | {"detachKeys": "ctrl-"}))
    script = ["sh", "-c", "until [ -e /go ]; do sleep 0.02; done; exit 7"]
    for keys, typed in ((None, b"\x10\x11"), ("ctrl-^", b"\x1e")):
        made = client.api.exec_create(box.id, script, stdin=True, tty=True, detach_keys=keys)
        type_and_leave(client.api.exec_start(made, tty=True, socket=True), typed)
        assert client.api.exec_inspect(made)["Running"]
    box.exec_run("touch /go")
    wait_until(lambda: client.api.exec_inspect(made)["ExitCode"] == 7)
    box.remove(force=True)


def versions() -> None:
    assert "too new" in fails(400, docker.from_env(version="1.51").info)
    assert "too old" in fails(400, docker.from_env(version="1.23").info)
    assert "GET /networks" in fails(501, client.networks.list)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        globals()[name]()
