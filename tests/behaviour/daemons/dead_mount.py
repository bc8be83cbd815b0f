"""usage: dead_mount.py DIR - mounts a FUSE file system that never answers, until it is ended."""

import ctypes
import os
import signal
import sys


def main() -> None:
    fd = os.open("/dev/fuse", os.O_RDWR)
    options = f"fd={fd},rootmode=40000,user_id=0,group_id=0,allow_other"
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.mount(b"dead", os.fsencode(sys.argv[1]), b"fuse", 0, options.encode()) != 0:
        sys.exit(os.strerror(ctypes.get_errno()))
    print("mounted", flush=True)
    signal.pause()


if __name__ == "__main__":
    main()
