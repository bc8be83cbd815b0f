"""Drives the socket in DOCKER_HOST with docker-py, as agent frameworks do."""

import io
import os
import socket
import sys
import tarfile

import docker

client = docker.from_env()


def idle(**options):
    return client.containers.run(
        "bash", "sleep infinity", detach=True, network_mode="none", **options
    )


def fails(status, call):
    try:
        call()
    except docker.errors.APIError as error:
        assert error.status_code == status, error
        return error.explanation
    raise AssertionError("it succeeded")


def lifecycle():
    assert client.ping() and client.version()["Os"] == "linux"
    assert client.containers.run("bash", "echo hi", remove=True, network_disabled=True) == b"hi\n"
    assert client.images.get("bash").tags == ["bash:latest"]
    box = idle(name="py", mem_limit="64m", labels={"a": "b"}, environment={"A": "1"})
    assert [c.name for c in client.containers.list(filters={"label": "a=b"})] == ["py"]
    assert box.stats(stream=False)["memory_stats"]["limit"] == 64 << 20
    result = box.exec_run(["sh", "-c", "echo $A; echo err >&2; exit 3"], demux=True)
    assert result == (3, (b"1\n", b"err\n")), result
    fails(409, box.remove)
    box.stop(timeout=30)
    assert box.wait()["StatusCode"] == 143
    box.remove()
    fails(404, box.reload)
    assert "--privileged" in fails(501, lambda: idle(privileged=True))


def attach():
    box = client.containers.create("bash", "tac", stdin_open=True, network_mode="none")
    stream = box.attach_socket(params={"stdin": True, "stdout": True, "stream": True})
    box.start()
    stream._sock.sendall(b"a\nb\n")
    stream._sock.shutdown(socket.SHUT_WR)
    assert stream.read() == b"\1\0\0\0\0\0\0\4b\na\n"
    assert box.attach(logs=True) == b"b\na\n"
    box.remove()


def terminal_and_archives():
    """AutoGen and llm-sandbox keep a shell waiting on its terminal."""
    box = client.containers.create(
        "bash", entrypoint="/bin/sh", tty=True, detach=True, network_mode="none"
    )
    box.start()
    noise, packed = os.urandom(1 << 20), io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        entry = tarfile.TarInfo("deep/naïve")
        entry.size = len(noise)
        tar.addfile(entry, io.BytesIO(noise))
    assert box.put_archive("/tmp", packed.getvalue())
    assert box.exec_run("cat /tmp/deep/naïve").output == noise
    chunks, stat = box.get_archive("/tmp/deep/naïve")
    with tarfile.open(fileobj=io.BytesIO(b"".join(chunks))) as tar:
        assert tar.extractfile("naïve").read() == noise and stat["size"] == len(noise)
    fails(404, lambda: box.get_archive("/none"))
    assert box.exec_run("echo a", tty=True).output == b"a\r\n"
    box.reload()
    assert box.status == "running"
    box.remove(force=True)


def many_execs():
    box = idle()
    for i in range(200):
        result = box.exec_run(["echo", str(i)])
        assert result == (0, f"{i}\n".encode()), (i, result)
    # This output needs no program to start, so it follows the head at once.
    for _ in range(20):
        assert b"not found" in box.exec_run("missing").output
    box.remove(force=True)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        globals()[name]()
