"""What frameworks build with docker-py, through the socket in DOCKER_HOST."""

import io
import pathlib
import sys

import docker
from client import client, fails
from objects import SERVER, echo_over_websocket, wait_until

KERNEL = f"""FROM python
COPY <<"END" /server.py
{SERVER}END
EXPOSE 8888
CMD ["python3", "/server.py"]
"""


def kernels() -> None:
    """smolagents names the port's address, and AutoGen publishes all."""
    image, _ = client.images.build(fileobj=io.BytesIO(KERNEL.encode()), tag="kernel")
    assert image.tags == ["kernel:latest"]
    for options in {"ports": {"8888/tcp": ("127.0.0.1", None)}}, {"publish_all_ports": True}:
        box = client.containers.run("kernel", detach=True, **options)
        wait_until(lambda box=box: b"listening" in box.logs())  # type: ignore[misc]
        box.reload()
        [binding] = box.attrs["NetworkSettings"]["Ports"]["8888/tcp"]
        assert echo_over_websocket(int(binding["HostPort"])) == b"PING"
        box.remove(force=True)


def sandboxes() -> None:
    """llm-sandbox builds a directory, commits a container of it, and lists those."""
    pathlib.Path("Boxfile").write_text("FROM bash\nARG WORD\nRUN echo $WORD | tee /word\n")
    image, log = client.images.build(path=".", dockerfile="Boxfile", buildargs={"WORD": "said"})
    lines = list(log)
    assert {"stream": "said\n"} in lines
    assert lines[-2] == {"aux": {"ID": image.id}}, lines
    assert lines[-1]["stream"].startswith("Successfully built")
    box = client.containers.run(
        image.id, "sleep infinity", detach=True, cap_add=["DAC_OVERRIDE"], cpu_count=1
    )
    assert box.exec_run("cat /word").output == b"said\n"
    assert client.containers.list(filters={"ancestor": image.id}) == [box]
    assert box.commit("kept").tags == ["kept:latest"]
    box.remove(force=True)


def failures() -> None:
    try:
        client.images.build(fileobj=io.BytesIO(b"FROM bash\nRUN exit 3"))
    except docker.errors.BuildError as error:
        assert "line 2" in error.msg and "non-zero code: 3" in error.msg, error.msg
        assert list(error.build_log)[-1]["errorDetail"]["code"] == 3
    else:
        raise AssertionError("it succeeded")
    assert "remote" in fails(501, lambda: client.images.build(path="https://example.invalid/a"))
    assert client.api.prune_builds()["SpaceReclaimed"] > 0


for name in sys.argv[1:]:
    globals()[name]()
