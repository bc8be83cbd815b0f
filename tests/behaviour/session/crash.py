"""usage: crash.py KILLS SEED [SERVER_DIR]

Kills the client, the keeper, the monitor or the store's server at random moments of a call, and
checks after each kill that every call that returned is in the store, and that nothing is partial.
"""

import contextlib
import glob
import hashlib
import io
import json
import os
import random
import signal
import subprocess
import sys
import tarfile
import time

from peer import peer

NAME = "crash"
SERVER = os.path.join(os.path.dirname(__file__), "server")

# The rename makes a call's files appear together, however the program itself is ended.
PROGRAM = """
mkdir new-$1 && cd new-$1 || exit
for name in a b c; do echo $1 > $name; done
seq $1 $(($1 + 200000)) > large
cd .. && mv new-$1 call-$1
rm -rf new-* $2
"""


def tuckbox(*words):
    return subprocess.run(["tuckbox", *words], capture_output=True, check=False)


def must(*words):
    done = tuckbox(*words)
    assert done.returncode == 0, (words, done.stderr)
    return done.stdout


def start_call(number, lifecycle):
    old = " ".join(f"call-{n}/large" for n in range(max(0, number - 9), number - 2))
    command = ["tuckbox", "run", "bash", PROGRAM, "--session", NAME, "--lifecycle", lifecycle]
    return subprocess.Popen([*command, "--", str(number), old], stderr=subprocess.DEVNULL)


def find_keeper():
    runtime = os.fsencode(os.environ["TUCKBOX_HOME"]) + b"/run"
    for path in glob.glob("/proc/[0-9]*/cmdline"):
        with contextlib.suppress(OSError), open(path, "rb") as file:
            if file.read().split(b"\0")[:2] == [b"tuckbox-keeper", runtime]:
                return int(path.split("/")[2])
    raise ProcessLookupError


def find(victim, client, server_dir):
    if victim == "keeper":
        return find_keeper()
    if victim == "monitor":
        session = hashlib.sha256(NAME.encode()).hexdigest()
        return peer(f"{os.environ['TUCKBOX_HOME']}/run/sessions/{session}.sock")
    if victim == "server":
        with open(f"{server_dir}/pid") as file:
            return int(file.read())
    if client.poll() is not None:
        raise ProcessLookupError
    return client.pid


def check(returned):
    with tarfile.open(fileobj=io.BytesIO(must("session", "export", NAME, "-"))) as archive:
        files = {m.name: archive.extractfile(m).read() for m in archive if m.isfile()}
    present = {int(name.split("/")[1][5:]) for name in files if name.startswith("./call-")}
    assert returned <= present, f"lost the calls {returned - present}"
    assert f"./call-{max(returned)}/large" in files or max(present) > max(returned)
    for number in present:
        assert all(files[f"./call-{number}/{name}"] == b"%d\n" % number for name in "abc")
        if large := files.get(f"./call-{number}/large"):
            lines = map(str, range(number, number + 200001))
            assert large.decode() == "\n".join(lines) + "\n"


def main(kills, seed, server_dir=None):
    dice = random.Random(seed)
    victims = ["client", "keeper", "monitor"] + (["server"] if server_dir else [])
    returned, number, done, cut_short = set(), 0, 0, 0
    while done < int(kills):
        lifecycle, victim = dice.choice(["per-call", "idle"]), victims[done % len(victims)]

        # A whole call shows that the session has recovered, and how long a call takes.
        began = time.monotonic()
        assert start_call(number, lifecycle).wait() == 0, f"call {number} failed after a kill"
        returned.add(number)
        delay = dice.uniform(0, 1.1 * (time.monotonic() - began))

        client = start_call(number + 1, lifecycle)
        time.sleep(delay)
        with contextlib.suppress(OSError):
            os.kill(find(victim, client, server_dir), signal.SIGKILL)
            done += 1
        if client.wait() == 0:
            returned.add(number + 1)
        else:
            cut_short += 1
        if victim == "server":
            subprocess.run([SERVER, "kill", server_dir], check=True)
            subprocess.run([SERVER, "start", server_dir], check=True)
        check(returned)
        number += 2
        assert number < 10 * done + 40, f"there is no {victim} to kill"

    # Restoring reads all of a revision.
    must("session", "close", NAME)
    for revision in reversed(json.loads(must("session", "log", NAME, "--json"))):
        must("session", "restore", NAME, str(revision["revision"]))
    check(returned)
    print(f"{done} kills cut {cut_short} calls short; all {len(returned)} that returned are whole")


main(*sys.argv[1:])
