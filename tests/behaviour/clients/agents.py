"""A data agent and a coding agent, through the Python package."""

import collections
import contextlib
import ctypes
import os
import select
import signal
import unittest
from pathlib import Path
from urllib.request import urlopen

import tuckbox

STAND_INS = Path(__file__).with_name("stand-ins")
REAL = ["apt:python3-pandas", "apt:python3-matplotlib"] * ("TUCKBOX_TEST_PANDAS" in os.environ)
PR_SET_CHILD_SUBREAPER = 36
SALES = "region,total\n" + "north,2\n" * 1000


def helpers(parent="self"):
    """The ids of tuckbox's processes below this one, by name."""
    found = collections.defaultdict(list)
    for file in Path(f"/proc/{parent}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            for pid in file.read_text().split():
                name, _, rest = (
                    Path(f"/proc/{pid}/stat").read_text().split("(", 1)[1].rpartition(") ")
                )
                if name.startswith("tuckbox") and not rest.startswith("Z"):
                    found[name].append(int(pid))
                for below, pids in helpers(pid).items():
                    found[below] += pids
    return found


class Agents(unittest.TestCase):
    def test_data_agent(self):
        box = self.enterContext(tuckbox.Sandbox(packages=REAL))
        for file in [] if REAL else STAND_INS.rglob("*.py"):
            box.upload(file, str(file.relative_to(STAND_INS)))
        box.write("sales.csv", SALES)
        self.assertTrue(box.eval("import pandas; df = pandas.read_csv('sales.csv')").ok)
        self.assertEqual(box.eval("len(df)").text, "1000")
        self.assertIn("<table", box.eval("df.head()").results[-1]["text/html"])
        plot = box.eval("import matplotlib.pyplot as plt; plt.plot(df['total']); plt.show()")
        self.assertEqual([image[:4] for image in plot.images], [b"\x89PNG"])
        wrong = box.eval("df['price']")
        self.assertEqual((wrong.exit_code, wrong.exception.name), (1, "KeyError"))
        self.assertEqual(box.eval("while True: pass", timeout=0.2).status, "timeout")
        self.assertEqual(
            box.eval("df.to_csv('out.csv', index=False); int(df['total'].sum())").text, "2000"
        )
        self.assertEqual(box.read("out.csv").decode(), SALES)

    def test_coding_agent(self):
        box = self.enterContext(tuckbox.Sandbox())
        box.write("test_it.py", "import greet; greet.main()")
        self.assertIn("No module named 'greet'", box.exec("python3 test_it.py").stderr)
        box.install("greet")
        self.assertEqual(box.exec(["python3", "test_it.py"]).stdout, "greet 2.0 on base\n")
        server = box.start(["python3", "-u", "-m", "http.server", "8000"])
        while "Serving" not in (log := server.wait(0.05)).stdout:
            self.assertTrue(log.running, log)
        self.assertEqual(box.url(8000), box.url(8000))
        with urlopen(f"{box.url(8000)}/test_it.py") as page:
            self.assertIn(b"greet", page.read())
        server.kill()
        self.assertEqual(server.wait().signal, signal.SIGTERM)
        self.assertIn("GET /test_it.py", server.logs(log.offset).stderr)

    def test_killing_any_helper_in_mid_turn_loses_no_returned_file(self):
        box = self.enterContext(tuckbox.Sandbox())
        box.eval("1")
        box.url(8000)
        names = sorted(helpers())
        print("helpers:", *names)
        self.assertGreaterEqual(len(names), 4, names)
        for count, name in enumerate(names, 1):
            with self.subTest(name):
                self.kill_in_mid_turn(box, name)
                files = [one.path for one in box.files() if one.size == 1]
                self.assertEqual(len(files), 2 * count, files)
                self.assertEqual(box.eval("1 + 1").text, "2")

    def kill_in_mid_turn(self, box, name):
        killed = []

        def kill(_):
            for pid in [] if killed else helpers().get(name, []):
                with contextlib.suppress(ProcessLookupError):
                    killed.append(os.pidfd_open(pid))
                    signal.pidfd_send_signal(killed[-1], signal.SIGKILL)

        box.write(f"put {name}", "1")
        self.assertTrue(box.eval(f"with open('made {name}', 'w') as f: f.write('1')").ok)
        box.url(8000)
        with contextlib.suppress(tuckbox.SandboxError):
            box.eval("import time; print(flush=True); time.sleep(0.3)", on_stdout=kill)
        self.assertTrue(killed)
        for pidfd in killed:  # a server that is still dying would take the next call with it
            select.select([pidfd], [], [])
            os.close(pidfd)


ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # so that the daemons stay below
unittest.main()
