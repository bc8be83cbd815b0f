# Background processes that are stopped, blocked, out of disk space, upgraded or logged out.
# bats file_tags=user-only

load common
load jail
load session

setup() {
	common_setup
	fresh_home
}

# soon COMMAND...: ends it if it waits for ever
soon() {
	timeout -s KILL "$(scaled 100)" "$@"
}

# pause PID: stops a process until the test's end
pause() {
	kill -STOP "$1"
	# shellcheck disable=SC2016
	background sh -c 'trap "kill -CONT $0; exit" TERM; while sleep 0.1; do :; done' "$1" 2>/dev/null
}

@test "a stopped keeper is replaced by a run, named by status, and ended by stop" {
	local old
	tuckbox exec bash -- true
	old=$(keepers)
	pause "$old"
	background sh -c 'tuckbox status 2>&1; echo "status $?"' >said
	run -0 soon tuckbox run bash 'echo served'
	assert_output served
	wait_until grep -q 'status 125' said
	assert_contains "$(<said)" "process $old is stopped"
	soon tuckbox stop
	is_gone "$old"
	assert_equal "$(ls "$TUCKBOX_HOME/run")" stage
}

@test "a stopped session monitor is named, and loses nothing" {
	local monitor
	in_session s 'echo kept >f' --lifecycle idle
	monitor=$(monitor_pid s)
	pause "$monitor"
	run -0 soon tuckbox status
	assert_contains "$output" idle
	background sh -c 'tuckbox stop 2>&1; echo "stop $?"' >said
	run -125 soon tuckbox run bash true --session s --timeout 1s
	assert_contains "$output" "session s: its monitor has not answered"
	assert_contains "$output" "kill -CONT $monitor"
	wait_until grep -q 'stop 125' said
	assert_contains "$(<said)" "kill -CONT $monitor"
	kill -CONT "$monitor"
	wait_until is_gone "$monitor"
	assert_equal "$(saved_file s f)" kept
}

@test "a session monitor that stops during a call is named when the call ends" {
	local monitor
	in_session s true --lifecycle idle
	monitor=$(monitor_pid s)
	mkfifo go
	# Freed memory is overwritten, so a caller that still uses any cannot find the monitor.
	background env GLIBC_TUNABLES=glibc.malloc.perturb=165:glibc.malloc.tcache_count=0 \
		tuckbox run bash 'echo up; read -r' --session s <>go &>said
	wait_until grep -q up said
	pause "$monitor"
	echo >go
	wait_until grep -q 'has not answered' said
	kill -CONT "$monitor"
	assert_contains "$(<said)" "kill -CONT $monitor"
}

@test "a stopped jail and a stopped image server are continued, and the timeout holds" {
	local status=0
	settings '[keeper]' 'spares = 0'
	background soon tuckbox exec bash --timeout 8s -- sleep 300
	local client=$!
	wait_until count_is 1 sleep
	pause "$(named tuckbox-jail)"
	pause "$(named tuckbox-squash)"
	run -0 soon tuckbox exec bash -- ls /usr/share
	wait "$client" || status=$?
	assert_equal "$status" 124
}

# in_own_mounts SCRIPT: runs it where it can mount, and stops what it has started
in_own_mounts() {
	soon unshare --map-root-user --mount --propagation shared bash -ec \
		"trap 'tuckbox stop' EXIT; $1" 3>&-
}

# shellcheck disable=SC2016
@test "a mount that stops answering does not hold up the keeper" {
	mkdir share
	printf '[profile]\ninherit = default\n[syscalls]\nerrno = uname\n' >share/mine.ini
	export DEAD_MOUNT=$BATS_TEST_DIRNAME/daemons/dead_mount.py
	run -0 in_own_mounts '
		tuckbox exec bash --profile "$PWD/share/mine.ini" -- true
		exec 7< <(exec python3 "$DEAD_MOUNT" share)
		trap "kill $!; tuckbox stop" EXIT
		read -r -u 7
		# The keeper looks at its files every second.
		for _ in {1..15}; do timeout 20 tuckbox status >/dev/null; sleep 0.1; done
		tuckbox exec bash -- echo served
		ls "$TUCKBOX_HOME/run"'
	assert_output $'served\nkeeper\nkeeper.sock\nstage'
}

@test "a caller with mounts that the keeper does not see gets its own files" {
	mkdir dir
	echo outer >dir/f
	tuckbox exec bash -- true
	run -0 unshare --map-current-user --keep-caps --mount sh -c \
		'mount -t tmpfs x dir && echo inner >dir/f && setpriv --ambient-caps=-all "$@"' - \
		tuckbox exec bash --bind "$PWD/dir:/d" -- cat /d/f
	assert_output inner
}

# shellcheck disable=SC2016
@test "with the disk full, sessions are reported as unsaved, and stop saves them later" {
	mkdir disk
	run -0 in_own_mounts '
		mount -t tmpfs -o size=4m x disk
		ln -s "$TUCKBOX_HOME/images" disk/images
		export TUCKBOX_HOME=$PWD/disk
		chmod 700 disk
		tuckbox run bash "echo 1 >a" --session old
		cat /dev/zero >disk/fill 2>/dev/null || :
		for name in old new; do
			tuckbox run bash "head -c 1M /dev/urandom >b" --session $name 2>/dev/null || echo $?
		done
		tuckbox status --json | jq -c "[.sandboxes[] | [.name, .unsaved]] | sort"
		tuckbox stop 2>complaints || echo $?
		tuckbox session ls --json | jq -c "map([.name, .unsaved])"
		rm disk/fill
		tuckbox stop
		tuckbox session ls --json | jq -c "map([.name, .unsaved, .files])"'
	assert_output '125
125
[["new",true],["old",true]]
125
[["new",true],["old",true]]
[["new",false,1],["old",false,2]]'
	assert_contains "$(<complaints)" 'session new: not saved'
	assert_contains "$(<complaints)" 'session old: not saved'
}

@test "SIGTERM to every helper, as at logout, saves a live session and lets a container stop" {
	local keeper monitor
	in_session s '(sleep 300; echo late >f; exec tail -f f) &' --lifecycle idle
	wait_until count_is 1 sleep
	kill "$(named sleep)"
	wait_until count_is 1 tail
	tuckbox docker run -d --name up --network none bash \
		bash -c 'trap "ls /usr/share >/dev/null && exit 7" TERM; echo up; sleep 300 & wait'
	wait_until eval 'tuckbox docker logs up | grep -q up'
	keeper=$(keepers) monitor=$(monitor_pid s)
	# shellcheck disable=SC2046
	kill -TERM $(named tuckbox-jail) $(named tuckbox-squash) "$keeper"
	wait_until all_gone "$keeper" "$monitor"
	assert_equal "$(saved_file s f)" late
	assert_equal "$(tuckbox docker wait up)" 7
}

# shellcheck disable=SC2016
@test "a live session and doctor warn a user who does not linger" {
	local as_logged_in=(unshare --map-current-user --keep-caps --mount sh -ec '
		mount -t tmpfs x /run && mount -t tmpfs x /var/lib
		mkdir -p /run/systemd/users /var/lib/systemd/linger
		touch "/run/systemd/users/$(id -u)" "/var/lib/systemd/linger/$0"
		setpriv --ambient-caps=-all "$@" || :
		tuckbox stop')
	run -0 "${as_logged_in[@]}" another tuckbox run bash true --session a --lifecycle idle --json
	assert_json '.notices[0] | .kind == "logout" and (.message | test("enable-linger"))'
	run -0 "${as_logged_in[@]}" another tuckbox run bash true --session b --json
	assert_json '.notices == []'
	run -0 "${as_logged_in[@]}" "$(id -un)" tuckbox run bash true --session c --lifecycle idle --json
	assert_json '.notices == []'
	run "${as_logged_in[@]}" another tuckbox doctor
	assert_contains "$output" 'loginctl enable-linger'
}

install_copy() {
	mkdir "$1"
	cp -aL "$BUILD"/{tuckbox*,policy,rootfs} "$1"
}

ready_is() {
	[[ $(curl -s -o /dev/null -w '%{http_code}' --unix-socket api localhost/ready) == "$1" ]]
}

@test "serve and containers go on after the installation is swapped, and /ready is true" {
	install_copy installed
	installed/tuckbox docker run -d --name up --network none bash sleep 300
	background installed/tuckbox serve --listen unix:api
	wait_until ready_is 200
	mv installed old
	ready_is 503
	install_copy installed
	rm -r old
	ready_is 200
	run -0 curl -s --unix-socket api localhost/api/v1/run -H 'Content-Type: application/json' \
		-d '{"language": "bash", "code": "echo 1", "session": "s"}'
	assert_json '.stdout == "1\n"'
	installed/tuckbox docker restart -t 0 up
	assert_equal "$(installed/tuckbox docker inspect -f '{{.State.Status}}' up)" running
}

@test "a jail that is stopped together with its keeper is named" {
	local status=0
	settings '[keeper]' 'spares = 0'
	background soon tuckbox exec bash --timeout 60s -- sleep 300 2>said
	local client=$!
	wait_until count_is 1 sleep
	pause "$(keepers)"
	pause "$(named tuckbox-jail)"
	wait "$client" || status=$?
	assert_equal "$status" 125
	assert_contains "$(<said)" 'tuckbox-jail, has not answered'
}

@test "a run ends though its network helper and its ports relay are stopped" {
	local status=0 port relay
	port=$(free_port)
	background soon tuckbox exec bash --net allow:example.invalid --publish "$port:80" -- sleep 300
	local client=$!
	wait_until count_is 1 sleep
	pause "$(family "$client" tuckbox-net | head -n 1)"
	relay=$(ss -Hltnp "sport = $port" | grep -Po 'pid=\K\d+' | head -n 1)
	pause "$relay"
	kill -KILL "$(named sleep)"
	wait "$client" || status=$?
	assert_equal "$status" 137
	kill -CONT "$relay"
}

@test "a stopped tar decoder is continued" {
	echo kept >f
	mkfifo archive
	background soon tuckbox session import s archive
	local client=$!
	exec 5>archive
	has_decoder() { (($(family "$client" tuckbox-session | wc -l) == 2)); }
	wait_until has_decoder
	pause "$(family "$client" tuckbox-session | tail -n 1)"
	tar -c f >&5
	exec 5>&-
	wait "$client"
	assert_equal "$(saved_file s f)" kept
}

@test "a job whose store does not answer is named and killed" {
	local port
	port=$(free_port)
	background python3 -c "import socket, time
server = socket.create_server(('127.0.0.1', $port)); open('listens', 'w'); time.sleep(300)"
	wait_until test -e listens
	configure "store = redis://127.0.0.1:$port" 'claim_timeout = 5m'
	run soon tuckbox cleanup
	assert_contains "$output" 'tuckbox-session-monitor collect has not answered'
}
