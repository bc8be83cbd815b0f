"""The Python package's calls."""

import asyncio
import io
import json
import os
import subprocess
import sys
import time
import unittest
from pathlib import Path
from urllib.request import Request, urlopen

import tuckbox

SERVE = "import http.server as h; s = h.HTTPServer(('', 8000), h.SimpleHTTPRequestHandler)"


def sessions():
    listing = subprocess.check_output(["tuckbox", "session", "ls", "--json"])
    return [one["name"] for one in json.loads(listing)]


class Calls(unittest.TestCase):
    def refused(self, message):
        return self.assertRaisesRegex(tuckbox.SandboxError, message)

    def test_run_and_batch(self):
        got = tuckbox.run(
            "bash",
            'cat - f; echo "$1$A" >&2; exit 3',
            stdin=b"\xff",
            args=["a"],
            files={"f": "é"},
            env={"A": "b"},
            cpu_time=5,
        )
        self.assertEqual(
            (got.stdout_bytes, got.stderr, got.exit_code), (b"\xff\xc3\xa9", "ab\n", 3)
        )
        full = tuckbox.run("bash", "head -c 2M /dev/zero >f; :", disk=1)
        self.assertRegex(full.notices[0].message, "raise the argument disk above 1M")
        cases = [{"stdin": "1", "expect": "1"}, {"stdin": "2", "expect": "1"}, {}]
        self.assertEqual(
            [c.passed for c in tuckbox.batch("bash", "cat", cases)], [True, False, None]
        )
        with self.refused("timeout"):
            tuckbox.run("bash", ":", timout=1)
        self.assertIn(
            "http",
            tuckbox.run("bash", "echo $https_proxy", net="allow:a.invalid", profile="build").stdout,
        )

    def test_output_comes_while_the_code_runs(self):
        with tuckbox.Sandbox() as box:
            gate, seen = box.start("read -r; touch go"), []

            def on_stdout(text):
                seen.append(text)
                if len(seen) == 1:
                    gate.send("\n")

            code = "import os\nprint('a', flush=True)\nwhile not os.path.exists('go'): pass\n7"
            got = box.eval(code, on_stdout=on_stdout)
            self.assertEqual(("".join(seen), got.stdout, got.text), ("a\n", "a\n", "7"))
            self.assertEqual([p.id for p in box.processes()], [gate.id])
            self.assertEqual(box.eval("os", context="other").exception.name, "NameError")
            self.assertEqual(box.eval("os", reset=True).exception.name, "NameError")
        with self.refused("closed"):
            box.eval("1")
        self.assertNotIn(box.name, sessions())

    def test_files(self):
        data = os.urandom(3 << 20)
        Path("in").write_bytes(data)
        with tuckbox.Sandbox("a/b c", disk="8M") as box:
            box.upload("in", "d/a?%#é")
            box.download("/workspace/d/a?%#é", "out")
            self.assertEqual(Path("out").read_bytes(), data)
            self.assertEqual(box.files("d"), [tuckbox.Entry("d/a?%#é", "file", len(data))])
            with self.refused("does not fit"):
                box.write("large", data * 4)
            with self.refused("is a directory"):
                box.read("d")
            with self.refused("no such file"):
                box.download("missing", "out")
            self.assertEqual(sorted(os.listdir()), ["in", "out"])
            box.write(Path("d/text"), io.StringIO("é€"))
            box.download("d/text", ".")
            box.upload("text", "d/e/")
            self.assertEqual(box.read("d/e/text").decode(), "é€")
            os.remove("text")
            box.remove("d", recursive=True)
            box.write("kept", "")
        with tuckbox.Sandbox("a/b c") as box:
            self.assertEqual([one.path for one in box.files()], ["kept"])

    def test_the_first_language_does_not_bind_the_later_ones(self):
        with tuckbox.Sandbox(language="rb") as box:
            self.assertTrue(box.exec(["ruby", "-v"]).ok)
            self.assertEqual(box.eval("1", language="python").text, "1")

    def test_a_program_that_is_killed_leaves_no_sandbox(self):
        code = (
            "import os, tuckbox; print(tuckbox.Sandbox().name, flush=True); os.kill(os.getpid(), 9)"
        )
        name = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
        self.assertRegex(name, "^tuckbox-")
        deadline = time.monotonic() + 30
        while name.strip() in sessions():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.05)

    def test_calls_in_turn_share_a_connection_and_a_fork_has_none_of_it(self):
        def sockets():
            links = (os.path.realpath(fd) for fd in Path("/proc/self/fd").iterdir())
            return {link.rpartition("/")[2] for link in links if "socket:" in link}

        with tuckbox.Sandbox() as box:
            kept = sockets()
            box.eval("x = 1")
            self.assertEqual(sockets(), kept)
            if (child := os.fork()) == 0:
                os._exit(0 if sockets() < kept and box.eval("x").text == "1" else 1)
            self.assertEqual(os.waitpid(child, 0)[1], 0)
            self.assertEqual(box.eval("x + 1").text, "2")

    def test_a_server_with_a_token(self):
        config = Path(os.environ["TUCKBOX_HOME"], "config.ini")
        before = config.read_text() if config.exists() else ""
        config.write_text(f"{before}\n[token a]\ntoken_env = SECRET\ntenant = a\n")
        self.addCleanup(config.write_text, before)
        argv = ["tuckbox", "serve", "--json", "--listen", "127.0.0.1:0"]
        server = subprocess.Popen(argv, stdout=subprocess.PIPE, env=os.environ | {"SECRET": "s"})
        self.enterContext(server)
        self.addCleanup(server.terminate)
        url = json.loads(server.stdout.readline())["url"]
        with self.refused("token"):
            tuckbox.Sandbox(url=url, token="wrong")
        with self.refused("not among those"):
            tuckbox.run("bash", ":", profile="build", url=url, token="s")
        with tuckbox.Sandbox(url=url, token="s") as box:
            box.write("page", "hello")
            box.eval(f"{SERVE}; import threading; threading.Thread(target=s.serve_forever).start()")
            with urlopen(Request(f"{box.url(8000)}/page", headers=box.headers)) as page:
                self.assertEqual(page.read(), b"hello")
            self.assertEqual(box.exec(["cat", "page"]).stdout, "hello")
        self.assertNotIn(f"a/{box.name}", sessions())


class AsyncCalls(unittest.IsolatedAsyncioTestCase):
    async def test_cancelling_a_task_interrupts_the_code_and_keeps_variables(self):
        async with tuckbox.AsyncSandbox() as box:
            began = asyncio.Event()

            async def on_stdout(_):
                began.set()

            code = "import time; x = 1; print(flush=True); time.sleep(600)"
            turn = asyncio.create_task(box.eval(code, on_stdout=on_stdout, timeout=200))
            await began.wait()
            self.assertEqual((await tuckbox.run_async("bash", "echo 1")).stdout, "1\n")
            turn.cancel()
            self.assertEqual((await asyncio.wait_for(box.eval("x"), 30)).text, "1")
            process, lines = await box.start(["cat"]), []
            self.assertTrue((await process.wait(0.01)).running)
            await process.send("a", eof=True)
            self.assertEqual(((await process.follow(lines.append)).exit_code, lines), (0, ["a"]))


unittest.main()
