"""usage: tree.py [SEED]

Prints a description of all that a session keeps of the working directory. With a seed it then
changes the tree at random, and prints a line "--" and the new description.
"""

import errno
import hashlib
import os
import random
import stat
import sys

SIZES = [0, 1, 100, 4096, 5000, 65535, 65536, 65537, 300_000, 1 << 20, (1 << 20) + 1]
NAMES = [b"a", b"a.b", b"a b", b"-", b"...", b"\xff\xfe", b"new\nline", b"x" * 255, b"\\"]
NAMES += ["\u00e9".encode(), "e\u0301".encode(), b"A"]
SCRIPT = os.stat(__file__)  # lies in the working directory, and is not kept


def content(name):
    digest = hashlib.sha256()
    with open(name, "rb", buffering=0) as file:
        end = 0
        while True:
            try:
                start = file.seek(end, os.SEEK_DATA)
            except OSError as error:
                assert error.errno == errno.ENXIO
                return digest.hexdigest()[:16]
            end = file.seek(start, os.SEEK_HOLE)
            digest.update(b"%d:" % start + os.pread(file.fileno(), end - start, start))


def visit(action, depth=0):
    """Calls action(name, status, depth) for each entry, which is accessible meanwhile."""
    for name in sorted(os.listdir(b".")):
        status = os.lstat(name)
        if os.path.samestat(status, SCRIPT):
            continue
        mode = stat.S_IMODE(status.st_mode)
        needed = 0o700 if stat.S_ISDIR(status.st_mode) else 0o600
        locked = mode & needed != needed
        if locked:
            os.chmod(name, mode | needed)
        action(name, status, depth)
        if stat.S_ISDIR(status.st_mode):
            os.chdir(name)
            visit(action, depth + 1)
            os.chdir("..")
        if locked and os.path.lexists(name):
            os.chmod(name, mode)


def describe():
    inodes = {}

    def show(name, status, depth):
        fields = [depth, name, oct(status.st_mode), status.st_mtime_ns, status.st_uid]
        fields += [status.st_nlink, inodes.setdefault(status.st_ino, len(inodes))]
        if stat.S_ISREG(status.st_mode):
            fields += [status.st_size, status.st_blocks, content(name)]
        elif stat.S_ISLNK(status.st_mode):
            fields.append(os.readlink(name))
        print(*fields)

    print(os.stat(".").st_mtime_ns)
    visit(show)


def make_file(dice, name):
    with open(name, "wb") as file:
        if dice.random() < 0.85:
            file.write(dice.randbytes(dice.choice(SIZES[: dice.choice([5, 5, len(SIZES)])])))
            return
        span = dice.choice([60_000, 5 << 20, 1 << 34])
        for _ in range(dice.randrange(5)):
            file.seek(dice.randrange(span))
            file.write(dice.randbytes(dice.choice(SIZES[1:5])))
        file.truncate(span)


def populate(dice, originals, budget):
    for _ in range(budget):
        name = dice.choice(NAMES) if dice.random() < 0.4 else b"%x" % dice.getrandbits(16)
        if os.path.lexists(name):
            continue
        kind = dice.random()
        if kind < 0.15:
            os.mkdir(name)
            os.chdir(name)
            populate(dice, originals, budget // 2)
            os.chdir("..")
        elif kind < 0.25:
            os.symlink(dice.choice([b"/etc/passwd", b"../..", b"\xff", b"y" * 4000]), name)
        elif kind < 0.3:
            os.mkfifo(name)
        elif kind < 0.4 and originals:
            directory, original = dice.choice(originals)
            if os.fstat(directory).st_mode & 0o100:
                os.link(original, name, src_dir_fd=directory, follow_symlinks=False)
            continue
        else:
            make_file(dice, name)
        if kind >= 0.15:
            originals.append((os.open(".", os.O_PATH), name))
        if not os.path.islink(name):
            os.chmod(name, dice.choice([0o755, 0o700, 0o644, 0o444, 0, 0o1777]))
        if dice.random() < 0.5:
            os.utime(name, ns=(0, dice.randrange(1 << 62)), follow_symlinks=False)


def change(dice):
    def edit(name, status, _depth):
        if not stat.S_ISREG(status.st_mode) or dice.random() > 0.2:
            return
        if dice.random() < 0.5:
            os.unlink(name)
        elif status.st_size:
            with open(name, "r+b") as file:
                file.seek(dice.randrange(status.st_size))
                file.write(dice.randbytes(1))
            os.utime(name, ns=(status.st_atime_ns, status.st_mtime_ns))

    visit(edit)
    populate(dice, [], 24)


describe()
if len(sys.argv) > 1:
    change(random.Random(sys.argv[1]))
    print("--")
    describe()
