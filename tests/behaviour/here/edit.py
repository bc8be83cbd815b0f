"""edit.py SEED COUNT: makes random edits in the working directory, then prints the whole tree."""

import contextlib
import os
import random
import shutil
import sys
from pathlib import Path

chance = random.Random(int(sys.argv[1]))
NAMES = ["a", "b", "c d", "é", "e\nf"]


def everything() -> list[Path]:
    return sorted(
        Path(parent, name) for parent, dirs, files in os.walk(".") for name in dirs + files
    )


def is_directory(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def edit() -> None:
    paths = everything()
    new = chance.choice([Path(), *filter(is_directory, paths)]) / chance.choice(NAMES)
    old = chance.choice(paths or [new])
    text = chance.choice(["", "same", str(chance.random())])
    verb = chance.choice("write write write mkdir mkdir append move move link chmod remove".split())
    if verb == "write" and not new.is_symlink():
        new.write_text(text)
    elif verb == "mkdir":
        new.mkdir()
    elif verb == "append" and not old.is_symlink():
        with old.open("a") as file:
            file.write(text)
    elif verb == "move":
        old.rename(new)
    elif verb == "link":
        new.symlink_to(chance.choice(NAMES))
    elif verb == "chmod" and not old.is_symlink():
        old.chmod(chance.choice([0o700, 0o755, 0o750]))
    elif verb == "remove":
        shutil.rmtree(old) if is_directory(old) else old.unlink()
        if text == "same":
            old.mkdir()


os.umask(0o022)
for _ in range(int(sys.argv[2])):
    with contextlib.suppress(OSError):
        edit()
for path in everything():
    content = os.readlink(path) if path.is_symlink() else path.is_file() and path.read_text()
    print(ascii(path), oct(path.lstat().st_mode), ascii(content))
