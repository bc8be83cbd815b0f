# The memory limit means the same under the watchdog and under a cgroup.

load common
load jail

assert_over() {
	run -137 probe --memory "$1" -- hog "${@:2}" 300
	assert_json '.status == "memory" and .stdout == ""'
}

assert_within() {
	run -0 probe --memory "$1" -- hog "${@:2}" 0.4
	assert_json '.status == "ok" and .stdout == "survived\n"'
}

# bats test_tags=kernel,board
@test "a heap over the limit is memory, and one under it is measured" {
	assert_over 32 heap 60
	assert_json --arg by "$(enforcer watchdog)" \
		'.limits.memory == {value: 33554432, by: $by} and .peakMemoryBytes > 33554432'
	assert_within 32 heap 24
	assert_json '.peakMemoryBytes / 1048576 | . >= 23 and . < 28'
}

# bats test_tags=kernel,user-only
@test "a peak that was seen is memory although the program went on to succeed" {
	run -137 tuckbox exec bash --memory 4 --copy "$PROGRAMS/hog" --json -- \
		bash -c "./hog heap 9 300; exit 0"
	assert_json '.status == "memory"'
}

# bats test_tags=kernel,user-only
@test "a short program's peak is measured although it came in huge pages" {
	run -0 probe -- hog huge-heap 40
	assert_json '.peakMemoryBytes / 1048576 | . >= 38 and . < 44'
	run -0 probe -- hog huge-heap 12
	assert_json '.peakMemoryBytes / 1048576 | . >= 10 and . < 16'
}

# bats test_tags=kernel
@test "files count against the disk, not the memory" {
	run -0 tuckbox exec bash --memory 64 --disk 100 --timeout 300 -- \
		bash -c 'head -c 80M /dev/zero >file && sleep 0.3'
	assert_within 16 mapped-file 40
	assert_over 64 heap 110
}

# bats test_tags=kernel,extra
@test "processes count together, and a page that they share counts once" {
	assert_over 32 split 60
	assert_within 32 forked 24
	assert_within 32 vforked 24
}

# bats test_tags=kernel,extra
@test "shared memory counts, also when no process has it mapped or open" {
	local way
	for way in memfd segments shared; do
		assert_over 16 "$way" 64
		assert_within 16 "$way" 8
	done
}

# bats test_tags=kernel,extra
@test "pipes, sockets, and queues of messages and events count" {
	local way
	for way in pipes sockets queues events; do
		assert_over 8 "$way" 24
		assert_within 8 "$way" 2
	done
	run -137 probe --memory 8 -- hog closed-sockets 160 300
	assert_json '.status == "memory"'
}

# bats test_tags=user-only
@test "a program that grows after a long rest is caught before its next reading" {
	# That reading is due 2 s after the rest began.
	run -137 tuckbox exec bash --memory 200 --copy "$PROGRAMS/hog" --json -- \
		bash -c 'sleep 0.6; ./hog heap 260 1.2'
	assert_json '.status == "memory" and .stdout == ""'
}

# bats test_tags=user-only
@test "a process whose first thread has exited still counts" {
	assert_over 16 headless 48
}

# bats test_tags=user-only
@test "a removed file that is still open fills the disk" {
	run -1 tuckbox exec bash --disk 8 -- \
		bash -c 'exec 3>a && rm a && head -c 6M /dev/zero >&3 && head -c 6M /dev/zero >b'
	assert_contains "$output" 'No space left on device'
}

# bats test_tags=kernel,user-only,extra
@test "the user-wide cap ends the largest sandbox, and spares its neighbour" {
	fresh_home
	settings '[resources]' 'max_memory_mb = 64'
	mkfifo go
	background tuckbox exec bash --timeout 300 --copy "$PROGRAMS/hog" --json -- \
		bash -c './hog heap 20 300 & read -r' <>go >neighbour
	local neighbour=$!
	wait_until count_is 1 hog
	assert_over 60 heap 52
	echo >go
	wait "$neighbour"
	assert_within 60 heap 52
}

# bats test_tags=user-only
@test "the kernel's memory counts, wherever the descriptor is" {
	local way
	for way in mappings epoll epoll-in-flight pipes-in-flight thread-pipes unaccepted; do
		assert_over 8 "$way" 16
	done
	assert_over 8 large-closed-sockets 24
	assert_within 16 mappings+epoll+epoll-in-flight+pipes-in-flight 2+2+2+2
}

# bats test_tags=user-only
@test "pages count that no process has in its tables, or that a write has copied" {
	local way
	for way in left-shared trimmed-shared mapped-memfd copied; do
		assert_over 16 "$way" 40
	done
	assert_within 16 left-shared+trimmed-shared+mapped-memfd 3+3+4
}

# bats test_tags=board,user-only,extra
@test "what was never touched, or was given back, does not count" {
	assert_within 16 sparse-shared+threads+churn+closed-memfds 128+2+64+64
	assert_json '.peakMemoryBytes < 8 * 1048576'
}

# bats test_tags=user-only
@test "a mapped file is not memory, however much was allocated and freed before" {
	truncate -s 200M big
	chmod 644 big
	run -0 tuckbox run python --memory 64 --bind "$PWD/big:/big" --json 'import mmap
for _ in range(8): b"x" * (30 << 20)
print(sum(mmap.mmap((f := open("/big")).fileno(), 0, prot=mmap.PROT_READ)[::4096]))'
	assert_json '.status == "ok" and .peakMemoryBytes < 48 * 1048576'
}

# bats test_tags=user-only
@test "idle processes that make a reading slow do not hide a program's growth" {
	assert_over 64 heap+sleepers+heap 30+60+600
}

# bats test_tags=user-only
@test "sockets that an exit is closing do not count as closed with unread data" {
	run -0 tuckbox exec bash --memory 40 --json --timeout 250 --copy "$PROGRAMS/hog" -- \
		bash -c 'for _ in {1..100}; do ./hog sockets 20 0 || exit; done >/dev/null'
	assert_json '.status == "ok"'
}

# bats test_tags=kernel,user-only
@test "random mixes of memory get the verdict that their size calls for" {
	export PROGRAMS TIME_SCALE
	run -0 "$BATS_TEST_DIRNAME/limits/differential" 1 "$((TIME_SCALE > 1 ? 2 : 10))"
}

# bats test_tags=root-only
@test "memory is read for a user in hundreds of groups" {
	install -d -m 700 -o 60701 "$PROJECT/tmp/groups"
	many() {
		TUCKBOX_HOME=$PROJECT/tmp/groups setpriv --reuid 60701 --regid 60701 \
			--groups "$(seq -s, 100000 100699)" tuckbox "$@"
	}
	many image import "$IMAGES/bash.sqsh" bash
	run many exec bash --memory 16 --json --copy "$PROGRAMS/hog" -- ./hog heap 60 300
	many stop
	assert_json '.status == "memory" and .stdout == ""'
}
