"""Acts as the monitor of release 0.1.0 for the container in the current directory.

It takes one request, which must be a stop in that release's form, prints its signal and grace
period, records exit code 42 and answers.
"""

import fcntl
import json
import os
import socket
import struct
from pathlib import Path

STOP, DONE = 2, 15


def set_state(**fields: object) -> None:
    path = Path("container.json")
    record = json.loads(path.read_text())
    record["State"].update(fields)
    path.write_text(json.dumps(record))


def main() -> None:
    fcntl.flock(os.open(".", os.O_RDONLY), fcntl.LOCK_EX)
    Path("holder.sock").unlink(missing_ok=True)
    listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    listener.bind("holder.sock")
    listener.listen()
    set_state(Status="running", Running=True, Pid=os.getpid())
    print("listening", flush=True)

    request = b""
    while not request:
        caller, _ = listener.accept()
        request = caller.recv(4096)
    kind, size, grace_ms, signal = struct.unpack_from("=IIqi", request)
    assert (kind, size) == (STOP, 104)
    print(f"signal {signal}, grace {grace_ms}", flush=True)
    set_state(Status="exited", Running=False, Pid=0, ExitCode=42)
    caller.send(struct.pack("=IIi", DONE, 4, 1))


main()
