# The call sequences of agent frameworks that spawn `docker` from PATH.
# shellcheck disable=SC2016,SC2154 # the scripts expand inside; run sets $stderr

load common
load docker

liteflow_start() {
	docker run -d --name "$1" --memory=536870912 --cpus=1 --network=none --init --cap-drop=ALL \
		--security-opt=no-new-privileges:true --pids-limit=64 bash sh -c 'while :; do sleep 3600; done'
}

@test "LiteFlow: a container's life, and its name again at once" {
	id=$(liteflow_start flow)
	[[ $id =~ ^[0-9a-f]{64}$ ]]
	assert_equal "$(docker inspect -f '{{.State.Running}}' "$id")" true
	docker exec "$id" mkdir -p /workspace
	run -3 docker exec -w /workspace "$id" sh -c 'pwd; echo kept >file; rm -r /var/log; exit 3'
	assert_output /workspace

	run -0 docker stop --time=30 "$id"
	assert_output "$id"
	run -0 docker inspect --type container --format \
		'{"id":{{json .Id}},"name":{{json .Name}},"image":{{json .Config.Image}},"status":{{json .State.Status}}}' -- "$id"
	assert_output '{"id":"'"$id"'","name":"/flow","image":"bash","status":"exited"}'
	run -0 docker start "$id"
	assert_output "$id"
	run -0 docker exec "$id" sh -c 'test ! -e /var/log && cat /workspace/file'
	assert_output kept

	docker rm --force "$id"
	again=$(liteflow_start flow)
	docker rm --force "$again"
	run -1 --separate-stderr docker inspect --type container -- "$id"
	assert_contains "${stderr,,}" "no such container:"
	run -1 --separate-stderr docker inspect -f '{{.State.Running}}' "$id"
	assert_contains "${stderr,,}" "no such object:"
}

@test "LiteFlow: a 50 MB binary workspace is saved and restored" {
	first=$(liteflow_start saved)
	second=$(liteflow_start restored)
	docker exec "$first" sh -c 'mkdir -p /workspace/a && head -c 50M /dev/urandom >/workspace/a/noise'
	docker exec "$first" tar -cf - -C /workspace . >snapshot.tar
	docker exec "$second" mkdir -p /workspace
	docker exec -i "$second" tar -xf - -C /workspace <snapshot.tar
	assert_equal "$(docker exec "$second" cksum /workspace/a/noise)" "$(docker exec "$first" cksum /workspace/a/noise)"
	(($(stat -c %s snapshot.tar) > 50 << 20))
	docker rm --force "$first" "$second"
}

@test "LiteFlow: a stdin that never closes, the longest argument, and files of other owners" {
	id=$(liteflow_start odd)
	mkfifo stdin
	run -0 docker exec "$id" cat <>stdin
	long=$(head -c $((128 * 1024 - 20)) /dev/zero | tr '\0' x)
	run -0 docker exec "$id" sh -c "a=$long; echo \${#a}"
	assert_output ${#long}

	echo theirs >file
	tar -cf foreign.tar --owner=4242 --group=4242 file
	# As under Docker, a root without CHOWN gets the file and cannot give it away.
	run -2 docker exec -i "$id" tar -xf - -C /tmp <foreign.tar
	assert_contains "$output" 'Operation not permitted'
	assert_equal "$(docker exec "$id" cat /tmp/file)" theirs
	docker rm --force "$id"
}

clodds_start() {
	docker run --name "$1" --rm -d --cap-drop ALL --security-opt no-new-privileges --pids-limit 256 \
		-v "$PWD:/workspace$2" -w /workspace --network "$3" -m 256m --cpus 0.5 bash sh -lc "$4"
}

@test "Clodds: wait and logs still answer once a container has removed itself" {
	docker info >/dev/null
	clodds_start job "" bridge 'echo made >result; echo out; echo err >&2; exit 4'
	wait_until is_absent job
	run -0 docker wait job
	assert_output 4
	run -0 --separate-stderr docker logs job
	assert_equal "$output $stderr" "out err"
	assert_equal "$(stat -c %u:%s result)" "$EUID:5"
	run -0 --separate-stderr docker rm -f job
	assert_output ""

	clodds_start job :ro none 'trap "echo term" TERM; touch result; echo up; while :; do sleep 1 & wait; done'
	wait_until has_logged job up
	assert_equal "$(docker kill -s TERM job)" job
	wait_until has_logged job term
	has_logged job "Read-only file system"
	assert_equal "$(docker kill -s KILL job)" job
	assert_equal "$(docker wait job)" 137
}

@test "Clodds: a directory and a mount point are made under --read-only" {
	tuckbox docker tag python python:3.11-slim
	echo 'print(6 * 7)' >script.py
	run -0 docker run --name code --rm -e K=V -v "$PWD/script.py:/script:ro" --network none -w /sandbox -m 256m \
		--cpus 0.5 --read-only --cap-drop ALL python:3.11-slim python3 -c \
		'import os; exec(open("/script").read()); print(os.getcwd(), os.environ["K"], os.access("/", os.W_OK))'
	assert_output $'42\n/sandbox V False'
}

# bats test_tags=user-only
@test "Clodds: the reports" {
	run -0 docker version --format '{{.Client.Version}}|{{.Server.Version}}'
	[[ $output =~ ^[0-9.]+\|[0-9.]+$ ]]
	run -0 docker version --format '{{json .Client}}'
	assert_json '.Version and .ApiVersion and .Os == "linux"'

	id=$(docker run -d --name shown --network none -m 64m bash sh -c 'seq 5; sleep 100')
	run -0 docker ps --format '{{.ID}}|{{.Names}}|{{.Image}}|{{.Status}}|{{.Ports}}|{{.CreatedAt}}'
	[[ $output == "${id:0:12}|shown|bash|Up "*"||"20??-??-??\ * ]]
	run -0 docker stats "$id" --no-stream --format '{{.CPUPerc}}|{{.MemUsage}}|{{.MemPerc}}|{{.NetIO}}|{{.BlockIO}}'
	[[ $output =~ ^[0-9.]+%\|[0-9.]+[KM]iB\ /\ 64MiB\|[0-9.]+%\|0B\ /\ 0B\|0B\ /\ 0B$ ]]
	wait_until has_logged shown 5
	background docker logs -f --tail 2 shown >followed
	follower=$!
	wait_until test -s followed
	docker stop -t 10 shown
	wait "$follower"
	assert_equal "$(xargs <followed)" "4 5"
	run -0 docker ps -a --format '{{json .}}'
	assert_json '.Names == "shown" and .State == "exited"'

	run -0 docker images --format '{{.ID}}|{{.Repository}}|{{.Tag}}|{{.Size}}|{{.CreatedAt}}' bash
	[[ $output =~ ^[0-9a-f]{12}\|bash\|latest\|[0-9.]+MB\|20 ]]
	run -0 docker images --format '{{json .}}'
	assert_json -s 'any(.Repository == "python")'
	run -0 docker container prune -f
	assert_contains "$output" "$id"
	assert_equal "$(docker ps -aq)" ""
}

@test "ZeroClaw: with a cleared environment" {
	bare=(env -i "PATH=$PATH" "TUCKBOX_HOME=$TUCKBOX_HOME")
	[[ $("${bare[@]}" docker --version) == "Docker version "* ]]
	run -0 "${bare[@]}" NAME=passed docker run --rm --init --interactive --network none --memory 512m --cpus 1 \
		--read-only --env NAME --volume "$PWD:/workspace:rw" --workdir /workspace bash sh -c 'cat >made; echo $NAME' <<<typed
	assert_output passed
	run -0 "${bare[@]}" docker run --rm --memory 512m --cpus 1.0 --network none -v "$PWD:$PWD:ro" --workdir "$PWD" bash cat made
	assert_output typed
}

@test "killing the client's process group ends its output, and a foreground run or exec" {
	idle host
	mkfifo output
	for command in "run --rm --name timed --network none bash" "exec host"; do
		# shellcheck disable=SC2086 # the words of the command
		background sh -c 'exec setsid "$@" >output 2>&1' - docker $command sh -c 'sleep 4711 & echo up; wait'
		client=$!
		{ read -r && kill -KILL -- "-$client" && timeout 30 cat; } <output
	done
	wait_until is_absent timed
	wait_until not runs_inside host 4711
	has_field host .State.Running true
	docker rm -f host
}
