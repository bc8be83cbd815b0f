# The Engine API, with Docker's own client, docker-py and dockerode.
# shellcheck disable=SC2016 # the scripts expand inside

load common
load docker

setup_file() {
	docker_setup_file
	serve "$HOME/docker.sock"
}

# transcript COMMAND: what it gives for each of the shared command lines, with ids and ages made alike.
transcript() {
	local line code
	while read -r -u 4 line; do
		code=0
		eval "$1 $line" >out 2>err </dev/null || code=$?
		printf '$ %s\n%s\n-- stderr\n%s\n-- exit %s\n' "$line" "$(<out)" "$(<err)" "$code"
	done 4< <(grep -v '^#' "$DATA/lines") | sed -E 's/[0-9a-f]{64}/ID/g; s/(Less than a|About an?|[0-9]+) [a-z]+ ago */AGO/; s/CREATED +/CREATED /'
}

api() {
	curl -s --unix-socket "${DOCKER_HOST#unix://}" -w ' %{http_code}' "${@:2}" "http://docker$1" | tr -d '\n'
}

# bats test_tags=extra
@test "the link and Docker's own client give the same output and exit codes" {
	need_real_docker
	transcript docker >by-link
	transcript real_docker >by-socket
	diff -u by-socket by-link
	assert_contains "$(<by-link)" $'typed\n1 /new /nonexistent'
}

# bats test_tags=user-only
@test "Docker's own client copies trees, uses terminals, and ends its run when it is killed" {
	need_real_docker
	idle shared
	mkdir -p tree/a
	echo deep >tree/a/file
	real_docker cp tree shared:/renamed
	real_docker cp shared:/renamed/. back
	diff -r tree back

	client=("$REAL_DOCKER" --host "$DOCKER_HOST")
	# This client listens for a new size only once the program runs, and may pass SIGWINCH on first.
	for command in "exec -it shared" "run --rm -it --network none bash"; do
		# shellcheck disable=SC2086 # the words of the command
		run -5 on_terminal await:'30 100' size:40,120 insist:'40 120' type:$'\r' -- "${client[@]}" $command bash -c "$RESIZING"
	done

	for command in "run --rm --name timed --network none bash" "exec shared"; do
		# shellcheck disable=SC2086 # the words of the command
		background "${client[@]}" $command sh -c 'echo up; exec sleep 4711' >said
		wait_until test -s said
		kill -KILL $!
		rm said
	done
	wait_until is_absent timed
	wait_until not runs_inside shared 4711
	docker rm -f shared
}

# bats test_tags=extra
@test "docker-py creates, attaches, execs, copies and removes, and loses no output" {
	/usr/bin/python3 "$DATA/client.py" lifecycle attach terminal_and_archives many_execs
}

@test "dockerode does the same" {
	echo content >file
	tar -cf file.tar file
	run -0 node "$DATA/client.cjs"
	assert_output "done"
}

# bats test_tags=user-only
@test "a missing image is pulled through either door, and never replaced by another" {
	registry=127.0.0.1:$(free_port)
	printf '%s\n' 'version: 0.1' "http: {addr: '$registry'}" "storage: {filesystem: {rootdirectory: '$PWD/registry'}}" >registry.yml
	background docker-registry serve registry.yml >registry.log 2>&1
	assemble layer layer.tar busybox f:text=pulled
	assemble oci image --arch "$(dpkg --print-architecture)" layer.tar
	wait_until grep -q 'listening on' registry.log
	XDG_RUNTIME_DIR=$PWD skopeo copy --quiet --dest-tls-verify=false oci:image "docker://$registry/bash:1"

	run -0 docker run --rm --network none "$registry/bash:1" cat /text
	[[ $output == "Unable to find image '$registry/bash:1' locally"*pulled ]]
	assert_contains "$(docker pull "$registry/bash:1")" "Image is up to date"
	assert_contains "$(docker rmi "$registry/bash:1")" "Deleted: sha256:"
	assert_contains "$(api "/images/create?fromImage=$registry/bash&tag=1" -X POST)" "Downloaded newer image"
	run -125 docker run --rm "$registry/bash:2" true
	assert_contains "$output" "tuckbox image import FILE $registry/bash:2"
}

# bats test_tags=user-only
@test "a bad request gets its cause" {
	assert_equal "$(api /v1.24/_ping)" "OK 200"
	[[ $(api /containers/create -d '{"Image":') == *"invalid JSON"*400 ]]
	[[ $(api /containers/create -d '{"Image": "bash", "Tty": "yes"}') == *"Tty must be true or false"*400 ]]
	[[ $(api /containers/create -d '{"Image": "bash", "hostconfig": {"privileged": true}}') == *--privileged*501 ]]
	[[ $(api /containers/create -d '{"Image": "bash", "HostConfig": {"Novel": 1}}') == *HostConfig.Novel*501 ]]
	[[ $(api /containers/..%2F..%2Fimages/json) == *"No such container"*404 ]]
	[[ $(api /swarm/init -X POST) == *"POST /swarm/init is not supported"*501 ]]
	truncate -s 9M big
	[[ $(api /containers/create --data-binary @big) == *"larger than 8MiB"*400 ]]
}

@test "the socket is its owner's alone, and no container's even when it is mounted" {
	socket=${DOCKER_HOST#unix://}
	assert_equal "$(stat -c %a "$socket")" 600
	ask='import socket, sys; s = socket.socket(socket.AF_UNIX); s.connect(sys.argv[1]); s.send(b"GET /_ping HTTP/1.0\n\n"); print(s.recv(12))'
	assert_equal "$(/usr/bin/python3 -S -c "$ask" "$socket")" "b'HTTP/1.1 200'"
	run docker run --rm --network none -v "$socket:/docker.sock" python python3 -c "$ask" /docker.sock
	[[ $output == *403* || $output == *BrokenPipe* || $output == *PermissionError* ]] || fail "$output"
}

# bats test_tags=user-only
@test "containers outlive the server, which replaces only a dead socket" {
	run -125 tuckbox docker-serve "${DOCKER_HOST#unix://}"
	echo data >file
	run -125 tuckbox docker-serve file
	assert_equal "$(<file)" data

	serve "$HOME/second.sock"
	server=$!
	api '/containers/create?name=lasting' -d '{"Image": "bash", "Cmd": ["sleep", "100"], "NetworkDisabled": true}'
	assert_equal "$(api /containers/lasting/start -X POST)$(api /containers/lasting/start -X POST)" " 204 304"
	kill -KILL "$server"
	wait_until is_gone "$server"
	rm "$HOME/second.sock.log"
	serve "$HOME/second.sock"
	assert_contains "$(api '/containers/json?all=False')" /lasting
	docker rm -f lasting
}
