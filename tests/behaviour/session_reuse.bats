# A large per-call session keeps its sandbox for a moment, and no call can tell.
# bats file_tags=user-only

load common
load session

# reuses LEAVE CHECK: runs both, and is true if they had the same monitor. CHECK must succeed.
reuses() {
	local before
	tuckbox run python "$1" --session big --lifecycle per-call || exit
	before=$(monitor_pid big 2>/dev/null) || before=none
	tuckbox run python "$2" --session big --lifecycle per-call || exit
	[[ $(monitor_pid big 2>/dev/null) == "$before" ]]
}

setup() {
	common_setup
	fresh_home
	in_session big 'head -c 5M /dev/urandom > data'
}

@test "the next call finds the files and nothing else, and the sandbox goes by itself" {
	wait_until reuses '
import os, subprocess
for place in "/tmp", "/dev/shm", os.environ["HOME"]:
    os.makedirs(place + "/left/deep", 0)
os.chmod("/tmp", 0)
open("kept", "w").write("yes")
subprocess.Popen(["sleep", "100"])' '
import glob, os
assert [os.listdir(place) for place in ("/tmp", "/dev/shm", os.environ["HOME"])] == [[], [], []]
assert os.stat("/tmp").st_mode & 0o7777 == 0o1777 and open("kept").read() == "yes"
assert not any("sleep" in open(name).read() for name in glob.glob("/proc/[0-9]*/comm"))
os.remove("kept")'
	wait_until are_live ""
	run -0 tuckbox exec bash --session big -- ls
	assert_output data
}

@test "what cannot be reset gives the next call a new sandbox" {
	local code
	for code in 'import socket; socket.socket(socket.AF_UNIX).bind("socket")' \
		'import ctypes; assert ctypes.CDLL(None).shmget(7, 4096, 0o3600) >= 0' '
import socket
server = socket.socket()
server.bind(("127.0.0.1", 8000))
server.listen()
client = socket.create_connection(("127.0.0.1", 8000))
server.accept()[0].close()'; do
		run -1 reuses "$code" "$code"
		assert_output ""
	done
}
