# Ports, commits, archives, pausing and volumes, through the link, Docker's own client and docker-py.
# shellcheck disable=SC2016 # the scripts expand inside

load common
load docker

setup_file() {
	docker_setup_file
	serve "$HOME/docker.sock"
}

has_grown() {
	(($(stat -c %s "$1") > $2))
}

# bats test_tags=extra
@test "docker-py publishes ports for a WebSocket, commits, pauses, detaches and follows logs" {
	/usr/bin/python3 -B "$DATA/objects.py" ports commit pause_and_volumes logs_by_line detach versions
}

@test "a published port answers on 127.0.0.1, is listed, comes back after a restart and is freed" {
	port=$(free_port)
	docker run -d --name web --ulimit nofile=1024:1024 -p "$port:8888" --expose 70-71 -P \
		python python3 -c "$(<"$DATA/server.py")"
	wait_until has_logged web listening
	assert_equal "$(curl -s --noproxy '*' "http://127.0.0.1:$port")" hello
	assert_equal "$(docker port web 8888)" "127.0.0.1:$port"
	[[ $(docker port web) == "70/tcp -> 127.0.0.1:"*"71/tcp -> "*"8888/tcp -> 127.0.0.1:$port" ]]
	assert_contains "$(docker ps -f name=web --format '{{.Ports}}')" "127.0.0.1:$port->8888/tcp"

	run -125 once -p "$port:80" -- true
	assert_contains "$output" "127.0.0.1:$port: Address already in use"
	docker restart web
	wait_until curl -s --noproxy '*' "http://127.0.0.1:$port"
	docker stop web
	assert_equal "$(docker port web)$(field web 'json .NetworkSettings.Ports')" '{}'
	once -p "$port:80" -- true
	for bad in 0 70000 80/udp 1-2:80-85 nowhere:1:2; do
		run -125 once -p "$bad" -- true
	done
}

@test "diff, export and commit see additions, deletions, and a replaced and a renamed directory" {
	mkdir bound
	touch bound/outside
	idle changed -v "$PWD/bound:/bound" -e KEPT=1 -l own=1
	docker exec changed sh -c 'echo new >/etc/new; chmod 0 /etc/new; ln /etc/new /etc/twin; rm /etc/passwd
		rm -r /etc/skel; mkdir /etc/skel; mv /etc/default /etc/moved'
	run -0 docker diff changed
	for line in 'C /etc' 'A /etc/new' 'D /etc/passwd' 'D /etc/skel/.bashrc' 'D /etc/default' 'A /etc/moved'; do
		grep -qxF "$line" <<<"$output" || fail "no '$line' in $output"
	done
	refute_contains "$output" /usr

	docker commit -c 'ENV A="x y" B=${KEPT}2' -c 'CMD echo "$A $B $PWD"' -c 'workdir /w' \
		-c 'LABEL k=v' -c 'STOPSIGNAL SIGUSR1' -c 'EXPOSE 80' changed mine:1
	docker export -o root.tar changed
	docker save -o saved.tar mine:1
	tar -xOf saved.tar "$(tar -xOf saved.tar manifest.json | jq -r '.[0].Layers[0]')" | tar -t | sort >committed
	tar -tf root.tar | sort >exported
	assert_equal "$(comm -3 committed exported | grep -v '^sys/\|^etc/host\|^etc/resolv' | grep -v /$)" ""
	assert_equal "$(grep -c '^etc/new$\|^etc/twin$\|^etc/moved/$' exported)" 3
	run -1 grep '^etc/passwd$\|^etc/skel/.\|^etc/default\|outside\|^proc/.\|^sys/.' exported

	skopeo copy --quiet --tmpdir "$PWD" oci-archive:saved.tar:1 dir:from-layout
	skopeo copy --quiet --tmpdir "$PWD" docker-archive:saved.tar dir:from-archive
	run -0 skopeo inspect --tmpdir "$PWD" docker-archive:saved.tar
	assert_json '.Labels == {own: "1", k: "v"}'
	docker rm -f changed
	docker rmi mine:1
	assert_equal "$(docker load -i saved.tar)" "Loaded image: mine:1"
	assert_equal "$(docker run --pull never --name again --network none mine:1)" "x y 12 /w"
	assert_equal "$(field again '.Config.StopSignal}} {{.Config.Labels.k}} {{json .Config.ExposedPorts')" \
		'SIGUSR1 v {"80/tcp":{}}'
}

# bats test_tags=user-only
@test "a commit with no name is dangling until it is tagged, and a bad one changes nothing" {
	docker create --name plain --read-only bash true
	run -1 docker commit -c 'RUN true' plain bad
	assert_contains "$output" "RUN is not a valid change command"
	run -1 docker save -o kept.tar bad
	assert_equal "$(ls)" ""
	id=$(docker commit -c 'VOLUME /etc/skel' plain)
	assert_equal "$(docker images --no-trunc -f dangling=true --format '{{.Repository}} {{.ID}}')" "<none> $id"
	docker run --pull never --rm --read-only --network none "$id" sh -c 'echo >>/etc/skel/.bashrc'
	docker tag "$id" named
	assert_equal "$(docker images -q -f dangling=true)" ""
	assert_contains "$(docker rmi named)" "Deleted: $id"
}

# bats test_tags=user-only
@test "save takes all the tags of a bare name, and what it writes of an id loads again" {
	id=$(docker build -q -t few:1 -t few:2 - <<<$'FROM scratch\nLABEL kept=1')
	run -0 sh -c 'docker save few | tar -xO manifest.json'
	assert_json '.[0].RepoTags | sort == ["few:1", "few:2"]'
	docker save -o saved.tar "$id"
	docker rmi few:1 few:2
	run -0 docker load -i saved.tar
	assert_equal "$(field "${output#Loaded image ID: }" '.Config.Labels.kept}} {{.RepoTags')" '1 []'
	run -125 tuckbox image import saved.tar
	assert_contains "$output" 'it carries no name'
}

@test "a paused container does nothing until it is unpaused, and can be copied from and stopped" {
	mkdir out
	docker run -d --name ticking --network none -v "$PWD/out:/out" bash \
		sh -c 'trap "exit 3" TERM; while :; do echo >>/out/ticks; done'
	wait_until test -s out/ticks
	docker pause ticking
	size=$(stat -c %s out/ticks)
	[[ $(docker ps -f status=paused --format '{{.Names}} {{.Status}}') == "ticking Up "*" (Paused)" ]]
	docker cp ticking:/etc/passwd .
	run -1 docker exec ticking true
	assert_contains "$output" "is paused"
	assert_contains "$(docker top ticking aux)" 'while :; do'
	assert_equal "$(stat -c %s out/ticks)" "$size"
	docker unpause ticking
	wait_until has_grown out/ticks "$size"
	docker pause ticking
	docker stop ticking
	assert_equal "$(field ticking '.State.ExitCode}} {{.State.Paused')" "3 false"
}

@test "a new volume starts with the image's files, unless it has files or nocopy" {
	once -v filled:/etc/skel -- 'test -s /etc/skel/.bashrc && rm /etc/skel/.bashrc && touch /etc/skel/own'
	once -v filled:/etc/skel -- 'test ! -e /etc/skel/.bashrc && test -e /etc/skel/own'
	assert_equal "$(stat -c %u "$(docker volume inspect -f '{{.Mountpoint}}' filled)/.profile")" "$EUID"
	assert_equal "$(once -v bare:/etc/skel:nocopy --mount dst=/etc/default,volume-nocopy -- 'ls -A /etc/skel /etc/default' | xargs)" \
		"/etc/default: /etc/skel:"
	run -1 docker volume rm ..
	docker volume rm filled bare
}

# bats test_tags=user-only
@test "the detach keys leave an exec and a run going, through either client" {
	need_real_docker
	idle host
	mkdir config
	echo '{"detachKeys": "ctrl-x"}' >config/config.json
	script='echo up; read -r; exec sleep 1'
	run -0 on_terminal await:up type:$'\x10\x11' -- docker exec -it host bash -c "$script" linked
	run -0 on_terminal await:up type:$'\x18' -- docker run -it --detach-keys ctrl-x --name own bash bash -c "$script"
	client=("$REAL_DOCKER" --host "$DOCKER_HOST" --config config)
	run on_terminal await:up type:$'\x18' -- "${client[@]}" exec -it host bash -c "$script" served
	run on_terminal await:up type:$'\x18' -- "${client[@]}" run -it --name real bash bash -c "$script"
	runs_inside host linked
	runs_inside host served
	assert_equal "$(field own .State.Status) $(field real .State.Status)" "running running"
	docker rm -f host own real
}

# bats test_tags=user-only
@test "an exec whose carrier was killed counts as killed, whoever has its pid now" {
	idle carrier
	api() { curl -s --unix-socket "${DOCKER_HOST#unix://}" "${@:2}" "http://docker$1"; }
	id=$(api /containers/carrier/exec -d '{"Cmd": ["sleep", "100"]}' | jq -r .Id)
	background curl -s --unix-socket "${DOCKER_HOST#unix://}" -d '{}' "http://docker/exec/$id/start"
	wait_until runs_inside carrier 100
	record=$(echo "$TUCKBOX_HOME"/state/containers/*/execs/"$id")
	wait_until grep -q '"Running":true' "$record"
	run -0 api "/exec/$id/json"
	assert_json '.Running'
	pid=$(jq .Pid <<<"$output")
	kill -KILL "$pid"
	wait_until is_gone "$pid"
	sed -i "s/\"Pid\":$pid/\"Pid\":$$/" "$record"
	run -0 api "/exec/$id/json"
	assert_json '.Running == false and .ExitCode == 137'
	docker rm -f carrier
}

# bats test_tags=user-only
@test "a root is not mounted again while an earlier sandbox has its files" {
	idle twice
	docker stop twice
	exec {lock}<"$TUCKBOX_HOME/state/containers/$(field twice .Id)/files/root"
	flock --shared "$lock"
	run -1 docker start twice
	flock --unlock "$lock"
	docker start twice
	docker rm -f twice
}

# bats test_tags=user-only
@test "a container that is removed leaves no pin on its image" {
	local id
	id=$(docker create bash true)
	[[ $(find "$TUCKBOX_HOME/images/pins" -lname "*/$id") ]]
	docker rm "$id"
	assert_equal "$(find "$TUCKBOX_HOME/images/pins" -lname "*/$id")" ""
}
