# The machine that a program sees has the size of its limits, and what ordinary programs expect.

load common

# bats test_tags=kernel
@test "/proc, /sys and the system calls agree on the limits" {
	run -0 tuckbox run bash --cpus 1 --memory 96M 'nproc; getconf _NPROCESSORS_ONLN
		lscpu -p=CPU | grep -vc "^#"; grep -c ^processor /proc/cpuinfo; grep -c "^cpu[0-9]" /proc/stat
		echo $(($(getconf _PHYS_PAGES) * $(getconf PAGESIZE) >> 20)) $(($(</sys/fs/cgroup/memory.max) >> 20))
		free -m | awk "/^Mem/ { print \$2 }"; cat /sys/class/net/lo/mtu /sys/fs/cgroup/pids.max
		chmod u+w /proc/meminfo 2>/dev/null || echo read-only'
	assert_equal "$(xargs <<<"$output")" '1 1 1 1 1 96 96 96 65536 512 read-only'
}

# bats test_tags=user-only
@test "a container has the size of its limits" {
	run -0 tuckbox docker run --rm --pull never --network none --cpus 1 -m 96m bash \
		sh -c 'nproc; awk "/^MemTotal/ { print \$2 / 1024 }" /proc/meminfo'
	assert_output $'1\n96'
}

# bats test_tags=kernel
@test "what the program takes is no longer available" {
	run -0 tuckbox run bash 'printf -v held "%*s" 20000000 ""
		until (($(awk "/^MemAvailable/ { print \$2 }" /proc/meminfo) < 240 * 1024)); do sleep 0.1; done' \
		--timeout "$(scaled 30)"
}

# bats test_tags=user-only
@test "runtimes count the cores and the memory that they may use" {
	set -- --cpus 1 --memory 512M
	run -0 tuckbox run node 'const os = require("os"), heap = require("v8").getHeapStatistics().heap_size_limit
		console.log(os.cpus().length, os.availableParallelism(), os.totalmem() >> 20, heap < 2 ** 29)' "$@"
	assert_output '1 1 512 true'
	run -0 tuckbox run ruby 'require "etc"; p Etc.nprocessors' "$@"
	assert_output 1
	run -0 tuckbox run python 'import os; print(os.cpu_count(), len(os.sched_getaffinity(0)))' "$@"
	assert_output '1 1'
	run -0 tuckbox run go 'package main; import "runtime"; func main() { println(runtime.GOMAXPROCS(0)) }' "$@"
	assert_output 1
}

# bats test_tags=user-only
@test "Node's own options hold" {
	run -0 tuckbox run node 'new (require("worker_threads").Worker)("for (const kept = []; ; ) kept.push({})",
		{ eval: true, resourceLimits: { maxOldGenerationSizeMb: 16 } }).on("error", (e) => console.log(e.code))'
	assert_output ERR_WORKER_OUT_OF_MEMORY
	run -0 tuckbox exec node -- node --no-warnings --experimental-permission -p '6 * 7'
	assert_output 42
}

# bats test_tags=kernel
@test "a memfd can be executed and sealed" {
	run -0 tuckbox run python 'import fcntl, os
fd = os.memfd_create("tool", os.MFD_ALLOW_SEALING)
os.write(fd, open("/bin/echo", "rb").read())
fcntl.fcntl(fd, fcntl.F_ADD_SEALS, fcntl.F_SEAL_WRITE)
try:
    os.pwrite(fd, b"x", 0)
except PermissionError:
    os.execve(fd, ["echo", "sealed"], {})' --timeout "$(scaled 30)"
	assert_output sealed
}

# bats test_tags=user-only
@test "/var/tmp is writable, and counts against the disk" {
	run -0 tuckbox run bash 'echo a >/var/tmp/a && ! head -c 2M /dev/zero 2>&1 >/var/tmp/b' --disk 1M
	assert_contains "$output" 'No space left'
}

# bats test_tags=user-only
@test "a missing module, command or image is told with its remedy" {
	run -1 tuckbox run python 'import absent'
	assert_equal "${lines[-1]}" 'tuckbox: to install a missing module, add --pkg NAME'
	run -127 tuckbox run bash absent
	assert_equal "${lines[-1]}" 'tuckbox: to install a missing command, add --pkg apt:PACKAGE'
	run -127 tuckbox exec bash -- absent
	assert_contains "$output" --pkg
	run -1 tuckbox run python 'import absent' --json
	refute_contains "$output" --pkg
	run -1 tuckbox run node 'require("./absent")'
	refute_contains "$output" --pkg
	run -1 tuckbox run ruby 'require_relative "absent"'
	refute_contains "$output" --pkg
	run -1 tuckbox run bash 'echo "user: not found" >&2; exit 1'
	refute_contains "$output" --pkg
	run -1 tuckbox run python 'open("absent")'
	refute_contains "$output" --pkg
	run -1 tuckbox run python 'import subprocess; subprocess.run(["absent"])'
	assert_contains "$output" '--pkg apt:PACKAGE'
	run -1 tuckbox run node 'require("child_process").execFileSync("absent")'
	assert_contains "$output" '--pkg apt:PACKAGE'
	run -127 tuckbox run bash 'timeout 9 absent'
	assert_contains "$output" '--pkg apt:PACKAGE'
	run -1 tuckbox run c '#include <absent.h>'
	assert_contains "$output" '--pkg apt:PACKAGE-dev'
	run -125 tuckbox exec js -- true
	assert_contains "$output" 'is called node'
}

@test "there is a machine id, a resolv.conf, a place for locks, and the memory in use" {
	run -0 tuckbox run bash 'grep -Ec "^[0-9a-f]{32}$" /etc/machine-id; cat /etc/resolv.conf
		flock /run/lock/mine echo locked
		printf -v held %30000000s
		until (($(</sys/fs/cgroup/memory.current) > 30000000)); do sleep 0.05; done'
	assert_output $'1\nnameserver 127.0.0.1\nlocked'
}
