"""The interpreter of `tuckbox eval python`. tuckbox-language(5) has the protocol.

Each module that is imported at the top delays the first result.
"""

import _ast
import _signal  # type: ignore[import]
import builtins
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

BACKEND = "tuckbox_inline"
TOP_LEVEL_AWAIT = _ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
IS_COROUTINE = 0x80
FUTURE_ANNOTATIONS = 0x1000000
METHODS = {
    "text/html": "_repr_html_",
    "text/markdown": "_repr_markdown_",
    "text/latex": "_repr_latex_",
    "image/svg+xml": "_repr_svg_",
    "image/png": "_repr_png_",
    "image/jpeg": "_repr_jpeg_",
    "application/pdf": "_repr_pdf_",
    "application/json": "_repr_json_",
    "application/javascript": "_repr_javascript_",
}
KIND_LETTERS = set("abcdefghijklmnopqrstuvwxyz0123456789/+-._")

requests = open(os.dup(0), "rb")
replies = open(sys.argv[1], "wb")
# Code may redirect these, and tuckbox takes their end for the interpreter's.
output_fds = os.dup(1), os.dup(2)
library_path = [path for path in sys.path[1:] if path != os.getcwd()]
own_pid = os.getpid()
main = type(sys)("__main__")
sources: "dict[str, str]" = {}
shown_figures: "list[object]" = []
frames: "list[bytes]" = []
interruptible = False
event_loop = None
compile_flags = TOP_LEVEL_AWAIT


def frame(kind: str, data: "str | bytes") -> bytes:
    if isinstance(data, str):
        data = data.encode(errors="backslashreplace")
    return b"%s %d\n%s" % (kind.encode(), len(data), data)


def flush() -> None:
    """Only between the steps of a turn, where no interrupt can cut a frame in two."""
    count = len(frames)
    replies.write(b"".join(frames[:count]))
    replies.flush()
    del frames[:count]


def interrupt(*_: object) -> None:
    if interruptible:
        raise KeyboardInterrupt


def system(command: str, original: "Any" = os.system) -> int:
    """The C library ignores SIGINT while the command runs, so only the command hears of it."""
    status: int = original(command)
    if status == _signal.SIGINT:
        _signal.raise_signal(status)
    return status


def encode(media_type: str, data: object) -> "str | bytes":
    if isinstance(data, (bytes, bytearray)):
        return bytes(data)
    if not isinstance(data, str):
        import json

        return json.dumps(data, default=str)
    if media_type in ("image/png", "image/jpeg", "image/gif", "application/pdf"):
        import binascii

        return binascii.a2b_base64(data)
    return data


def call_method(value: object, name: str, **options: object) -> object:
    """Looks in the class, since a mock or a proxy claims to have every attribute."""
    if not callable(getattr(type(value), name, None)):
        return None
    try:
        data = getattr(value, name)(**options)
    except NotImplementedError:
        return None
    except Exception as error:
        print(f"{type(value).__name__}.{name} failed: {error!r}", file=sys.stderr)
        return None
    return data[0] if isinstance(data, tuple) and len(data) == 2 else data


def is_figure(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("matplotlib.figure"), "Figure", ()))


def render(figure: "Any") -> bytes:
    import io

    png = io.BytesIO()
    figure.savefig(png, format="png", bbox_inches="tight")
    shown_figures.append(figure)
    return png.getvalue()


def describe(value: object) -> bytes:
    forms: dict[str, object] = {"text/plain": repr(value)}
    for media_type, name in METHODS.items():
        forms[media_type] = call_method(value, name)
    bundle = call_method(value, "_repr_mimebundle_", include=None, exclude=None)
    forms.update(bundle if isinstance(bundle, dict) else {})
    if is_figure(value):
        forms["image/png"] = render(value)
    return frame("result", "") + b"".join(
        frame(kind, encode(kind, data))
        for kind, data in forms.items()
        if data is not None and "/" in kind and len(kind) <= 72 and KIND_LETTERS >= set(kind)
    )


def display(*values: object) -> None:
    """Adds each value to the results of this call."""
    frames.extend([describe(value) for value in values])


def show_figures(*_: object, **__: object) -> None:
    pyplot: Any = sys.modules.get("matplotlib.pyplot")
    if not hasattr(pyplot, "get_fignums") or not pyplot.get_fignums():
        return
    try:
        for figure in map(pyplot.figure, pyplot.get_fignums()):
            if figure not in shown_figures:
                display(figure)
    finally:
        pyplot.close("all")


def backend_attribute(name: str) -> object:
    """The backend is Agg with a show() of its own, and imports nothing until it is used."""
    if name != "FigureCanvas":
        raise AttributeError(name)
    from matplotlib.backend_bases import FigureManagerBase  # type: ignore[import]
    from matplotlib.backends.backend_agg import FigureCanvasAgg  # type: ignore[import]

    class Manager(FigureManagerBase):  # type: ignore[misc]
        def show(self) -> None:
            display(self.canvas.figure)

    class Canvas(FigureCanvasAgg):  # type: ignore[misc]
        manager_class = Manager

    vars(sys.modules[BACKEND]).update(FigureCanvas=Canvas)
    return Canvas


class BackendChooser:
    """Chooses the backend as pyplot is imported. Child processes would inherit a variable."""

    @staticmethod
    def find_spec(name: str, *_: object) -> None:
        if name == "matplotlib.pyplot" and "MPLBACKEND" not in os.environ:
            backend = sys.modules[BACKEND] = type(sys)(BACKEND)
            vars(backend).update(__getattr__=backend_attribute, show=show_figures)
            getattr(sys.modules["matplotlib"], "rcParams", {})["backend"] = f"module://{BACKEND}"


async def await_steps(steps: "list[Any]") -> object:
    for code in steps:
        value = eval(code, main.__dict__)
        if code.co_flags & IS_COROUTINE:
            value = await value
    return value


def run(steps: "list[Any]") -> object:
    """If any step awaits, all run in the event loop, where they can create tasks."""
    global event_loop
    if not any(code.co_flags & IS_COROUTINE for code in steps):
        for code in steps:
            value = eval(code, main.__dict__)
        return value
    import asyncio

    event_loop = event_loop or asyncio.new_event_loop()
    task = event_loop.create_task(await_steps(steps))
    try:
        return event_loop.run_until_complete(task)
    finally:
        task.cancel()


def share_sources() -> None:
    """Lets tracebacks and inspect.getsource find the code."""
    linecache = sys.modules.get("linecache")
    while linecache and sources:
        name, source = sources.popitem()
        linecache.cache[name] = (len(source), None, source.splitlines(True), name)


def compile_steps(source: str, name: str) -> "list[Any]":
    """The statements, and then the last expression unless a semicolon follows it."""
    global compile_flags
    tree = compile(source, name, "exec", _ast.PyCF_ONLY_AST | compile_flags, dont_inherit=True)
    last = tree.body[-1] if tree.body else None
    steps = []
    if isinstance(last, _ast.Expr):
        line = source.encode().splitlines()[(last.end_lineno or 1) - 1]
        if not line[last.end_col_offset :].lstrip().startswith(b";"):
            tree.body.pop()
            value = _ast.Expression(last.value)
            steps.append(compile(value, name, "eval", compile_flags, dont_inherit=True))
    steps.insert(0, compile(tree, name, "exec", compile_flags, dont_inherit=True))
    compile_flags |= steps[0].co_flags & FUTURE_ANNOTATIONS
    return steps


def evaluate(source: str, name: str) -> None:
    sources[name] = source
    share_sources()
    # A module that an earlier call wrote may be younger than the listing of its directory.
    sys.path_importer_cache.clear()
    try:
        value = run(compile_steps(source, name))
        if value is not None:
            vars(builtins).update(_=value)
            described = describe(value)
        else:
            described = b""
    finally:
        show_figures()
        shown_figures.clear()
    frames.append(described)


def format_traceback(error: BaseException) -> str:
    """A file such as token.py in the working directory would hide a module that this needs."""
    path, sys.path = sys.path, library_path
    try:
        import linecache  # noqa: F401 (for share_sources)
        import traceback

        share_sources()
        summary = traceback.TracebackException.from_exception(error)
        summary.stack[:] = [entry for entry in summary.stack if entry.filename != __file__]
        return "".join(summary.format())
    except Exception:
        return ""
    finally:
        sys.path = path


def report(error: BaseException) -> None:
    try:
        message = str(error)
    except Exception:
        message = ""
    name = type(error).__name__
    frames.append(frame("name", name) + frame("message", message))
    frames.append(frame("traceback", format_traceback(error) or f"{name}: {message}\n"))


def take_turn(token: str, source: str, name: str) -> int:
    global interruptible
    _signal.signal(_signal.SIGINT, interrupt)
    try:
        try:
            interruptible = True
            os.write(replies.fileno(), frame("begin", token))
            evaluate(source, name)
        finally:
            interruptible = False
    except BaseException as error:
        if isinstance(error, SystemExit) and error.code in (None, 0):
            return 0
        report(error)
        return 1
    return 0


def flush_output() -> None:
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except Exception:
            pass


def serve() -> None:
    with open(os.devnull) as empty:
        os.dup2(empty.fileno(), 0)
    sys.argv[:] = [""]
    sys.path[0] = ""
    sys.meta_path.insert(0, BackendChooser)
    sys.modules["tuckbox_eval"], sys.modules["__main__"] = sys.modules["__main__"], main
    vars(os).update(system=system)
    vars(builtins).update(display=display, exit=sys.exit, quit=sys.exit)
    for number, head in enumerate(requests, 1):
        token, size = head.decode().split()
        source = requests.read(int(size)).decode(errors="surrogateescape")
        exit_code = take_turn(token, source, f"<cell {number}>")
        flush_output()
        if os.getpid() != own_pid:
            os._exit(exit_code)
        frames.append(frame("done", str(exit_code)))
        flush()


serve()
