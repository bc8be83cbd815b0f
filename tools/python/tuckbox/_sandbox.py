"""The calls. Limits are keyword arguments, as tuckbox(1) names them: timeout=5, memory="1G"."""

import contextlib
import io
import os
import re
import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import BinaryIO, TextIO
from urllib.parse import quote

from ._results import (
    Case,
    CaseResult,
    Entry,
    Evaluation,
    Json,
    Log,
    Notice,
    Result,
    SandboxError,
    read_notices,
)
from ._transport import (
    BLOCK_BYTES,
    OnOutput,
    Transport,
    parse_reply,
    private_servers,
    start_tuckbox,
)

Amount = str | float | None  # with its unit; a bare number is seconds or MiB
Command = str | Sequence[str]  # text is for bash
Data = str | bytes
PathName = str | os.PathLike[str]
Variables = Mapping[str, str]


def make_body(limits: Mapping[str, Amount], **fields: object) -> Json:
    fields["limits"] = {
        re.sub("_(.)", lambda letter: letter[1].upper(), name): amount
        for name, amount in limits.items()
        if amount is not None
    }
    return {
        name: dict(value) if isinstance(value, Mapping) else value
        for name, value in fields.items()
        if value is not None
    }


def argv(command: Command) -> list[str]:
    return ["bash", "-c", command] if isinstance(command, str) else list(command)


def as_body(data: Data | BinaryIO | TextIO) -> bytes | Iterator[bytes]:
    """Text is sent as UTF-8, where http.client would make it Latin-1."""
    if isinstance(data, str):
        return data.encode()
    if isinstance(data, bytes | bytearray | memoryview):
        return data
    read = data.read
    blocks = iter(lambda: read(BLOCK_BYTES) or b"", b"")
    return (block.encode() if isinstance(block, str) else block for block in blocks)


def run(
    language: str,
    code: Data,
    *,
    args: Sequence[str] | None = None,
    stdin: Data | None = None,
    files: Mapping[str, Data] | None = None,
    env: Variables | None = None,
    image: str | None = None,
    packages: Sequence[str] | None = None,
    net: str | None = None,
    profile: str | None = None,
    on_stdout: OnOutput | None = None,
    on_stderr: OnOutput | None = None,
    url: str | None = None,
    token: str | None = None,
    **limits: Amount,
) -> Result:
    """Runs a program in a sandbox of its own, with `files` in its working directory."""
    body = make_body(limits, language=language, code=code, args=args, stdin=stdin, filesIn=files)
    body |= make_body(limits, env=env, image=image, packages=packages, net=net, profile=profile)
    return Result(Transport(url, token).call("POST", "run", body, on_stdout, on_stderr))


def batch(
    language: str,
    code: Data,
    cases: Iterable[Case],
    *,
    jobs: int | None = None,
    fail_fast: bool = False,
    files: Mapping[str, Data] | None = None,
    env: Variables | None = None,
    image: str | None = None,
    packages: Sequence[str] | None = None,
    net: str | None = None,
    profile: str | None = None,
    url: str | None = None,
    token: str | None = None,
    **limits: Amount,
) -> list[CaseResult]:
    """Compiles once, and runs each case in a sandbox of its own. The limits are each case's."""
    body = make_body(limits, language=language, code=code, filesIn=files)
    body |= make_body(limits, cases=list(cases), jobs=jobs, failFast=fail_fast)
    body |= make_body(limits, env=env, image=image, packages=packages, net=net, profile=profile)
    return [CaseResult(one) for one in Transport(url, token).call("POST", "batch", body)["results"]]


class Process:
    """A command that runs on in a sandbox. These calls do not wait for the sandbox's others."""

    def __init__(self, transport: Transport, session_path: str, reply: Json) -> None:
        self.id: int = reply["id"]
        self.command: str = reply["command"]
        self.notices = read_notices(reply)
        self._transport = transport
        self._path = f"{session_path}/processes/{self.id}"

    def logs(self, offset: int = 0) -> Log:
        """What it has written since `offset`, of which the last 1M is kept."""
        return Log(self._transport.call("GET", f"{self._path}/logs?offset={offset:d}"))

    def follow(
        self, on_stdout: OnOutput | None = None, on_stderr: OnOutput | None = None, offset: int = 0
    ) -> Log:
        """Passes its output to the callbacks until it has ended."""
        path = f"{self._path}/logs?follow=true&offset={offset:d}"
        return Log(self._transport.call("GET", path, None, on_stdout, on_stderr))

    def wait(self, timeout: Amount = None) -> Log:
        """Returns once it has ended and its files are saved, or after `timeout`, still running."""
        if timeout != 0:
            self._transport.call("POST", f"{self._path}/wait", {"timeout": timeout})
        return self.logs()

    def kill(self, signal: str | int = "TERM") -> None:
        self._transport.call("POST", f"{self._path}/kill", {"signal": signal})

    def send(self, data: Data = "", *, eof: bool = False) -> None:
        self._transport.call("POST", f"{self._path}/stdin", {"data": data, "eof": eof})

    def resize(self, rows: int, columns: int) -> None:
        self._transport.call("POST", f"{self._path}/stdin", {"rows": rows, "columns": columns})


class Sandbox:
    """A live sandbox, whose variables, processes and files last across calls.

    Without a `name` it is removed by close(). With one, it joins the session of that name, and
    close() keeps its files. It may be used from several threads; its calls take turns.
    """

    def __init__(
        self,
        name: str | None = None,
        *,
        language: str = "python",
        image: str | None = None,
        packages: Sequence[str] | None = None,
        env: Variables | None = None,
        net: str | None = None,
        profile: str | None = None,
        workdir: str | None = None,
        writable: bool | None = None,
        url: str | None = None,
        token: str | None = None,
        **limits: Amount,
    ) -> None:
        self._transport = Transport(url, token)
        prefix = "sandbox-" if url else private_servers.get().session_prefix
        self.name = prefix + secrets.token_hex(8) if name is None else name
        self.language = language  # of eval(), unless that names another
        self.headers = self._transport.headers  # what a request to url() must carry
        self._path = f"sessions/{quote(self.name, safe='')}"
        self._keep, self._closed = name is not None, False
        body = make_body(limits, image=image, packages=packages, net=net, profile=profile)
        body |= make_body(limits, env=env, workdir=workdir, writable=writable)
        if language != "python":  # the default, which must not replace a named sandbox's image
            body["language"] = language
        try:
            # Those of opening it or of install(); each result has its own.
            self.notices: list[Notice] = read_notices(self._post("open", body))
        except BaseException:
            if not self._keep:
                with contextlib.suppress(SandboxError):
                    self.close()
            raise

    def __enter__(self) -> "Sandbox":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _below(self, rest: str) -> str:
        """The server would quietly open it again, without its options."""
        if self._closed:
            raise SandboxError("invalid", "this sandbox is closed; open another")
        return f"{self._path}/{rest}"

    def _post(self, verb: str, body: Json, *callbacks: OnOutput | None) -> Json:
        reply: Json = self._transport.call("POST", self._below(verb), body, *callbacks)
        return reply

    def _file(self, path: PathName, recursive: bool = False) -> str:
        name = quote(os.fspath(path), safe="")
        return self._below(f"files/{name}{'?recursive=true' * recursive}")

    def close(self) -> None:
        if self._closed:
            return
        try:
            if self._keep:
                self._post("close", {})
            else:
                self._transport.call("DELETE", self._path)
        except SandboxError as error:
            if error.kind != "not_found":
                raise
        self._closed = True

    def install(self, *packages: str) -> None:
        """Adds packages. That takes a new sandbox, which keeps only the files."""
        self.notices = read_notices(self._post("open", {"packages": packages}))

    def eval(
        self,
        /,
        code: str,
        *,
        language: str | None = None,
        context: str | None = None,
        reset: bool = False,
        on_stdout: OnOutput | None = None,
        on_stderr: OnOutput | None = None,
        **limits: Amount,
    ) -> Evaluation:
        """Runs code in an interpreter that keeps its variables. `context` names one of several."""
        language = language or self.language
        body = make_body(limits, language=language, code=code, context=context, reset=reset)
        return Evaluation(self._post("eval", body, on_stdout, on_stderr))

    def exec(
        self,
        /,
        command: Command,
        *,
        stdin: Data | None = None,
        env: Variables | None = None,
        workdir: str | None = None,
        on_stdout: OnOutput | None = None,
        on_stderr: OnOutput | None = None,
        **limits: Amount,
    ) -> Result:
        self._below("")
        body = make_body(limits, command=argv(command), stdin=stdin, env=env, workdir=workdir)
        body["session"] = self.name
        return Result(self._transport.call("POST", "run", body, on_stdout, on_stderr))

    def start(
        self,
        /,
        command: Command,
        *,
        env: Variables | None = None,
        workdir: str | None = None,
        tty: bool = False,
        **limits: Amount,
    ) -> Process:
        """Leaves a command running, with no timeout unless one is given."""
        body = make_body(limits, command=argv(command), env=env, workdir=workdir, tty=tty)
        return Process(self._transport, self._path, self._post("processes", body))

    def processes(self) -> list[Process]:
        replies = self._transport.call("GET", self._below("processes"))
        return [Process(self._transport, self._path, r) for r in replies if r["kind"] == "command"]

    def url(self, port: int) -> str:
        """Where the host reaches a port inside. Through a server, send `headers` along."""
        path = self._below(f"ports/{port:d}")
        if self._transport.url:
            return f"{self._transport.url}/api/v1/{path}"
        command = start_tuckbox("session", "ports", "--json", "--", self.name, f"{port:d}")
        [mapping] = parse_reply(command.communicate()[0], "`tuckbox session ports`")
        return f"http://{mapping['address']}:{mapping['hostPort']}"

    def write(self, path: PathName, data: Data | BinaryIO | TextIO) -> None:
        """Replaces a file whole, and makes its directories. An open file is streamed."""
        with self._transport.request("PUT", self._file(path), as_body(data)) as response:
            self._transport.read_json(response)

    def _read_blocks(self, path: PathName) -> Iterator[bytes]:
        with self._transport.request("GET", self._file(path)) as response:
            if response.headers.get_content_type() == "application/json":
                raise SandboxError("invalid", f"{path} is a directory; use files()")
            yield from self._transport.read_blocks(response)

    def read(self, path: PathName) -> bytes:
        whole = io.BytesIO()
        whole.writelines(self._read_blocks(path))
        return whole.getvalue()

    def upload(self, source: PathName, path: PathName | None = None) -> None:
        """Streams a file of the host in. It keeps its name if `path` is left out or ends in /."""
        path = os.fspath(path or "./")
        with open(source, "rb") as file:
            self.write(path + Path(source).name if path.endswith("/") else path, file)

    def download(self, path: PathName, target: PathName) -> None:
        """Streams a file to a file or directory of the host. It appears whole or not at all."""
        if os.path.isdir(target):
            target = Path(target, Path(path).name)
        partial = Path(target).with_name(f".tuckbox-{secrets.token_hex(8)}")
        try:
            with partial.open("xb") as file:
                file.writelines(self._read_blocks(path))
            os.replace(partial, target)
        finally:
            partial.unlink(missing_ok=True)

    def files(self, path: PathName = "", *, recursive: bool = False) -> list[Entry]:
        """Lists a directory."""
        with self._transport.request("GET", self._file(path, recursive)) as response:
            if response.headers.get_content_type() != "application/json":
                raise SandboxError("invalid", f"{path} is not a directory; use read()")
            listing = self._transport.read_json(response)
        if listing["truncated"]:
            raise SandboxError("refused", "there are over 10,000 entries; list less, or use exec()")
        return [Entry(one["path"], one["type"], one["size"]) for one in listing["entries"]]

    def remove(self, path: PathName, *, recursive: bool = False) -> None:
        self._transport.call("DELETE", self._file(path, recursive))
