# --publish and `session ports`. serve.bats has the ports that remote callers reach.

load common
load confined
load session

SERVER=$BATS_TEST_DIRNAME/ports/server.py

echoes() {
	python3 "$BATS_TEST_DIRNAME/ports/client.py" "$@"
}

# serve OPTION... -- ADDRESS PORT [once]: sets $client, and $published to the host's side
serve() {
	rm -f out
	background tuckbox run --file "$SERVER" --timeout 100 "$@" >out 2>err
	client=$!
	wait_until grep -qs listening out
	published=$(sed -n 's/^tuckbox: port [0-9]* is published at //p' err)
}

@test "a port is published on the host's loopback in every network mode" {
	local net port
	port=$(free_port)
	for net in none allow:example.test outbound host; do
		serve --net "$net" --publish "$port" -- 127.0.0.1 "$port" once
		assert_equal "${published%:*}" 127.0.0.1
		run ! echoes "127.0.0.2:${published#*:}"
		echoes "$published"
		wait "$client"
	done
}

# bats test_tags=user-only
@test "a server may listen on any address, and its last bytes arrive after it has exited" {
	local address port addresses=(0.0.0.0 tuckbox)
	[[ ! -e /proc/net/if_inet6 ]] || addresses+=(::1 ::)
	port=$(free_port)
	for address in "${addresses[@]}"; do
		serve --publish "127.0.0.2:$port:8000" -- "$address" 8000 once
		echoes "127.0.0.2:$port" 20000000
		wait "$client"
	done
}

@test "the relay is confined in the sandbox's network, and opens no way out" {
	local port relay
	port=$(free_port)
	background python3 "$SERVER" 127.0.0.1 "$port" >host
	wait_until grep -q listening host
	echoes "127.0.0.1:$port"
	serve --publish "$port" -- 127.0.0.1 8000
	run ! echoes "$published"
	relay=$(ss -Hltnp "src $published" | sed 's/.*pid=\([0-9]*\).*/\1/')
	assert_confined "$relay"
	[[ $(readlink "/proc/$relay/ns/net") != $(readlink /proc/self/ns/net) ]]
	run ! tuckbox run --file "$BATS_TEST_DIRNAME/ports/client.py" --publish "$port" -- "127.0.0.1:$port"
	assert_contains "$output" ConnectionRefusedError
	kill "$client"
	wait_until is_gone "$relay"
}

# bats test_tags=user-only
@test "connections beyond the bound wait, and are served when others end" {
	serve --publish 8000 --pids 1000 -- 127.0.0.1 8000
	python3 - "${published#*:}" <<-'EOF'
		import select, socket, sys
		held = [socket.create_connection(("127.0.0.1", int(sys.argv[1]))) for _ in range(513)]
		held[-1].sendall(b"late")
		held[-1].shutdown(socket.SHUT_WR)
		assert not select.select(held[-1:], [], [], 0.5)[0]
		held[0].close()
		held[-1].settimeout(60)
		assert held[-1].recv(4) == b"late"
	EOF
}

# bats test_tags=user-only
@test "a mapping that cannot be made is an error that says why, and nothing runs" {
	local row
	serve --publish 8000 -- 127.0.0.1 8000
	for row in 'http=from 1 to 65535' '70000=from 1 to 65535' '53/udp=only TCP' \
		'0.0.0.0:80=ADDRESS::PORT' 'example:80:80=is no address' \
		"${published#*:}:80=name another port of the host"; do
		run -125 tuckbox run bash 'echo ran' --publish "${row%%=*}"
		assert_contains "$output" "${row#*=}"
		refute_contains "$output" $'ran\n'
	done
}

@test "a live session keeps its ports between calls, and takes more" {
	run -125 tuckbox session ports web 8000
	assert_contains "$output" "no live sandbox"
	tuckbox run python --session web --lifecycle idle --publish 8000 --copy "$SERVER" '
import subprocess, sys
for port in "8000", "9000":
    subprocess.Popen([sys.executable, "server.py", "127.0.0.1", port], stdout=-1).stdout.readline()'
	run -0 tuckbox session ports web
	published=${output#8000 -> }
	echoes "$published"
	run -0 tuckbox session ports web 8000 9000 --json
	assert_json "map(.port) == [8000, 9000] and .[0].hostPort == ${published#*:}"
	echoes "127.0.0.1:$(jq '.[1].hostPort' <<<"$output")"
	tuckbox session close web
	run ! echoes "$published"
	run -0 tuckbox session ports web --json
	assert_output '[]'
}
