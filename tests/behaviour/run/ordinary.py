"""Things that ordinary Python programs do, and that sandboxes are known to break."""

import asyncio
import concurrent.futures
import ctypes
import datetime
import fcntl
import getpass
import hashlib
import http.server
import inspect
import locale
import mmap
import multiprocessing.shared_memory
import os
import pathlib
import platform
import pty
import resource
import secrets
import shutil
import signal
import socket
import sqlite3
import ssl
import subprocess
import sys
import tarfile
import tempfile
import threading
import urllib.request
import uuid
import zoneinfo


def square(number):
    return number * number


def check_process_pools():
    for method in "fork", "spawn", "forkserver":
        context = multiprocessing.get_context(method)
        with concurrent.futures.ProcessPoolExecutor(1, context) as pool:
            assert list(pool.map(square, [2, 3])) == [4, 9]


def check_shared_memory():
    block = multiprocessing.shared_memory.SharedMemory(create=True, size=4096)
    block.close()
    block.unlink()
    with tempfile.TemporaryFile() as file:
        file.truncate(4096)
        fcntl.flock(file, fcntl.LOCK_EX)
        mmap.mmap(file.fileno(), 0)[:2] = b"hi"
        assert file.read(2) == b"hi"


def check_servers():
    handler = type("Quiet", (http.server.SimpleHTTPRequestHandler,), {"log_message": print_nothing})
    pathlib.Path("page").write_text("served")
    with http.server.HTTPServer(("localhost", 0), handler) as server:
        threading.Thread(target=server.handle_request).start()
        assert (
            urllib.request.urlopen(f"http://localhost:{server.server_port}/page").read()
            == b"served"
        )
    with socket.create_server(("::1", 0), family=socket.AF_INET6) as server:
        socket.create_connection(server.getsockname()[:2]).close()
    assert socket.gethostbyname(socket.gethostname()).startswith("127.")
    assert socket.getservbyname("https") == 443
    assert ssl.create_default_context().cert_store_stats()["x509_ca"] > 0


def print_nothing(*_):
    pass


def check_children():
    async def echo():
        child = await asyncio.create_subprocess_shell("echo hi", stdout=subprocess.PIPE)
        return await child.communicate()

    assert asyncio.run(echo())[0] == b"hi\n"
    assert subprocess.run(["sh", "-c", "kill $$"], start_new_session=True).returncode == -15
    child, terminal = pty.fork()
    if child == 0:
        os.execlp("tty", "tty")
    assert os.read(terminal, 99).startswith(b"/dev/pts/")
    os.waitpid(child, 0)


def check_signals():
    assert not signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM])
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    signal.setitimer(signal.ITIMER_REAL, 0.001)
    assert signal.sigwait([signal.SIGALRM]) == signal.SIGALRM


def check_files():
    with sqlite3.connect("data.db") as database:
        assert database.execute("pragma journal_mode=wal").fetchone() == ("wal",)
        database.execute("create table t (x)")
    os.makedirs("tree/é")
    shutil.copy2(sys.executable, "tree/é/copy")
    with tarfile.open("/tmp/tree.tar", "w") as archive:
        archive.add("tree")
    shutil.unpack_archive("/tmp/tree.tar", os.path.expanduser("~"))
    shutil.move(os.path.expanduser("~/tree"), "/tmp")
    assert os.access("/tmp/tree/é/copy", os.X_OK)
    assert shutil.disk_usage(".").free > 0
    assert os.umask(0o22) == 0o22


def check_surroundings():
    assert getpass.getuser() == pathlib.Path().owner() == "sandbox"
    assert locale.setlocale(locale.LC_ALL, "") == "C.UTF-8"
    noon = datetime.datetime(2024, 7, 1, 12, tzinfo=zoneinfo.ZoneInfo("Europe/Paris"))
    assert noon.utcoffset().seconds == 7200
    assert platform.platform().startswith("Linux")
    assert resource.getrlimit(3)[0] >= 8 << 20  # the stack's, whose name means a cold start
    assert os.cpu_count() >= 1 and os.getloadavg()
    assert ctypes.CDLL(None).getpid() == os.getpid()
    assert uuid.uuid1() != uuid.uuid4() and secrets.token_bytes()
    assert hashlib.scrypt(b"a", salt=b"b", n=2, r=1, p=1)
    assert inspect.getsource(square).startswith("def square")


if __name__ == "__main__":
    for name, check in list(globals().items()):
        if name.startswith("check_"):
            check()
    print("done")
