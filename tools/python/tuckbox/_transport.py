"""HTTP to a server: the caller's, or a private one that lasts as long as this process."""

import atexit
import base64
import contextlib
import http.client
import json
import os
import select
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any
from urllib.parse import urlsplit

from ._results import Json, SandboxError, read_bytes

BLOCK_BYTES = 1 << 20
CONNECT_SECONDS = 30
KEEP_SECONDS = 30  # the server ends a connection that has been idle for 75

OnOutput = Callable[[str], object]


class Caller:
    """Whom a call is for. _async.py has the caller that waits in an event loop."""

    shares_connections = True

    def watch(self, connection: socket.socket) -> None:
        """Learns of each connection, whose end would cancel the call."""

    def deliver(self, callback: OnOutput, text: str) -> None:
        callback(text)


caller: ContextVar[Caller] = ContextVar("caller")


def start_tuckbox(*arguments: str) -> "subprocess.Popen[bytes]":
    """In a session of its own, so that Ctrl-C interrupts only the call."""
    command = os.environ.get("TUCKBOX_COMMAND", "tuckbox")
    try:
        return subprocess.Popen(
            [command, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    except OSError as error:
        remedy = "install tuckbox, set TUCKBOX_COMMAND to its path, or give a url"
        raise SandboxError("system", f"{error}; {remedy}") from error


def parse_reply(text: bytes, source: str) -> Any:
    try:
        reply = json.loads(text)
    except ValueError:
        raise SandboxError("system", f"{source} gave no JSON, but {text[:200]!r}") from None
    if isinstance(reply, dict) and isinstance(reply.get("error"), dict):
        raise SandboxError(reply["error"]["kind"], reply["error"]["message"])
    return reply


class PrivateServer:
    """It ends, and removes the sessions that have its prefix, when its stdin is closed."""

    def __init__(self) -> None:
        self.process = start_tuckbox("serve", "--private", "--json")
        assert self.process.stdout
        with self.process.stdout:
            reply = parse_reply(self.process.stdout.readline(), "`tuckbox serve --private`")
        self.url: str = reply["url"]
        self.session_prefix: str = reply["sessionPrefix"]


class PrivateServers:
    """One for each installation and home, since a program may change those as it goes."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.started: dict[tuple[str | None, ...], PrivateServer] = {}
        os.register_at_fork(after_in_child=lambda: setattr(self, "lock", threading.Lock()))

    def get(self, gone: str | None = None) -> PrivateServer:
        """`gone` is the URL of one that no longer answers."""
        key = os.environ.get("TUCKBOX_COMMAND"), os.environ.get("TUCKBOX_HOME")
        with self.lock:
            if key in self.started and self.started[key].url == gone:
                with self.started.pop(key).process as ended:  # closes its pipes, and reaps it
                    ended.kill()
            if key not in self.started:
                self.started[key] = PrivateServer()
            return self.started[key]


private_servers = PrivateServers()


class KeptConnection:
    """The last call's connection to a private server, for the next call to use.

    Another's server, or a proxy, may close one just as a call is sent, and no call can be repeated.
    """

    def __init__(self) -> None:
        self.slot: list[tuple[http.client.HTTPConnection, str, float]] = []  # pop() is atomic
        os.register_at_fork(after_in_child=self.close)
        atexit.register(self.close)

    def close(self) -> None:
        with contextlib.suppress(IndexError):
            while True:
                self.slot.pop()[0].close()

    def keep(self, connection: http.client.HTTPConnection) -> None:
        self.close()
        self.slot.append((connection, f"unix:{connection.sock.getpeername()}", time.monotonic()))

    def take(self, url: str) -> http.client.HTTPConnection | None:
        try:
            connection, kept_url, since = self.slot.pop()
        except IndexError:
            return None
        ended = select.poll()
        ended.register(connection.sock, select.POLLIN)
        if kept_url == url and time.monotonic() - since < KEEP_SECONDS and not ended.poll(0):
            return connection
        connection.close()
        return None


kept_connection = KeptConnection()


def connect(url: str) -> http.client.HTTPConnection:
    parts = urlsplit(url)
    if parts.scheme == "unix":
        connection = http.client.HTTPConnection("localhost", blocksize=BLOCK_BYTES)
        with contextlib.ExitStack() as on_failure:
            connection.sock = on_failure.enter_context(socket.socket(socket.AF_UNIX))
            connection.sock.connect(url.removeprefix("unix:"))
            on_failure.pop_all()
        return connection
    kind = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
    connection = kind(parts.netloc, timeout=CONNECT_SECONDS, blocksize=BLOCK_BYTES)
    connection.connect()
    connection.sock.settimeout(None)  # the server holds each call to its limits
    return connection


def encode_bytes(value: object) -> object:
    if isinstance(value, bytes | bytearray | memoryview):
        return {"base64": base64.b64encode(value).decode()}
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    raise TypeError(f"tuckbox takes no {type(value).__name__} here")


class Transport:
    """No two calls use a connection at once, and a fork inherits none."""

    def __init__(self, url: str | None, token: str | None) -> None:
        if url is None and token is not None:
            raise SandboxError("invalid", "a token is for a server; give its url too")
        if url is not None and not url.startswith(("http://", "https://", "unix:")):
            raise SandboxError("invalid", "a url starts with http://, https:// or unix:")
        if url is not None and "@" in urlsplit(url).netloc:
            raise SandboxError("invalid", "give the token as token=, and not in the url")
        self.url = url and url.rstrip("/")
        self.base = urlsplit(self.url).path if self.url and self.url.startswith("http") else ""
        self.headers = {"Authorization": f"Bearer {token.strip()}"} if token else {}

    def _connect(self) -> http.client.HTTPConnection:
        if self.url:
            return connect(self.url)
        url = private_servers.get().url
        if caller.get(Caller()).shares_connections and (kept := kept_connection.take(url)):
            return kept
        try:
            return connect(url)
        except (ConnectionRefusedError, FileNotFoundError):
            with contextlib.suppress(OSError):
                os.unlink(url.removeprefix("unix:"))
            return connect(private_servers.get(gone=url).url)

    @contextlib.contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (OSError, http.client.HTTPException) as error:
            server = self.url or "tuckbox's server"
            raise SandboxError("system", f"the call to {server} failed: {error!r}") from error

    @contextlib.contextmanager
    def request(
        self, method: str, path: str, body: bytes | Iterator[bytes] | None = None, **headers: str
    ) -> Iterator[http.client.HTTPResponse]:
        """Leaving it early, as KeyboardInterrupt does, cancels the call."""
        with contextlib.ExitStack() as stack:
            with self._reporting():
                connection = self._connect()
                stack.callback(connection.close)
                caller.get(Caller()).watch(connection.sock)
                # A server that refuses a body says why before it has read all of it.
                with contextlib.suppress(BrokenPipeError, ConnectionResetError):
                    connection.request(
                        method, f"{self.base}/api/v1/{path}", body, self.headers | headers
                    )
                response = stack.enter_context(connection.getresponse())
                if response.status != 200:
                    self.read_json(response)
                    raise SandboxError("system", f"the server answered {response.status}")
            yield response
            is_reusable = response.isclosed() and connection.sock is not None
            if is_reusable and not self.url and caller.get(Caller()).shares_connections:
                stack.pop_all()
                kept_connection.keep(connection)

    def read_json(self, response: http.client.HTTPResponse) -> Any:
        with self._reporting():
            return parse_reply(response.read(), f"the server, with status {response.status},")

    def read_blocks(self, response: http.client.HTTPResponse) -> Iterator[bytes]:
        with self._reporting():
            while block := response.read(BLOCK_BYTES):
                yield block
            if response.length:
                raise http.client.IncompleteRead(b"", response.length)

    def _read_events(self, response: http.client.HTTPResponse) -> Iterator[Json]:
        with self._reporting():
            for line in response:
                yield parse_reply(line, "the server")
        raise SandboxError("system", "the server ended the call before its result")

    def call(
        self,
        method: str,
        path: str,
        body: Json | None = None,
        on_stdout: OnOutput | None = None,
        on_stderr: OnOutput | None = None,
    ) -> Any:
        """With a callback the reply is streamed, and still has all the output."""
        if body is not None and (on_stdout or on_stderr):
            body = body | {"stream": True}
        text = None if body is None else json.dumps(body, default=encode_bytes).encode()
        with self.request(method, path, text, **{"Content-Type": "application/json"}) as response:
            if response.headers.get_content_type() != "application/x-ndjson":
                return self.read_json(response)
            callbacks = {"stdout": on_stdout, "stderr": on_stderr}
            output = {name: bytearray() for name in callbacks}
            for event in self._read_events(response):
                if event["type"] == "result":
                    break
                # A log that is followed has no end, so only a run's output is kept.
                if body is not None:
                    output[event["type"]] += read_bytes(event, "text", "base64")
                if callback := callbacks[event["type"]]:
                    caller.get(Caller()).deliver(callback, event["text"])
        for name, data in output.items():
            event[name] = data.decode(errors="replace")
            if "\ufffd" in event[name]:
                event[f"{name}Base64"] = base64.b64encode(data).decode()
        return event
