"""terminal.py STEP... -- COMMAND...: runs a command on a terminal of 30 by 100, as a user would.

The steps are await:TEXT, type:TEXT, size:ROWS,COLUMNS and insist:TEXT, which waits and meanwhile
repeats SIGWINCH. It prints what the terminal showed and exits as the command did, or fails if the
terminal was left in another mode.
"""

import contextlib
import os
import select
import signal
import sys
import termios

split = sys.argv.index("--")
steps, command = sys.argv[1:split], sys.argv[split + 1 :]
master, slave = os.openpty()
termios.tcsetwinsize(master, (30, 100))
mode = termios.tcgetattr(master)
child = os.fork()
if child == 0:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.login_tty(slave)
    os.execvp(command[0], command)
os.close(slave)
signal.signal(signal.SIGALRM, lambda *_: sys.exit(f"stuck after {shown!r}"))
signal.alarm(120)

shown = b""
for step in steps:
    verb, text = step.split(":", 1)
    if verb == "type":
        os.write(master, text.encode())
    elif verb == "size":
        termios.tcsetwinsize(master, [int(number) for number in text.split(",")])
    while verb in ("await", "insist") and text.encode() not in shown:
        while verb == "insist" and not select.select([master], [], [], 0.2)[0]:
            os.kill(child, signal.SIGWINCH)
        shown += os.read(master, 4096)
with contextlib.suppress(OSError):
    while more := os.read(master, 4096):
        shown += more

sys.stdout.buffer.write(shown)
assert termios.tcgetattr(master) == mode, "the terminal's mode was changed"
sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
