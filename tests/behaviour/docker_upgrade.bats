#!/usr/bin/env bats
# Containers across an upgrade. docker/release-0.1.0 is a directory that this release stored.
# bats file_tags=user-only

load common
load docker

# Puts that container, named kept, into a new home, and sets $dir.
install_released() {
	local id
	fresh_home
	id=$(jq -r .Id "$DATA/release-0.1.0/container.json")
	dir=$TUCKBOX_HOME/state/containers/$id
	docker ps >/dev/null
	cp -r "$DATA/release-0.1.0" "$dir"
	ln -s "$id" "$dir/../names/kept"
	sed -i "s|@HOME@|$TUCKBOX_HOME|g; s|@IMAGE@|$(field bash .Id)|" "$dir/container.json"
}

start_released_monitor() {
	background env -C "$dir" /usr/bin/python3 -S "$DATA/monitor_0_1_0.py" >monitor.out
	wait_until grep -q listening monitor.out
	has_field kept .State.Running true
}

@test "a container that release 0.1.0 stored opens whole, and runs again with its files" {
	install_released
	assert_equal "$(docker inspect kept | jq -c '.[0]')" "$(jq -c 'del(.Tuckbox)' "$dir/container.json")"
	run -0 --separate-stderr docker logs kept
	assert_equal "$output|$stderr" "hello 1000 box 100 1 1|warning"
	run -3 --separate-stderr docker start -a kept
	assert_output "hello 1000 box 100 2 2"
}

@test "a container that release 0.1.0 left running can be stopped and restarted" {
	install_released
	start_released_monitor
	run -1 docker exec kept true
	assert_contains "$output" "another version of tuckbox; run \`docker restart kept\`"
	docker stop kept
	assert_contains "$(<monitor.out)" "signal 2, grace 3000"
	has_field kept .State.ExitCode 42
	wait_until is_gone $!

	start_released_monitor
	tuckbox stop
	assert_contains "$(<monitor.out)" "signal 2, grace 2000"
	wait_until is_gone $!

	start_released_monitor
	docker restart kept
	wait_until has_logged kept "box 100 2 2"
}

# ask_as_another_version CONTAINER TYPE: sends its monitor that request, with SIGKILL as the signal,
# and prints the answer's type and text.
ask_as_another_version() {
	env -C "$TUCKBOX_HOME/run/containers" /usr/bin/python3 -S - "$(field "$1" .Id).sock" "$2" <<-'EOF'
		import socket, struct, sys
		link = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
		link.connect(sys.argv[1])
		link.send(struct.pack("=IIQqi92x", int(sys.argv[2]), 112, 1, 0, 9))
		answer = link.recv(4096)
		print(struct.unpack_from("=I", answer)[0], answer[16:].split(b"\0")[0].decode())
	EOF
}

@test "a monitor lends no sandbox to another version, but stops for it" {
	local stop=2 borrow=11
	idle older
	assert_contains "$(ask_as_another_version older $borrow)" "0 container older was started by another version"
	assert_equal "$(ask_as_another_version older $stop)" "15 "
	has_field older .State.Running false
	docker rm older
}
