# The memory limit means the same under the watchdog and under a cgroup.

load common
load jail

assert_over() {
	run -137 probe --memory "$1" -- hog "${@:2}" "$(scaled 10)"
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
		bash -c "./hog heap 9 $(scaled 10); exit 0"
	assert_json '.status == "memory"'
}

# bats test_tags=kernel,user-only
@test "a short program's peak is measured although it came in huge pages" {
	run -0 probe -- hog huge-heap 40
	assert_json '.peakMemoryBytes / 1048576 | . >= 38 and . < 44'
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
	run -137 probe --memory 8 -- hog closed-sockets 160 "$(scaled 10)"
	assert_json '.status == "memory"'
}

# bats test_tags=user-only
@test "a program that grows after a long rest is caught before its next reading" {
	run -137 tuckbox exec bash --memory 200 --copy "$PROGRAMS/hog" --json -- \
		bash -c 'sleep 0.6; ./hog heap 260 0.4'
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

# bats test_tags=kernel,user-only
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
