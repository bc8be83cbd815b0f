# session open, the notices of a sandbox that was replaced, and detached processes.
# shellcheck disable=SC2016

load common
load session

assert_new_sandbox() {
	assert_json --arg why "$1" 'any(.notices[]; .kind == "restarted" and (.message | contains($why)))'
}

log_has() {
	tuckbox session logs "$1" "$2" 2>&1 | grep -q "$3"
}

@test "an open session remembers its options, and a call that omits them joins it" {
	mkdir data && echo bound >data/file
	PASSED=on tuckbox session open o --image python --bind data:/data --env PASSED --pids 50 --timeout 7
	cd /
	in_session o 'echo live >/tmp/mark'
	run -0 tuckbox run python 'import os; print(open("/tmp/mark").read() + open("/data/file").read() + os.environ["PASSED"])' --session o --json
	assert_json '.stdout == "live\nbound\non\n" and .notices == [] and
		[.limits | .memory, .disk, .pids, .timeout | .value] == [1073741824, 1073741824, 50, 7000]'
	run -0 tuckbox exec python --session o -- cat /tmp/mark
	assert_output live

	run -0 tuckbox session open o --memory 100M --json
	assert_new_sandbox "a memory limit of 100M in place of 1G"
	tuckbox stop
	run -0 in_session o 'cat /data/file' --json
	assert_new_sandbox "tuckbox was stopped"
	assert_json '.stdout == "bound\n" and .limits.memory.value == 104857600'
	tuckbox session open o --reset
	run -1 in_session o 'cat /data/file'
	tuckbox session rm o
	run -0 in_session o : --json
	assert_json '.notices == [] and .limits.memory.value == 268435456'
}

# bats test_tags=user-only
@test "a command in an open session needs no image" {
	tuckbox session open imaged --image python
	run -0 tuckbox exec --session imaged -- python3 -c 'print(1)'
	assert_output 1
	run -125 tuckbox exec --session unopened -- true
	assert_contains "$output" "an image for a command"
}

# bats test_tags=user-only
@test "stored options have a version, and a failed open stores nothing" {
	fresh_home
	printf '%s\n' '[ceilings]' 'memory = 300M' >"$TUCKBOX_HOME/config.ini"
	local file
	file=$TUCKBOX_HOME/state/session-options/$(session_id v)
	run -125 tuckbox session open v --memory 1G
	[[ ! -e $file ]]
	run -0 tuckbox session open v --image bash --json
	assert_json '.memoryBytes == 314572800'
	printf '%s\0' 'tuckbox session options 1' image=bash env=A=b=c disk=8192000 >"$file"
	run -0 in_session v 'echo "$A"' --json
	assert_json '.stdout == "b=c\n" and .limits.disk.value == 8192000'
	printf '%s\0' 'tuckbox session options 2' >"$file"
	run -125 in_session v :
	assert_contains "$output" "session open --reset"
	tuckbox session open v --reset
}

# bats test_tags=user-only
@test "the next result, and only that one, says that a sandbox was evicted" {
	fresh_home
	configure 'max_cached = 1'
	tuckbox session open a --image bash
	tuckbox session open b --image bash
	echo 1 | tuckbox session put a - file
	run -0 in_session a : --json
	assert_new_sandbox evicted
	run -0 in_session a : --json
	assert_json '.notices == []'
	tuckbox session close a
	run -0 in_session a : --json
	assert_json '.notices == []'
}

@test "a detached process takes input later, holds up no call, and its files are saved" {
	run -0 in_session p 'echo ready; echo warning >&2; cat >got; exit 3' --detach
	assert_output 1
	wait_until log_has p 1 warning
	run -0 in_session p 'echo meanwhile'
	run -124 tuckbox session wait p 1 --timeout 10ms
	run -0 tuckbox session ps p --json
	assert_json 'map([.id, .status]) == [[1, "running"]]'
	tuckbox session send p 1 first
	seq 100000 | tuckbox session send p 1 --eof
	run -3 tuckbox session wait p 1
	assert_equal "$(saved_file p got | sha256sum)" "$( (echo first && seq 100000) | sha256sum)"
	run -0 tuckbox session logs p 1 -f --json
	assert_json '.stdout == "ready\n" and .stderr == "warning\n" and .exitCode == 3'
	run -0 in_session p 'ls | grep -v "$(basename "$0")"'
	assert_output got
	run -125 tuckbox session send p 1 late
	assert_contains "$output" "has ended"
	run -127 tuckbox exec bash --session p --detach -- no-such-command
}

# bats test_tags=user-only
@test "a log is bounded, signals reach the group, and a limit's kill is reported" {
	in_session q 'seq 400000; sleep 200; :' --detach
	wait_until log_has q 1 '^400000$'
	run -0 tuckbox session logs q 1 --json
	assert_json '(.stdout | length) == 1048576 and .droppedBytes + 1048576 == .logBytes'
	run -0 tuckbox session logs q 1 --offset "$(($(seq 400000 | wc -c) - 7))"
	assert_output 400000
	tuckbox session kill q 1
	run -143 tuckbox session wait q 1
	run -125 tuckbox session kill q 1 NOSUCH

	in_session q 'sleep 200' --detach --timeout 50ms
	run -124 tuckbox session wait q 2
	run -0 in_session q : --json
	assert_json '.notices | map(.kind) == ["process_ended"]'

	tuckbox session close q
	run -0 in_session q : --detach
	assert_output 3
	run tuckbox session logs q 1
	assert_contains "$output" "no longer has process 1"
}

# bats test_tags=user-only
@test "a detached process can have a terminal" {
	tuckbox exec bash --session t --detach --tty -- bash -c 'read -r line; [ -t 0 ] && echo "got $line"; cat'
	printf 'word\nhalf a line' | tuckbox session send t 1 --eof
	tuckbox session wait t 1 --timeout "$(scaled 20)"
	log_has t 1 'got word'
}

# bats test_tags=user-only
@test "rm clears the options of a session whose files are gone already" {
	local file
	file=$TUCKBOX_HOME/state/session-options/$(session_id gone)
	mkdir -p "${file%/*}"
	printf '%s\0' 'tuckbox session options 1' net=host | tee "$file" >"$file.draft1"
	run -125 tuckbox session rm gone
	[[ ! -e $file && ! -e $file.draft1 ]]
}
