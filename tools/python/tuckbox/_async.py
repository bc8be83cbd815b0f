"""The same calls for asyncio. Each waits in a thread of its own, so none holds up another.

Cancelling a task ends its connection, which interrupts the code. Callbacks run in the event loop,
and may be coroutine functions.
"""

import asyncio
import concurrent.futures
import contextlib
import functools
import inspect
import socket
import threading
from collections.abc import Callable, Coroutine, Generator
from typing import Any, Concatenate, ParamSpec, TypeVar

from ._results import Notice, SandboxError
from ._sandbox import Process, Sandbox, batch, run
from ._transport import Caller, OnOutput, caller

P = ParamSpec("P")
T = TypeVar("T")


class TaskCaller(Caller):
    shares_connections = False  # a late cancellation would end another's call

    def __init__(self) -> None:
        self.loop = asyncio.get_running_loop()
        self.connection: socket.socket | None = None
        self.cancelled = False

    def watch(self, connection: socket.socket) -> None:
        """One that is made after the cancellation is for cleaning up, unless it is the first."""
        first, self.connection = self.connection is None, connection
        if first and self.cancelled:
            self.cancel()

    def cancel(self) -> None:
        self.cancelled = True
        if self.connection:
            with contextlib.suppress(OSError):
                self.connection.shutdown(socket.SHUT_RDWR)

    def deliver(self, callback: OnOutput, text: str) -> None:
        async def call() -> None:
            if not self.cancelled and inspect.isawaitable(outcome := callback(text)):
                await outcome

        asyncio.run_coroutine_threadsafe(call(), self.loop).result()


async def in_thread(function: Callable[[], T]) -> T:
    task = TaskCaller()
    outcome: concurrent.futures.Future[T] = concurrent.futures.Future()

    def work() -> None:
        caller.set(task)
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result(function())
            except BaseException as error:
                outcome.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    try:
        return await asyncio.wrap_future(outcome)
    except asyncio.CancelledError:
        task.cancel()
        raise


def as_function(function: Callable[P, T]) -> Callable[P, Coroutine[Any, Any, T]]:
    @functools.wraps(function)
    async def call(*args: P.args, **kwargs: P.kwargs) -> T:
        return await in_thread(lambda: function(*args, **kwargs))

    return call


def as_method(
    method: Callable[Concatenate[Any, P], T],
) -> Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]:
    """For a class whose `blocking` is an instance of the method's own."""

    @functools.wraps(method)
    async def call(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await in_thread(lambda: method(self.blocking, *args, **kwargs))

    return call


run_async = as_function(run)
batch_async = as_function(batch)


class AsyncProcess:
    def __init__(self, process: Process) -> None:
        self.blocking = process
        self.id, self.command, self.notices = process.id, process.command, process.notices

    logs = as_method(Process.logs)
    follow = as_method(Process.follow)
    wait = as_method(Process.wait)
    kill = as_method(Process.kill)
    send = as_method(Process.send)
    resize = as_method(Process.resize)


def as_starter(
    method: Callable[Concatenate[Any, P], Process],
) -> Callable[Concatenate[Any, P], Coroutine[Any, Any, AsyncProcess]]:
    @functools.wraps(method)
    async def call(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> AsyncProcess:
        return AsyncProcess(await as_method(method)(self, *args, **kwargs))

    return call


class AsyncSandbox:
    """Takes the arguments of Sandbox, and is opened by `async with` or `await`."""

    def __init__(self, name: str | None = None, **options: Any) -> None:
        self._open = functools.partial(Sandbox, name, **options)
        self._opened: Sandbox | None = None

    async def __aenter__(self) -> "AsyncSandbox":
        self._opened = self._opened or await in_thread(self._open)
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    def __await__(self) -> Generator[Any, None, "AsyncSandbox"]:
        return self.__aenter__().__await__()

    @property
    def blocking(self) -> Sandbox:
        if not self._opened:
            raise SandboxError("invalid", "open an AsyncSandbox with `async with` or `await`")
        return self._opened

    @property
    def name(self) -> str:
        return self.blocking.name

    @property
    def headers(self) -> dict[str, str]:
        return self.blocking.headers

    @property
    def notices(self) -> list[Notice]:
        return self.blocking.notices

    async def processes(self) -> list[AsyncProcess]:
        return [AsyncProcess(one) for one in await in_thread(self.blocking.processes)]

    close = as_method(Sandbox.close)
    install = as_method(Sandbox.install)
    eval = as_method(Sandbox.eval)
    exec = as_method(Sandbox.exec)
    start = as_starter(Sandbox.start)
    url = as_method(Sandbox.url)
    write = as_method(Sandbox.write)
    read = as_method(Sandbox.read)
    upload = as_method(Sandbox.upload)
    download = as_method(Sandbox.download)
    files = as_method(Sandbox.files)
    remove = as_method(Sandbox.remove)
