# Containers through the command line: defaults, options, limits, refusals and faults.
# shellcheck disable=SC2016,SC2154 # the scripts expand inside; run sets $stderr
# bats file_tags=user-only

load common
load docker

@test "the exit codes are Docker's" {
	run -7 once -- 'exit 7'
	run -125 docker run --bogus bash
	assert_contains "$output" "unknown flag: --bogus"
	run -125 docker run --pull never nowhere
	assert_contains "$output" "No such image: nowhere"
	assert_contains "$output" "tuckbox image pull nowhere"
	run -126 docker run --rm --network none bash /etc/passwd
	run -127 docker run -d --name unstarted --network none bash missing
	has_field unstarted '.State.Status}} {{.State.ExitCode' "created 127"
	run -125 docker run --name unstarted bash
	assert_contains "$output" 'The container name "/unstarted" is already in use'
	run -1 docker exec unstarted true
	assert_contains "$output" "is not running"
	run -1 docker stop nobody
	assert_output "Error response from daemon: No such container: nobody"
	run -125 docker run --name ../up bash
	assert_contains "$output" "Invalid container name"
}

@test "what is not supported is refused by name, and nothing is made" {
	before=$(docker ps -aq)
	for flag in --privileged --cap-add=SYS_ADMIN --gpus=all --pid=host --restart=always \
		--network=other --security-opt=seccomp=unconfined --health-cmd=true --dns=192.0.2.1; do
		run -125 docker run "$flag" bash true
		[[ $output == *"${flag%%=*}"*"is not supported by tuckbox"* ]] || fail "$flag: $output"
	done
	for command in buildx compose "network create"; do
		# shellcheck disable=SC2086 # the words of the command
		run -1 docker $command x
		assert_contains "$output" "'docker ${command% *}' is not supported"
	done
	assert_equal "$(docker ps -aq)" "$before"
	once --privileged=false --restart=no -- true
}

@test "the defaults are root, a writable root, and the owner's ceilings with no clock" {
	fresh_home
	printf '%s\n' '[ceilings]' 'memory = 300M' 'pids = 77' 'timeout = 10ms' 'output = 8k' >"$TUCKBOX_HOME/config.ini"
	run -0 once -- 'sleep 0.1; touch /new /usr/bin/new; echo $(id -u) $HOME $PWD $(cat /sys/fs/cgroup/memory.max)'
	assert_output "0 /root / $((300 << 20))"
	assert_equal "$(once -- 'head -c 100000 /dev/zero' | wc -c)" 100000
	run -125 once -m 301m -- true
	assert_contains "$output" "above the ceiling of 300M"
	run -125 once --pids-limit 78 -- true
	run -1 once --read-only -- 'touch /tmp/new'
}

@test "the network is outbound unless it is none" {
	routes='wc -l </proc/net/route'
	(($(docker run --rm bash sh -c "$routes") > $(once -- "$routes")))
}

@test "the image gives the user, variables, directory, entry point and command" {
	assemble layer layer.tar busybox
	assemble saved saved.tar --arch "$(dpkg --print-architecture)" --tag told:1 --config \
		'{"User": "guest", "Env": ["A=1", "B=2"], "WorkingDir": "/code", "Entrypoint": ["sh", "-c"], "Cmd": ["echo $(id -u):$(id -g) $A$B $PWD"]}' layer.tar
	assert_equal "$(docker load -i saved.tar)" "Loaded image: told:1"
	assert_equal "$(docker run --rm --network none -e B=3 told:1)" "405:100 13 /code"
	assert_equal "$(docker run --rm --network none -u 7:8 -w /a/b told:1)" "7:8 12 /a/b"
	assert_equal "$(docker run --rm --network none told:1 'echo own')" own
	assert_equal "$(docker run --rm --network none --entrypoint echo told:1)" ""
	run -125 docker run --rm --network none -u stranger told:1
	assert_contains "$output" "unable to find user stranger"

	# A container keeps its image, whatever becomes of the name.
	docker create --name keeps --network none told:1
	run -1 docker rmi told:1
	assert_contains "$output" "is using its referenced image"
	docker tag bash told:1
	assert_equal "$(docker start -a keeps)" "405:100 12 /code"
}

@test "variables, labels, host names and ulimits arrive" {
	printf '\xef\xbb\xbf# comment\r\n  A=1 "x"\r\n\r\nFROM_HOST\nUNSET\nB=file\n' >variables
	FROM_HOST=h run -0 once --env-file variables -e B=flag -h box --add-host db:192.0.2.7 --ulimit nofile=50:60 --ulimit fsize=512000 -- \
		'echo "$A|$FROM_HOST|${UNSET-no}|$B" $(hostname) $(getent hosts db) $(ulimit -n; ulimit -Hn; ulimit -f); getent hosts box >/dev/null'
	assert_output '1 "x"|h|no|flag box 192.0.2.7 db 50 60 1000'

	docker create --name labelled -l com.example.a=1 -l b bash
	assert_equal "$(docker ps -a -f label=com.example.a=1 -f name=^lab --format '{{.Names}} {{.Label "com.example.a"}}')" "labelled 1"
	assert_equal "$(docker ps -aq -f label=com.example.a=2)" ""
}

# bats test_tags=user-only
@test "a ulimit above the user's hard limit, as OpenHands asks for, gets that limit" {
	run -0 once --ulimit nofile=2000000000:2000000000 --ulimit memlock=-1:-1 -- 'ulimit -n; ulimit -l'
	assert_output "$(ulimit -Hn)"$'\n'"$(ulimit -Hl)"
}

# bats test_tags=kernel,extra
@test "the memory limit gives OOMKilled, and an exit code of 137 does not" {
	hog='{ head -c 40M /dev/zero; sleep 100; } | tail'
	run -137 docker run --name hog --network none -m 16m bash sh -c "$hog"
	has_field hog .State.OOMKilled true
	run -137 docker run --name liar --network none -m 16m bash sh -c 'exit 137'
	has_field liar .State.OOMKilled false

	idle survivor -m 16m
	run -137 docker exec survivor sh -c "$hog"
	has_field survivor '.State.Running}} {{.State.OOMKilled' "true true"
}

@test "the pids, tmpfs and disk limits hold" {
	run once --pids-limit 5 -- 'for i in 1 2 3 4 5 6 7 8; do sleep 300 & done; echo all'
	assert_contains "$output" "Cannot fork"
	run -1 once --tmpfs /t:size=64k -- 'head -c 32k /dev/zero >/t/a && echo fits && head -c 64k /dev/zero >/t/b'
	assert_contains "$output" $'fits\nhead: '
	run -126 once --mount type=tmpfs,dst=/t -- 'cp /bin/true /t && /t/true'
	once --tmpfs /t:exec -- 'cp /bin/true /t && /t/true'
	run -137 docker run --name filler --network none --storage-opt size=1m bash sh -c 'head -c 8M /dev/zero >/big; sleep 100'
	assert_output "tuckbox: ended at the disk limit of 1M"
}

@test "volumes count against the disk limit, and a bind of the host does not" {
	local limited=(docker run --rm --network none --storage-opt size=4m)
	for options in "-v /v" "-v counted:/v" "--read-only -v /v"; do
		# shellcheck disable=SC2086 # several words
		run -137 "${limited[@]}" $options bash sh -c 'head -c 16M /dev/zero >/v/big; sleep 100'
		assert_contains "$output" "ended at the disk limit of 4M"
	done
	"${limited[@]}" -v counted:/v bash rm /v/big
	"${limited[@]}" -v counted:/v bash sh -c 'head -c 1M /dev/zero >/v/small; sleep 0.6'
	"${limited[@]}" -v "$PWD:/v" bash sh -c 'head -c 16M /dev/zero >/v/big; sleep 0.6'
}

@test "streams are binary-clean and not capped, and the log is bounded" {
	head -c 24M /dev/urandom >noise
	docker run -i --name echoing --network none --log-opt max-size=1m bash cat <noise | cmp - noise
	docker logs echoing >log
	size=$(stat -c %s log)
	((size > 400 << 10 && size <= 1 << 20))
	tail -c "$size" noise | cmp - log
}

@test "logs take a tail, times and both streams" {
	docker run --name lines --network none bash sh -c 'printf "a\nb"; sleep 0.05; printf "c\n"; sleep 0.05; echo d >&2'
	run -0 --separate-stderr docker logs --tail 2 lines
	assert_equal "$output|$stderr" "bc|d"
	last=$(docker logs -t lines 2>&1 | tail -1)
	[[ $last =~ ^20[0-9T:.-]{27}Z\ d$ ]]
	assert_equal "$(docker logs --since "${last% *}" lines 2>&1)" d
	assert_equal "$(docker logs --until 1h lines 2>&1)" ""
}

@test "stop waits out its grace, restart keeps the files, and signals reach a foreground run" {
	docker run -d --rm --name stubborn --network none bash sh -c 'trap "" TERM; echo x >>/runs; wc -l </runs; sleep 100'
	wait_until has_logged stubborn 1
	docker restart -t 0 stubborn
	wait_until has_logged stubborn 2
	background docker stop -t 1 stubborn
	assert_equal "$(docker wait stubborn)" 137

	background docker run --name polite --network none bash sh -c 'trap "exit 9" TERM; echo up; sleep 100 & wait' >said
	client=$!
	wait_until test -s said
	kill -TERM "$client"
	wait "$client" || assert_equal $? 9
	has_field polite .State.ExitCode 9
}

@test "what an exec leaves running lives on, until the container stops" {
	idle busy
	run -0 docker exec busy sh -c 'mkfifo /go; (read -r _ </go; echo late; exec sleep 4712) & echo early'
	assert_output early
	docker exec busy sh -c 'echo >/go'
	docker exec -d busy sleep 4713
	wait_until runs_inside busy 4712
	runs_inside busy 4713
	background docker exec busy sleep 4714
	client=$!
	wait_until runs_inside busy 4714
	docker restart busy
	code=0
	wait "$client" || code=$?
	assert_equal "$code" 137
	not runs_inside busy 4712
	not runs_inside busy 4713
}

@test "a terminal has its size, and Ctrl-P Ctrl-Q leaves the container running" {
	run -5 on_terminal await:'30 100' size:40,120 await:'40 120' type:$'\r' -- docker run --rm -it --network none bash \
		bash -c "$RESIZING"
	run -0 on_terminal await:up type:$'\x10\x11' -- docker run -it --name left --network none bash sh -c 'echo up; sleep 100'
	has_field left .State.Running true
	run -0 on_terminal -- docker exec -it left sh -c 'stty size; echo $TERM'
	assert_output $'30 100\r\nxterm\r'
	run -1 docker run -it bash </dev/null
	assert_output "the input device is not a TTY"
}

@test "of many callers one gets a name" {
	for _ in 1 2 3 4 5 6 7 8; do
		docker create --name contested bash >>ids 2>/dev/null &
	done
	wait
	assert_equal "$(wc -l <ids)" 1
	assert_equal "$(field contested .Id)" "$(<ids)"
}

@test "a killed monitor leaves an exited container that starts again with its files" {
	idle orphan
	docker exec orphan touch /kept
	kill -KILL "$(field orphan .State.Pid)"
	wait_until has_field orphan '.State.Status}} {{.State.ExitCode' "exited 137"
	docker start orphan
	docker exec orphan test -e /kept

	idle fleeting --rm
	kill -KILL "$(field fleeting .State.Pid)"
	wait_until is_absent fleeting
	idle fleeting
}

@test "status shows containers, stop keeps their files, and cleanup removes a named one only when asked" {
	fresh_home
	idle counted
	docker exec counted touch /kept
	assert_contains "$(tuckbox status)" counted
	tuckbox stop
	has_field counted .State.Status exited
	docker cp counted:/kept .
	tuckbox cleanup --older-than 0
	has_field counted .State.Status exited
	tuckbox cleanup --named --older-than 0
	is_absent counted
	once -- true
	assert_equal "$(find "$TUCKBOX_HOME/state/containers" -mindepth 2)" ""
}

@test "only a container that nobody named or stopped expires" {
	fresh_home
	printf '[sessions]\nkeep_exited = 1ms\n' >"$TUCKBOX_HOME/config.ini"
	docker run --name named --network none bash true
	docker run --network none bash true
	stopped=$(docker run -d --network none bash sleep 100)
	docker stop "$stopped"
	rm "$TUCKBOX_HOME/state/containers/tidied"
	assert_equal "$(docker ps -aq --no-trunc | xargs)" "$stopped $(field named .Id)"
}

@test "a record of a newer format is refused by name" {
	id=$(docker create bash)
	sed -i 's/"Version":1/"Version":2/' "$TUCKBOX_HOME/state/containers/$id/container.json"
	run -1 docker start "$id"
	assert_contains "$output" "has format 2"
	rm -r "$TUCKBOX_HOME/state/containers/$id"
}
