# The keeper starts by itself, leaves when idle, and can be killed at any moment like all the rest.

load common
load jail

setup() {
	common_setup
	fresh_home
}

# kill_during_run NAME
kill_during_run() {
	local status=0 before
	settings '[keeper]' 'spares = 0'
	start_sleeper
	before=$(family "$(named tuckbox-jail)")
	kill -KILL "$(named "$1")"
	wait "$sleeper" || status=$?
	assert_equal "$status" 125
	run cat result
	assert_json '.error.message | test("killed")'
	# shellcheck disable=SC2086
	wait_until all_gone $before
	run -0 tuckbox exec bash -- echo again
	assert_output again
	refute_contains "$(</proc/self/mountinfo)" "$TUCKBOX_HOME"
}

@test "fifty first calls at once give one keeper and one image server" {
	seq 50 | xargs -P 50 -n 1 tuckbox exec bash -- echo | sort -n >answers
	seq 50 | cmp - answers
	count_is 1 tuckbox-keeper
	count_is 1 tuckbox-squash
}

# bats test_tags=kernel,extra
@test "an idle keeper leaves, with all that it started, but not during a run" {
	local before
	settings '[keeper]' 'idle_timeout = 200ms'
	start_sleeper
	before=$(family "$(keepers)")
	sleep 0.5
	count_is 1 sleep
	kill "$sleeper"
	# shellcheck disable=SC2086
	wait_until all_gone $before
	assert_equal "$(ls "$TUCKBOX_HOME/run")" stage
	tuckbox exec bash -- true
}

# bats test_tags=user-only
@test "a keeper whose home is removed leaves" {
	tuckbox exec bash -- true
	rm -r "$TUCKBOX_HOME/run"
	wait_until has_no_keeper
}

# bats test_tags=board,extra
@test "killing the client ends the sandbox" {
	start_sleeper
	local program
	program=$(named sleep)
	kill -KILL "$sleeper"
	wait_until is_gone "$program"
}

# bats test_tags=kernel,board,extra
@test "killing the jail is an error, and leaves nothing" {
	kill_during_run tuckbox-jail
}

# bats test_tags=kernel,extra
@test "killing the keeper is an error, and leaves nothing" {
	kill_during_run tuckbox-keeper
}

@test "killing the image server is an error, and leaves nothing" {
	kill_during_run tuckbox-squash
}

# bats test_tags=user-only
@test "a read waits for the keeper to have seen its image server's death" {
	local keeper
	start_sleeper
	keeper=$(keepers)
	kill -STOP "$keeper"
	kill -KILL "$(named tuckbox-squash)"
	run timeout -s KILL 0.3 nsenter --preserve-credentials -t "$keeper" -U -m -w ls 1/usr/share
	kill -CONT "$keeper"
	assert_equal "$status" 137
}

# bats test_tags=user-only
@test "killing init is an error, and leaves nothing" {
	kill_during_run init
}

has_a_run() {
	tuckbox status --json | jq -e '.running == 1' >/dev/null
}

# bats test_tags=user-only
@test "a run that is given a dying spare gets another sandbox" {
	local victim jail client
	settings '[keeper]' 'spares = 1'
	for victim in init tuckbox-jail; do
		tuckbox exec bash -- true
		wait_until count_is 1 tuckbox-child
		wait_until count_is 1 tuckbox-jail
		jail=$(named tuckbox-jail) victim=$(named "$victim")
		kill -STOP "$jail"
		background tuckbox exec bash -- echo again >said
		client=$!
		wait_until has_a_run
		kill -KILL "$victim"
		wait_until is_gone "$victim"
		kill -CONT "$jail" 2>/dev/null || :
		wait "$client"
		assert_equal "$(<said)" again
		tuckbox stop
	done
}

@test "a kill at any moment of start-up gives the right answer or none" {
	local round client victims victim seen=() status
	RANDOM=1
	for round in {1..30}; do
		((round % 3)) || tuckbox stop
		tuckbox exec bash -- bash -c 'echo begun; sleep 0.01; echo done' >said 2>/dev/null &
		client=$!
		sleep "0.00$((RANDOM % 10))"
		mapfile -t victims < <(family "$(keepers)" | head -n 4)
		seen+=("${victims[@]}")
		if ((${#victims[@]})); then
			victim=${victims[RANDOM % ${#victims[@]}]}
			kill -KILL "$victim" || :
			wait_until is_gone "$victim"
		fi
		status=0
		wait "$client" || status=$?
		((status == 125)) || assert_equal "$status $(<said)" $'0 begun\ndone'
	done
	tuckbox exec bash -- true
	tuckbox stop
	wait_until all_gone "${seen[@]}"
}

@test "a keeper of another build is replaced, and its sandbox goes on" {
	cp -aL "$BUILD" other
	start_sleeper
	local old
	old=$(keepers)
	run -0 other/tuckbox exec bash -- echo new
	count_is 2 tuckbox-keeper
	count_is 1 sleep
	kill "$sleeper"
	wait_until is_gone "$old"
	count_is 1 tuckbox-keeper
}

@test "stop ends a run with an error, and returns when all is gone" {
	local status=0 before
	start_sleeper
	before=$(family "$(keepers)" | tail -n +2)
	tuckbox stop
	# shellcheck disable=SC2086
	all_gone $before
	wait "$sleeper" || status=$?
	assert_equal "$status" 125
}

@test "a program that is shown the keeper's socket cannot use it" {
	tuckbox exec bash -- true
	run -0 tuckbox run python --bind "$TUCKBOX_HOME/run:/keeper" '
import os, socket
print(os.listdir("/keeper/stage"))
s = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
s.connect("/keeper/keeper.sock")
print(b"another user or pid namespace" in s.recv(4096))'
	assert_output $'[]\nTrue'
}

# bats test_tags=user-only
@test "a kernel that refuses user namespaces is named, with the remedy" {
	# shellcheck disable=SC2016
	run -125 unshare --map-root-user sh -c \
		'echo 0 >/proc/sys/user/max_user_namespaces && exec "$0" exec bash -- true' tuckbox
	assert_contains "$output" 'refuses user namespaces'
	assert_contains "$output" 'tuckbox doctor'
}

@test "without FUSE the image is unpacked once, and all else is the same" {
	local hide=(unshare --mount) first
	((EUID == 0)) || hide+=(--map-root-user)
	hide+=(sh -c 'mount --bind /dev/null /dev/fuse && exec "$@"' -)
	"${hide[@]}" sh -c 'seq 5 | xargs -P 5 -n 1 tuckbox exec bash -- echo && tuckbox stop' >answers
	assert_equal "$(sort answers)" "$(seq 5)"
	first=$(stat -c %i "$TUCKBOX_HOME"/cache/unpacked/*)
	run -0 "${hide[@]}" tuckbox exec bash --writable -- bash -c 'rm /usr/bin/yes && id -u'
	assert_output 1000
	count_is 0 tuckbox-squash
	assert_equal "$(stat -c %i "$TUCKBOX_HOME"/cache/unpacked/*)" "$first"
	[[ -x $(echo "$TUCKBOX_HOME"/cache/unpacked/*/usr/bin/yes) ]]
}

holdings() {
	local keeper
	keeper=$(keepers)
	echo "$(family "$keeper" | wc -l) processes, $(wc -l <"/proc/$keeper/mountinfo") mounts," \
		"$(find "/proc/$keeper/fd" | wc -l) descriptors," \
		"$(find /sys/fs/cgroup -path '*tuckbox.pool*' -type d | wc -l) cgroups"
}

# The keeper has forgotten its last spec, and keeps only the compiled filter.
is_at_rest() {
	(($(find "/proc/$(keepers)/fd" -lname '*memfd:filter*' | wc -l) == 1))
}

holds() {
	[[ $(holdings) == "$1" ]]
}

# bats test_tags=kernel,user-only,extra
@test "mixed runs leave the counts of processes, mounts, cgroups and descriptors as they were" {
	local before runs=$((${TUCKBOX_TEST_RUNS:-1000} / TIME_SCALE / TIME_SCALE))
	settings '[keeper]' 'spares = 0'
	tuckbox exec bash -- true
	wait_until is_at_rest
	before=$(holdings)
	printf '%s\n' '-- true' '-- false' '-- missing' '--timeout 5ms -- sleep 9' '--output 1k -- yes' \
		'--writable -- touch /x' '--tty -- echo' '--memory 2 -- tail /dev/zero' \
		'-- setsid -f sleep 9' "--bind $PROGRAMS:/p -- ls /p" >mix
	yes mix | head -n $((runs / 10)) | xargs cat |
		xargs -P 4 -L 1 sh -c 'tuckbox exec bash "$@" >/dev/null 2>&1 </dev/null; echo $?' - |
		sort -un >codes
	assert_equal "$(xargs <codes)" '0 1 124 127 137'
	wait_until holds "$before"
}

# bats test_tags=user-only
@test "a caller that ignores SIGCHLD can start a keeper and a session" {
	fresh_home
	run -0 env --ignore-signal=CHLD tuckbox run bash 'echo first'
	assert_output first
	run -0 env --ignore-signal=CHLD tuckbox run bash 'echo saved' --session s
	assert_output saved
}

# bats test_tags=user-only
@test "a directory that all users share holds no socket, and one left open is closed" {
	install -d -m 1777 "$TUCKBOX_HOME/run"
	run -125 tuckbox exec bash -- true
	assert_contains "$output" "run is shared by all users"
	chmod -t "$TUCKBOX_HOME/run"
	tuckbox exec bash -- true
	assert_equal "$(stat -c %a "$TUCKBOX_HOME/run")" 700
}

# bats test_tags=root-only
@test "neither settings nor sockets are taken from another user's directory" {
	local dir
	mkdir -p "$TUCKBOX_HOME/run"
	for dir in "$TUCKBOX_HOME" "$TUCKBOX_HOME/run"; do
		chown 1234 "$dir"
		run tuckbox exec bash -- true
		chown 0 "$dir"
		assert_contains "$output" "$dir belongs to uid 1234"
	done
}

# bats test_tags=user-only
@test "what the first caller was held to does not hold a later one" {
	# shellcheck disable=SC2016
	local first usual look=(tuckbox run bash 'echo $(ulimit -t; ulimit -f; nice; </proc/self/personality tr -d 0)')
	usual=$("${look[@]}")
	for first in 'prlimit --cpu=50:' 'prlimit --fsize=9000000' nice 'setarch -R'; do
		tuckbox stop
		$first tuckbox exec bash -- true
		assert_equal "$first: $("${look[@]}")" "$first: $usual"
	done
	fresh_home
	(umask 277 && tuckbox run bash 'echo kept >f' --session s)
	tuckbox run bash 'test -s f' --session s
}

# bats test_tags=kernel,user-only,extra
@test "it works where /proc hides the processes that one cannot trace" {
	run -0 unshare --map-current-user --keep-caps --mount --pid --fork sh -c \
		'mount -t proc -o hidepid=2 proc /proc && setpriv --ambient-caps=-all "$@"' - \
		tuckbox run bash 'echo seen' --session s
	assert_output seen
}

# bats test_tags=root-only
@test "a real-time caller does not make real-time programs" {
	run -0 chrt --fifo 1 tuckbox exec bash -- sh -c 'ps -o class= $$'
	assert_equal "${output// /}" TS
}
