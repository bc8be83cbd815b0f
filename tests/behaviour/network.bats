# Each network mode, between the hosts of network/lab.py. Nothing here has a route out of the lab.

load common
load confined

setup_file() {
	local as_user=()
	common_setup_file
	((EUID == 0)) || as_user=(--map-current-user --keep-caps)
	cd "$BATS_FILE_TMPDIR" || return
	background unshare "${as_user[@]}" --net --mount python3 "$BATS_TEST_DIRNAME/network/lab.py"
	export LAB=$!
	wait_until test -e ready
}

# The command takes the place of nsenter, so that $! is the command's own.
IN_LAB=(nsenter --target "${LAB-}" --net --mount --wd=.)
((EUID == 0)) || IN_LAB+=(--user --preserve-credentials)

# reach NET 'HOW=TARGET WHO'...: each is answered by that host, or is closed. Leaves the result.
reach() {
	local net=$1
	shift
	run -0 --separate-stderr "${IN_LAB[@]}" tuckbox run --json --net "$net" \
		--file "$BATS_TEST_DIRNAME/network/reach.py" -- "${@%% *}"
	assert_equal "$(jq -j '.stdout, .stderr' <<<"$output")" "$(printf '%s\n' "$@")"
}

# Starts a run that does $FIRST and waits, and sets $client and $helper.
hold() {
	rm -f started
	background "${IN_LAB[@]}" tuckbox run bash "${FIRST-}"$'\n''echo yes; sleep 100' --timeout 100 "$@" >started
	client=$!
	wait_until test -s started
	helper=$(pgrep -P "$client" -x tuckbox-net)
}

@test "none reaches nothing, and host all that the host does" {
	reach none 'tcp=203.0.113.2 closed' 'udp=203.0.113.2 closed' 'tcp=far.test closed' \
		'tcp=127.0.0.1:8000 closed'
	reach host 'tcp=far.test far' 'udp=10.9.0.2 far' 'tcp=127.0.0.1:8000 near'
}

@test "allow reaches the listed hosts, by proxy or not, and reports the rest" {
	reach 'allow:far.test:8000,*.far.test,far6.test' \
		'url=far.test:8000 far' 'tunnel=far.test:8000 far' 'tcp=far.test:8000 far' \
		'url=a.b.far.test far' 'tcp=C.far.test:8000 far' 'url=far6.test far' 'tcp=far6.test far' \
		'url=far.test closed' 'tunnel=far.test:80 closed' 'tcp=far.test closed' \
		'url=203.0.113.2:8000 closed' 'tcp=203.0.113.2:8000 closed' 'udp=203.0.113.2 closed' \
		'tcp=secret.other.test closed' 'url=secret.other.test closed'
	assert_json '[.denied[] | [.name, .count, .allow]] == [
		["far.test:80", 3, "--net allow:far.test:80"],
		["203.0.113.2:8000", 1, "--net allow:203.0.113.2:8000"],
		["secret.other.test", 1, "--net allow:secret.other.test"],
		["secret.other.test:80", 1, "--net allow:secret.other.test:80"]]'
	refute_contains "$(cat "$BATS_FILE_TMPDIR/queries")" secret
}

@test "an allowed name may not lead to the host or a private address, unless that is listed" {
	reach allow:lan.test,own.test,loop.test,mixed.test \
		'url=lan.test closed' 'tcp=lan.test closed' 'url=own.test closed' \
		'tunnel=loop.test:8000 closed' 'url=mixed.test far'
	assert_json '.denied[0].allow == "--net allow:lan.test:80,10.9.0.2:80"'
	reach 'allow:lan.test:80,10.9.0.2:80,127.0.0.1:8000,[fd09::2]' \
		'url=lan.test far' 'tcp=10.9.0.2 far' 'tcp=10.9.0.2:8000 closed' 'url=[fd09::2] far' \
		'url=127.0.0.1:8000 near' 'tcp=127.0.0.1 closed' 'tunnel=127.0.0.1:80 closed'
	reach allow: 'url=far.test closed'
}

# bats test_tags=user-only
@test "under allow the program keeps its localhost and its ports, and bodies pass whole" {
	run -0 "${IN_LAB[@]}" tuckbox run python --net allow:far.test:8000 '
import concurrent.futures, http.client, http.server, os, threading, urllib.request as web
own = http.server.HTTPServer(("", 8000), http.server.SimpleHTTPRequestHandler)
own.RequestHandlerClass.log_message = lambda *_: None
threading.Thread(target=own.serve_forever, daemon=True).start()
open("who", "w").write("own")
direct = http.client.HTTPConnection("far.test:8000")
direct.request("GET", "/")
print(web.urlopen("http://localhost:8000/who").read(), direct.getresponse().read())
body = os.urandom(8 << 20)
answer = web.urlopen("http://far.test:8000/", body)
print(answer.read() == body, answer.headers["Connection"])
with concurrent.futures.ThreadPoolExecutor(40) as pool:
    print(set(pool.map(lambda _: web.urlopen("http://far.test:8000/").read(), range(240))))'
	assert_output $'b\'own\' b\'far\'\nTrue close\n{b\'far\'}'
}

# bats test_tags=user-only
@test "the ordinary clients of every language work under allow" {
	local allowed=("${IN_LAB[@]}" tuckbox run --net allow:far.test)
	run -0 "${allowed[@]}" node 'fetch("http://far.test").then((r) => r.text()).then(console.log)'
	assert_output far
	run -0 "${allowed[@]}" ruby 'require "net/http"; puts Net::HTTP.get(URI("http://far.test"))'
	assert_output far
	run -0 "${allowed[@]}" bash 'exec 3<>/dev/tcp/far.test/80; printf "GET / HTTP/1.0\n\n" >&3; tail -1 <&3'
	assert_output far
	run -0 "${allowed[@]}" go 'package main
import ("io"; "net/http"; "os")
func main() { r, _ := http.Get("http://far.test"); io.Copy(os.Stdout, r.Body) }'
	assert_output far
}

@test "outbound reaches public addresses by TCP, UDP and DNS, and no others" {
	local how address closed=()
	for how in tcp udp bound-tcp bound-udp; do
		for address in 10.9.0.2 '[fd09::2]' 203.0.113.1 '[2001:db8::1]' 192.0.0.1; do
			closed+=("$how=$address closed")
		done
	done
	reach outbound 'url=far.test far' 'tcp=short:8000 far' 'tcp=far6.test far' \
		'udp=203.0.113.2 far' 'udp=[2001:db8::2] far' 'bound-tcp=203.0.113.2 far' \
		'bound-udp=[2001:db8::2] far' 'tcp=unknown.invalid. closed' 'tcp=127.0.0.1:8000 closed' \
		'tcp=[::1]:8000 closed' 'listen=203.0.113.2 far' "${closed[@]}"
}

# bats test_tags=user-only
@test "pasta starts with the first packet, which is not lost" {
	hold --net outbound
	run ! pgrep -g "$helper" '^pas'
	reach outbound 'udp=203.0.113.2 far'
	reach outbound 'udp=[2001:db8::2] far'
	run -0 "${IN_LAB[@]}" tuckbox run node --net outbound \
		'console.log(require("os").networkInterfaces().eth0[0].cidr)'
	assert_output 192.0.0.2/29
}

# bats test_tags=user-only
@test "when pasta fails, connections fail and a notice gives its reason" {
	printf '#!/bin/sh\necho out of order >&2\n' >pasta
	chmod +x pasta
	run -1 "${IN_LAB[@]}" env PATH="$PWD:$PATH" tuckbox run bash ': </dev/tcp/203.0.113.2/80' --net outbound --json
	assert_json '(.stderr | contains("No route to host")) and (.notices[0].message | contains("out of order"))'
}

# bats test_tags=user-only
@test "the settings open ranges" {
	fresh_home
	printf '[network]\nopen = 10.9.0.2:8000, fd09::/64\n' >"$TUCKBOX_HOME/config.ini"
	reach outbound 'tcp=10.9.0.2:8000 far' 'tcp=10.9.0.2 closed' 'udp=[fd09::2] far' \
		'tcp=203.0.113.1 closed'
	reach allow:lan.test 'url=lan.test:8000 far' 'url=lan.test closed' 'url=10.9.0.2:8000 closed'
	printf '[network]\nopen = lan.test\n' >"$TUCKBOX_HOME/config.ini"
	run -125 tuckbox run bash true
	assert_contains "$output" "config.ini:2"
}

# bats test_tags=root-only
@test "the rule set closes link-local addresses, and those that the host gets later" {
	local namespace
	hold --net outbound
	namespace=/proc/$helper/fd/5
	has_rule() { nsenter --net="$namespace" nft list ruleset | grep -qF "$1"; }
	has_rule 'ip daddr 169.254.0.0/16 drop'
	has_rule 'ip6 daddr fe80::/10 drop'
	run ! has_rule 203.0.113.99
	reach host 'url=127.0.0.1/new-address near'
	wait_until has_rule 'ip daddr 203.0.113.99 drop'
}

@test "the proxy and the name server are confined" {
	hold --net allow:far.test
	assert_confined "$helper"
	hold --net outbound
	assert_confined "$(pgrep -P "$helper" -x tuckbox-net)"
}

# bats test_tags=user-only
@test "connections share a lookup, also when queries are lost, and a failed one gives a notice" {
	run -0 "${IN_LAB[@]}" tuckbox run python --json --net allow:lossy.test,dead.test '
import collections, socket
def fetch_all(name):
    routes = [(name, 80), ("127.0.0.253", 63128)] * 50
    connections = [socket.create_connection(route) for route in routes]
    for connection in connections:
        connection.send(f"GET http://{name}/ HTTP/1.0\r\n\r\n".encode())
    return collections.Counter(map(status, connections))
def status(connection):
    try:
        return connection.recv(12, socket.MSG_WAITALL)[9:].decode()
    except ConnectionResetError:
        return "reset"
print(*fetch_all("lossy.test").items(), *fetch_all("lossy.test").items())
print(*fetch_all("dead.test").items())'
	assert_equal "$(jq -j '.stdout, .stderr' <<<"$output")" \
		"('200', 100) ('200', 100)"$'\n'"('reset', 50) ('502', 50)"
	# One lookup asks for A and AAAA, up to three times.
	(($(grep -cx lossy.test "$BATS_FILE_TMPDIR/queries") <= 6)) || fail "lossy.test was looked up again"
	assert_json '.notices | length == 1 and .[0].kind == "network" and (.[0].message | contains("dead.test"))'
}

@test "no process is left, whichever is killed" {
	local victim pid all
	for victim in client helper; do
		FIRST=': </dev/tcp/203.0.113.2/80' hold --net outbound
		all=$(pgrep -g "$helper")
		assert_equal "$(wc -l <<<"$all")" 3
		kill -KILL "${!victim}"
		for pid in $all; do
			wait_until is_gone "$pid"
		done
	done
}

# bats test_tags=user-only
@test "without pasta, outbound names the remedy and allow still works" {
	run -125 "${IN_LAB[@]}" env PATH="$BUILD" tuckbox run bash true --net outbound
	assert_contains "$output" "install the package passt"
	run -0 "${IN_LAB[@]}" env PATH="$BUILD" tuckbox run bash true --net allow:far.test
}

# bats test_tags=user-only
@test "--learn lists the hosts that were used, and none that was refused or only listed" {
	local program=(tuckbox run --file "$BATS_TEST_DIRNAME/network/reach.py" --learn learned.ini)
	"${IN_LAB[@]}" "${program[@]}" --net 'allow:*.far.test,far6.test' -- url=a.far.test:8000 url=secret.other.test
	assert_equal "$(grep ^mode learned.ini)" "mode = allow:a.far.test:8000"
	"${IN_LAB[@]}" "${program[@]}" --net outbound -- tcp=far.test
	assert_equal "$(grep ^mode learned.ini)" "mode = allow:far.test"
	"${IN_LAB[@]}" "${program[@]}" --net outbound -- tcp=203.0.113.2
	assert_equal "$(grep ^mode learned.ini)" "mode = outbound"
}
