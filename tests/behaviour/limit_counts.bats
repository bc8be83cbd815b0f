# Processes, files, io and the hourly rate; and that no hog harms its neighbour.

load common
load jail

# bats test_tags=kernel,board
@test "processes and threads end in EAGAIN at exactly the limit" {
	run -0 probe --pids 10 -- swarm processes 500
	assert_json --arg by "$(enforcer rlimit)" \
		'.stdout == "9 EAGAIN\n" and .limits.pids == {value: 10, by: $by}'
	run -0 probe --pids 10 -- swarm threads 500
	assert_json '.stdout == "9 EAGAIN\n"'
	run -0 tuckbox exec bash --pids 1 -- echo alone
	run -0 tuckbox exec bash --pids 1 --tty -- echo alone </dev/null
}

# bats test_tags=kernel,board,user-only,extra
@test "empty files end in ENOSPC" {
	run -0 probe --disk 2 -- swarm files 100000
	assert_json '.stdout | test("^1[0-9]{3} ENOSPC")'
	run -0 probe --disk 2 -- swarm files 1000
	assert_json '.stdout == "1000 ok\n"'
}

# bats test_tags=kernel
@test "a program can raise none of its limits, and lower none of init's" {
	# shellcheck disable=SC2016
	run -0 tuckbox exec bash --pids 20 -- bash -c '
		ulimit -n 2000 && echo files
		renice -n -1 -p $$ >/dev/null && echo nice
		echo max >/sys/fs/cgroup/memory.max && echo memory
		echo 1 >/proc/sys/kernel/msgmax && echo sysctl
		for thread in 1 2 3; do prlimit --pid $thread --nofile=1:1 && echo init; done
		prlimit --pid $$ --core=0:0 || echo own
		kill -KILL 1; kill -STOP -1
		cat /proc/self/cgroup | tail -n 1' 2>/dev/null
	assert_equal "$(grep -v ': ' <<<"$output")" '0::/'
}

# bats test_tags=kernel,board,extra
@test "the run takes every process with it, however fast they change their pids" {
	run -0 probe -- swarm hop "$(scaled 5000)"
	assert_json '.stdout == ""'
	count_is 0 swarm
}

# bats test_tags=kernel,user-only
@test "a neighbour finishes unharmed beside every kind of hog" {
	local pids=() pid
	mkfifo go
	background tuckbox exec bash --timeout 300 -- \
		bash -c 'head -n 1; for i in {1..20}; do touch "$RANDOM"; done; echo fine' <>go >neighbour
	local neighbour=$!
	probe --memory 32 -- hog heap 400 300 >memory &
	pids+=($!)
	probe --cpu-time 200ms -- swarm spin 300000 >cpu &
	pids+=($!)
	probe --pids 30 -- swarm processes 1000 >forks &
	pids+=($!)
	probe --disk 2 -- swarm files 100000 >files &
	pids+=($!)
	tuckbox exec bash --output 64k --json -- yes >flood || :
	echo >go
	for pid in "${pids[@]}"; do wait "$pid" || :; done
	wait "$neighbour"
	assert_contains "$(<neighbour)" fine
	run jq -s . memory cpu forks files flood
	assert_json 'map(.status) == ["memory", "cpu_time", "ok", "ok", "output"]'
	assert_json '(.[2].stdout | test("EAGAIN")) and (.[3].stdout | test("ENOSPC"))'
}

# bats test_tags=kernel,extra
@test "a program gets only a share of the user's inotify instances and watches" {
	run -0 probe -- swarm instances 64
	assert_json '.stdout == "32 EMFILE\n"'
	run -0 probe --memory 16 -- swarm watches 2000
	assert_json '.stdout == "1024 ENOSPC\n"'
}

# The kernel counts them by user, against the sender's own limit on open files.
@test "descriptors that a program leaves in flight stop no other run" {
	fresh_home
	printf '%s\n' '[profile]' 'inherit = default' '[syscalls]' 'deny = prlimit64(arg2 != 0)' >fixed.ini
	background tuckbox exec bash --copy "$PROGRAMS/swarm" --timeout 100 -- ./swarm flight 2 >said
	wait_until grep -q '2 ok' said
	run -0 tuckbox run bash 'ulimit -n; ulimit -Hn; ! ulimit -n 15 2>/dev/null' --open-files 16 --profile fixed.ini
	assert_output $'16\n16'
	run -0 prlimit --nofile=100: tuckbox run bash 'echo saved' --session s --lifecycle idle
	assert_output saved
}

# bats test_tags=kernel,user-only
@test "a program that keeps more than its share of descriptors in flight is ended" {
	run -137 probe --memory 2G -- swarm flight 4
	assert_json '.status == "memory" and (.notices[0].message | test("in flight"))'
}

# bats test_tags=user-only
@test "idle pipes are made small before they use up the user's quota" {
	local quota=$(($(</proc/sys/fs/pipe-user-pages-soft) / 16))
	((quota > 0 && quota <= 8192)) || skip 'this host has no quota within reach'
	run -0 probe --open-files "$((quota + 8))" -- swarm idle-pipes "$((quota / 2))"
	assert_json --argjson quota "$quota" '.stdout | tonumber < $quota * 0.45'
}

# bats test_tags=kernel,user-only
@test "a refused fork or thread, and a full disk, leave a notice" {
	local way
	for way in processes threads; do
		run -0 probe --pids 10 -- swarm "$way" 50
		assert_json '[.notices[].kind] == ["pids"]'
	done
	run -0 probe --pids 10 -- swarm threads 5
	assert_json '.notices == []'
	run -0 tuckbox exec bash --disk 2 --json -- bash -c 'head -c 3M /dev/zero >file; true'
	assert_json '[.notices[].kind] == ["disk"]'
}

# bats test_tags=kernel,user-only,extra
@test "the next result tells of a background process that a limit has ended" {
	local session=(--session s --lifecycle idle --memory 16 --disk 4)
	fresh_home
	tuckbox exec bash "${session[@]}" --copy "$PROGRAMS/hog" -- \
		bash -c '(until [ -e go ]; do sleep 0.1; done; exec ./hog heap 60 300) &>/dev/null &'
	tuckbox exec bash "${session[@]}" --json -- touch go >results
	hears_of_it() {
		tuckbox exec bash "${session[@]}" --json -- true >>results
		grep -q process_ended results
	}
	wait_until hears_of_it
	run jq -s . results
	assert_json 'all(.status == "ok") and ([.[].notices[].message] | length == 1 and (.[0] | test("memory limit")))'
}

# bats test_tags=board,user-only
@test "an io limit with no io controller refuses the run" {
	run -125 tuckbox exec bash --io-write 1m -- echo ran
	assert_contains "$output" 'io controller'
	assert_contains "$output" 'tuckbox doctor'
}

# bats test_tags=kernel,vm-only
@test "io limits slow reading and writing on a host disk" {
	mkdir "$HOME/disk"
	local copy=(--json --bind "$HOME/disk:/disk:rw" -- dd bs=256k count=12 status=none)
	run -0 tuckbox exec bash --io-write 1m "${copy[@]}" if=/dev/zero of=/disk/f oflag=direct
	assert_json '.durationMs > 2500 and .limits.ioWrite == {value: 1048576, by: "cgroup"}'
	run -0 tuckbox exec bash --io-read 1m "${copy[@]}" if=/disk/f of=/dev/null iflag=direct
	assert_json '.durationMs > 2500 and .limits.ioRead.by == "cgroup"'
}

# bats test_tags=kernel
@test "a writable root keeps to the disk limit, and its directories can be changed" {
	run -0 tuckbox exec bash --writable -- bash -c \
		'rm -r /etc/default && mkdir /etc/default /new && mv /new /newer && ls -A /etc/default'
	assert_output ''
	run tuckbox exec bash --writable --disk 8 --json -- bash -c 'head -c 64M /dev/zero >/big'
	assert_json '.status == "disk" or (.status == "exit" and (.stderr | test("No space left")))'
	tuckbox stop
	assert_equal "$(ls -A "$TUCKBOX_HOME/cache/scratch")" ''
}

# bats test_tags=user-only
@test "the hourly limit outlasts the keeper, and names the wait" {
	fresh_home
	settings '[resources]' 'max_runs_per_hour = 2'
	tuckbox exec bash -- true
	tuckbox stop
	tuckbox exec bash -- true
	run -125 tuckbox exec bash --json -- true
	assert_json '.error.kind == "busy" and (.error.message | test("wait 3[0-9]{3} s.*max_runs_per_hour"))'
}
