# A directory of an overlay's lower layer can be renamed, which overlayfs alone refuses.

load common

in_writable() {
	tuckbox exec python --writable --timeout "$(scaled 30)" -- python3 -c "$1"
}

# bats test_tags=kernel
@test "a directory of the image is renamed with all its content, modes and times" {
	run -0 in_writable '
import json, os
def survey(top):
    found = []
    for parent, dirs, files in sorted(os.walk(top)):
        for path in sorted([parent] + [parent + "/" + name for name in files]):
            seen = os.lstat(path)
            content = open(path, "rb").read() if os.path.isfile(path) else None
            found.append((path[len(top):], seen.st_mode, seen.st_mtime_ns, content))
    return found
import email
old = os.path.dirname(email.__file__)
os.chmod(old + "/mime", 0o555)
os.chmod(old + "/mime/text.py", 0o400)
before = survey(old)
os.rename(old + "/", "/moved")
assert len(before) > 20 and survey("/moved") == before
assert not os.path.exists(old)
assert not [name for name in os.listdir(os.path.dirname(old)) if "tuckbox-" in name]
print("moved")'
	assert_output moved
}

# bats test_tags=user-only
@test "the kernel still decides on the rename: by descriptor, as an exchange, and its errors" {
	run -0 in_writable '
import ctypes, errno, json, os
lib = os.path.dirname(os.path.dirname(json.__file__))
fd = os.open(lib, os.O_RDONLY)
def fails(*args):
    try:
        os.rename(*args, src_dir_fd=fd, dst_dir_fd=fd)
    except OSError as error:
        return errno.errorcode[error.errno]
print(fails("html", "http"), fails("http", "/tmp/http"), fails("xmlrpc", "rpc"))
assert ctypes.CDLL(None).renameat2(fd, b"html", fd, b"http", 2) == 0
print(os.path.exists(lib + "/html/client.py"), os.path.exists(lib + "/http/parser.py"))'
	assert_output $'ENOTEMPTY EXDEV None\nTrue True'
}

# bats test_tags=user-only
@test "a directory that does not fit on the disk stays whole" {
	run -0 tuckbox exec python --writable --disk 1 -- python3 -c '
import os
lib = os.path.dirname(os.__file__)
count = lambda: sum(len(files) + 1 for _, _, files in os.walk(lib))
before = count()
try:
    os.rename(lib, "/moved")
except OSError:
    print(count() == before)'
	assert_contains "$output" True
}
