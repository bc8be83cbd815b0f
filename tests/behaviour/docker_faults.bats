#!/usr/bin/env bats
# Containers when their monitor is stopped or signalled, and when the state directory fails them.
# shellcheck disable=SC2016 # the scripts expand inside

load common
load docker

# bats test_tags=user-only
@test "a stopped monitor is killed to end its container, and is named by every other command" {
	fresh_home
	for name in removed restarted asked waited; do
		idle "$name"
		kill -STOP "$(field "$name" .State.Pid)"
	done
	assert_contains "$(tuckbox status)" waited

	limit=$(scaled 100)
	background timeout "$limit" docker restart restarted
	restart=$!
	background timeout "$limit" docker exec asked true 2>exec.err
	background timeout "$limit" docker wait waited 2>wait.err
	timeout "$limit" docker rm -f removed
	is_absent removed
	wait "$restart"
	docker exec restarted true
	wait_until grep -q 'the monitor of container .* has not answered' exec.err
	wait_until grep -q 'the monitor of container .* has not answered' wait.err

	kill -CONT "$(field asked .State.Pid)" "$(field waited .State.Pid)"
	docker exec asked true
	docker rm -f asked waited restarted
}

# bats test_tags=user-only
@test "a monitor that gets SIGTERM or SIGHUP, as at logout, stops its container and records the exit" {
	for signal in TERM HUP; do
		docker run -d --name "$signal" --network none bash sh -c 'trap "echo bye; exit 9" TERM; echo up; sleep 100 & wait'
		wait_until has_logged "$signal" up
		monitor=$(field "$signal" .State.Pid)
		kill "-$signal" "$monitor"
		wait_until is_gone "$monitor"
		has_field "$signal" '.State.ExitCode}}:{{.State.Error' 9:
		has_logged "$signal" bye
	done
}

# bats test_tags=user-only
@test "a detached start warns a user who does not linger" {
	fresh_home
	unshare --map-current-user --keep-caps --mount sh -ec '
		mount -t tmpfs x /run && mount -t tmpfs x /var/lib
		mkdir -p /run/systemd/users /var/lib/systemd/linger
		touch "/run/systemd/users/$(id -u)"
		run() { setpriv --ambient-caps=-all docker run --rm --network none "$@" bash true; }
		run -d 2>detached
		run 2>attached
		touch "/var/lib/systemd/linger/$(id -un)"
		run -d 2>lingering
		tuckbox stop'
	assert_contains "$(<detached)" "loginctl enable-linger"
	assert_equal "$(cat attached lingering)" ""
}

# with_state_on TYPE OPTIONS SCRIPT: runs it while the state directory is such a file system.
with_state_on() {
	mkdir -p "$TUCKBOX_HOME/state"
	unshare -m bash -ec 'mount -t "$0" -o "$1" state "$TUCKBOX_HOME/state"; trap "tuckbox stop" EXIT; eval "$2"' "$@"
}

# bats test_tags=root-only
@test "with the state disk full, the exit code is recorded and the lost output is reported" {
	fresh_home
	mkfifo go
	run -0 with_state_on tmpfs size=4m,mode=700 '
		docker run -d --name full --network none -v "$PWD:/in:ro" bash sh -c "echo early; read -r _ </in/go; seq 50000; exit 7"
		exec 9>go
		until docker logs full | grep -q early; do sleep 0.02; done
		cat /dev/zero >"$TUCKBOX_HOME/state/fill" || true
		echo >&9
		docker wait full >waited
		docker inspect -f "{{.State.ExitCode}}: {{.State.Error}}" full >inspected
		docker logs full >log.out 2>log.err'
	assert_equal "$(<waited)" 7
	[[ $(<inspected) == "7: "*" bytes of output could not be logged: No space left on device" ]]
	assert_equal "$(head -1 log.out)" early
	assert_contains "$(<log.err)" "this log is incomplete"
}

# bats test_tags=root-only
@test "a state directory that cannot hold a root is refused and named by doctor, and a setting moves the containers" {
	mkdir -m 700 lower upper work
	for mount in "overlay lowerdir=lower,upperdir=upper,workdir=work whiteouts" "ramfs mode=700 xattrs"; do
		read -r type options lack <<<"$mount"
		fresh_home
		run -0 with_state_on "$type" "$options" '
			docker run --network none bash true 2>refusal || echo "exit $?"
			docker ps -aq
			tuckbox doctor >report || true
			printf "[containers]\ndirectory = moved\n" >"$TUCKBOX_HOME/config.ini"
			docker run --name moved --network none bash sh -c "rm -r /etc/skel && mkdir /etc/skel && echo works"
			tuckbox status >status
			docker rm moved'
		assert_output $'exit 125\nworks\nmoved'
		assert_contains "$(<refusal)" "without $lack"
		assert_contains "$(<refusal)" "[containers] directory"
		assert_contains "$(grep '^warn  containers' report)" "without $lack"
		assert_contains "$(<status)" moved
	done
}

# tidying_leaves LABELS: those are the containers that have not expired.
tidying_leaves() {
	rm -f "$TUCKBOX_HOME/state/containers/tidied"
	[[ $(docker ps -a --format '{{.Label "kind"}}' | xargs) == "$1" ]]
}

# bats test_tags=user-only
@test "a container that wrote files never expires, and only an explicit cleanup removes it" {
	fresh_home
	printf '[sessions]\nkeep_exited = 1ms\n' >"$TUCKBOX_HOME/config.ini"
	docker run -l kind=root --network none bash touch /result
	docker run -l kind=workdir --network none -w /new/dir bash mkdir result
	docker run -l kind=volume --network none -v /v bash touch /v/result
	docker run -l kind=deletion --network none bash rm /etc/passwd
	docker run -l kind=nothing --network none -v /v -w /new/dir bash true
	wait_until tidying_leaves "deletion volume workdir root"
	tuckbox cleanup --older-than 0 --keep-written
	tidying_leaves "deletion volume workdir root"
	tuckbox cleanup --older-than 0
	tidying_leaves ""
}

# bats test_tags=user-only
@test "cleanup deletes a container that a killed process half made, and none that is being made" {
	fresh_home
	id=$(docker create --network none bash true)
	store=$(dirname "$(find "$TUCKBOX_HOME" -type d -name "$id")")
	mv "$store/$id" "$store/removed"
	flock -s "$store/removed/$id" tuckbox cleanup
	assert_equal "$(ls "$store/removed")" "$id"
	tuckbox cleanup
	assert_equal "$(ls "$store/removed")" ''
}
