# One suite for the three stores: a directory, and real Redis and MariaDB servers.
# SESSION_TREES and SESSION_KILLS set the length of the two seeded tests, SESSION_SEED their seed.
# bats file_tags=user-only
load common
load session

PASSWORD='pass word%s-1'

setup_file() {
	common_setup_file
	export SERVERS=$HOME
	for kind in redis mysql; do
		mkdir "$SERVERS/$kind"
		free_port >"$SERVERS/$kind/port"
		echo "$PASSWORD" >"$SERVERS/$kind/password"
		"$DATA/server" start "$SERVERS/$kind"
	done
}

teardown_file() {
	common_teardown_file
	"$DATA/server" kill "$SERVERS/redis"
	"$DATA/server" kill "$SERVERS/mysql"
}

server() {
	"$DATA/server" "$1" "$SERVERS/$STORE" "${@:2}"
}

address() {
	case $STORE in
	directory) echo "$PWD/store" ;;
	redis) echo "redis://127.0.0.1:$(<"$SERVERS/redis/port")/2" ;;
	mysql) echo "mysql://box@127.0.0.1:$(<"$SERVERS/mysql/port")/work" ;;
	esac
}

# new_host [LINE...]: a new home that uses the store
new_host() {
	fresh_home
	configure "store = $(address)" "password_file = $SERVERS/redis/password" "$@"
}

# on_host HOME COMMAND...
on_host() {
	TUCKBOX_HOME=$1 "${@:2}"
}

empty_store() {
	case $STORE in
	directory) rm -rf store ;;
	redis) server start && server ask flushall >/dev/null ;;
	mysql) server start && server ask 'DROP TABLE IF EXISTS tuckbox' ;;
	esac
}

# on STORE... -- FUNCTION: runs it once for each, with the store empty
on() {
	local home
	for STORE in "${@:1:$#-2}"; do
		echo "with the $STORE store:"
		empty_store
		new_host
		"${@: -1}"
		for home in "$BATS_TEST_TMPDIR"/home.*; do
			stop_home "$home"
			rm -rf "$home"
		done
	done
}

# objects NAME: the objects of the family that this session began
objects() {
	local folder
	folder=objects/$(session_id "$1")
	case $STORE in
	directory) [[ ! -d store/$folder ]] || ls "store/$folder" ;;
	redis) server ask -n 2 hkeys "tuckbox:$folder" ;;
	mysql) server ask "SELECT name FROM tuckbox WHERE folder = '$folder'" ;;
	esac | sed '/^$/d' | sort
}

# damage NAME OBJECT
damage() {
	local folder
	folder=objects/$(session_id "$1")
	case $STORE in
	directory) echo junk >"store/$folder/$2" ;;
	redis) server ask -n 2 hset "tuckbox:$folder" "$2" junk ;;
	mysql) server ask "UPDATE tuckbox SET value = 'junk' WHERE folder = '$folder' AND name = '$2'" ;;
	esac
}

take_down() {
	if [[ $STORE == directory ]]; then mv store/objects away && touch store/objects; else server kill; fi
}

bring_back() {
	if [[ $STORE == directory ]]; then rm store/objects && mv away store/objects; else server start; fi
}

round_trip() {
	local step both last='' lifecycles=(per-call idle idle)
	for ((step = 0; step < ${SESSION_TREES:-2}; step++)); do
		both=$(tuckbox run python --file "$DATA/tree.py" --session s --disk 1g \
			--lifecycle "${lifecycles[step % 3]}" -- "${SESSION_SEED:-1}-$STORE-$step")
		[[ -z $last ]] || diff <(echo "${both%$'\n--\n'*}") <(echo "$last")
		last=${both#*$'\n--\n'}
		((step % 3 != 2)) || tuckbox session close s
	done
	(($(wc -l <<<"$last") > 20))
	tuckbox session export s - | tuckbox session import copy -
	for name in s copy; do
		diff <(tuckbox run python --file "$DATA/tree.py" --session $name --disk 1g \
			--lifecycle per-call) <(echo "$last")
	done
}

@test "random trees come back as they were, also by way of tar" {
	on directory redis mysql -- round_trip
}

crash() {
	local server=("$SERVERS/$STORE")
	[[ $STORE != directory ]] || server=()
	new_host 'history = 4'
	python3 -B "$DATA/crash.py" "${SESSION_KILLS:-4}" "${SESSION_SEED:-1}" "${server[@]}" | sed 's/^/# /' >&3
	((PIPESTATUS[0] == 0))
}

@test "no kill loses a call that has returned" {
	on directory redis mysql -- crash
}

names() {
	local name all=('../../x' "'; DROP TABLE tuckbox; --" 'Case' 'case' 'case ' '%s é')
	for name in "${all[@]}"; do
		exec_in_session "$name" 'ls; echo "$1" > name' "$name" >>listed
	done
	assert_equal "$(cat listed) $(saved_file 'case ' name)." ' case .'
	run -0 tuckbox session ls --json
	assert_json '[.[].name] == ($ARGS.positional | sort)' --args "${all[@]}"
}

@test "a name is only data" {
	on directory redis mysql -- names
}

history() {
	new_host 'history = 2'
	in_session s 'head -c 3M /dev/urandom > large; cksum large > sum'
	first=$(objects s)
	tuckbox session fork s fork
	assert_equal "$(objects s)" "$first"

	in_session s 'echo >> large'
	tuckbox session close s
	assert_equal "$(objects s | wc -l)" 8 # five, and a new chunk, page and manifest
	for i in 3 4; do in_session s "rm -f large; echo $i > n"; done
	run -0 tuckbox session log s --json
	assert_json 'map(.revision) == [4, 3]'
	tuckbox session close s
	assert_equal "$(objects s | wc -l)" 9

	tuckbox session rm s
	assert_equal "$(objects s)" "$first"
	in_session fork 'cksum large | cmp - sum'
	tuckbox session rm fork
	assert_equal "$(objects s)" ''
}

@test "saves and forks share data, and what leaves the history is collected" {
	on directory redis mysql -- history
}

siblings() {
	local name pid pids=()
	new_host 'history = 1' 'lifecycle = idle'
	in_session a 'touch f'
	tuckbox session fork a b
	for name in a b; do
		for i in 1 2 3 4 5 6; do
			in_session $name "seq $((i % 2)) 400000 > f"
			tuckbox session export $name - >/dev/null
		done &
		pids+=($!)
	done
	while ! is_gone "${pids[0]}"; do tuckbox cleanup >/dev/null; done
	for pid in "${pids[@]}"; do wait "$pid"; done
}

@test "collecting is safe while forks write the same data" {
	on directory redis mysql -- siblings
}

two_hosts() {
	local one=$TUCKBOX_HOME home pid pids=()
	in_session s 'echo 0 > n; (sleep 0.1; echo late > background; exec sleep 203) &' --lifecycle idle
	wait_until pgrep -fx 'sleep 203' -u "$EUID"
	new_host
	for home in "$one" "$TUCKBOX_HOME" "$one" "$TUCKBOX_HOME"; do
		on_host "$home" in_session s 'n=$(cat n); sleep 0.1; echo $((n + 1)) > n' &
		pids+=($!)
	done
	for pid in "${pids[@]}"; do wait "$pid"; done
	assert_equal "$(saved_file s n) $(saved_file s background)" '4 late'
}

@test "two hosts take turns, and an idle sandbox makes way" {
	on directory redis mysql -- two_hosts
}

# The server is stopped while one caller waits on it, and meanwhile the mark of a used store appears.
first_use() {
	local server caller mark
	tuckbox session ls
	mark=$(echo "$TUCKBOX_HOME"/state/store-*)
	empty_store
	run -125 tuckbox session ls
	mv "$mark" mark

	server=$(<"$SERVERS/$STORE/pid")
	kill -STOP "$server"
	background tuckbox session ls
	caller=$!
	wait_until is_connected "$caller" && mv mark "$mark"
	kill -CONT "$server"
	[[ -e $mark ]]
	wait "$caller"
}

is_connected() {
	ss -Htnp state established dport "$(<"$SERVERS/$STORE/port")" | grep -q "pid=$1,"
}

@test "callers that open a new store together do not take it for a lost one" {
	on redis -- first_use
}

dead_monitor() {
	new_host 'claim_timeout = 3s'
	in_session s 'echo one > f' --lifecycle idle
	kill -KILL "$(monitor_pid s)"
	new_host
	assert_equal "$(in_session s 'cat f')" one
}

@test "the claim of a dead monitor ends" {
	on directory redis mysql -- dead_monitor
}

stalled_monitor() {
	local monitor stalled
	new_host 'claim_timeout = 3s'
	stalled=$TUCKBOX_HOME
	hold_turn s
	monitor=$(monitor_pid s)
	kill -STOP "$monitor"
	new_host
	in_session s 'echo other > f' || { kill -CONT "$monitor" && false; }
	kill -CONT "$monitor"
	on_host "$stalled" tuckbox stop
	run -0 tuckbox session ls --json
	assert_equal "$(exec_in_session s ls) $(saved_file "$(jq -r '.[1].name' <<<"$output")" held)" 'f yes'
}

@test "a monitor that stalls past its claim overwrites nothing, and loses nothing" {
	on redis mysql -- stalled_monitor
}

store_down() {
	in_session live 'echo old > f' --lifecycle idle
	in_session s 'echo old > f'
	hold_turn s
	take_down
	kill $!
	wait $! || code=$?
	assert_equal "$code" 125
	run -125 in_session live 'echo new > f'
	assert_contains "$output" 'not saved'
	assert_contains "$output" 'kept on this host'
	run -125 in_session s 'echo ran'
	refute_contains "$output" ran
	kill -KILL "$(monitor_pid live)"

	bring_back
	assert_equal "$(saved_file live f 2>/dev/null)" old
	run -0 tuckbox session ls --json
	assert_json 'map(.unsaved) == [true, true]'
	assert_equal "$(in_session s 'cat held')" yes
	tuckbox stop
	assert_equal "$(saved_file live f)" new
}

@test "a save that fails says so, and is made up for" {
	on directory redis mysql -- store_down
}

damaged() {
	local old object
	in_session s 'echo one > f'
	old=$(objects s)
	in_session s 'seq 100000 > large'
	tuckbox session close s
	for object in $(comm -13 <(echo "$old") <(objects s)); do
		damage s "$object"
		run -125 in_session s 'echo ran'
		assert_contains "$output" 'revision 2: '
		assert_contains "$output" damaged
	done
	run -125 tuckbox session export s out.tar
	[[ ! -e out.tar ]]
	tuckbox session restore s 1
	assert_equal "$(exec_in_session s 'cat *')" one
	run -125 tuckbox session restore s 2
}

@test "a damaged snapshot is an error, and an older revision restores" {
	on directory redis mysql -- damaged
}

passwords() {
	printf '\xef\xbb\xbf%s\r\n' "$PASSWORD" >notepad.txt
	configure "store = $(address)" "password_file = $PWD/notepad.txt"
	in_session s 'echo kept > f' --lifecycle idle
	run -1 grep -a "$PASSWORD" "/proc/$(monitor_pid s)/cmdline"

	configure "store = $(address)"
	run -125 tuckbox session ls
	assert_contains "$output" TUCKBOX_STORE_PASSWORD
	TUCKBOX_STORE_PASSWORD=wrong-secret run -125 in_session t true
	refute_contains "$output" wrong-secret
	TUCKBOX_STORE_PASSWORD=$PASSWORD run -0 in_session t env
	refute_contains "$output" "$PASSWORD"
	run -1 grep -rsa -e wrong-secret -e "$PASSWORD" "$TUCKBOX_HOME/state"
}

@test "a password comes from a file or the environment, and shows nowhere" {
	on redis mysql -- passwords
}

verified() {
	local url
	url=$(address)
	configure "store = ${url/127.0.0.1/localhost}?ssl-ca=$SERVERS/mysql/cert.pem" \
		"password_file = $SERVERS/mysql/password"
	tuckbox session ls
	openssl req -x509 -newkey ed25519 -nodes -subj /CN=localhost -keyout key.pem -out other.pem
	sed -i "s|ssl-ca=.*|ssl-ca=$PWD/other.pem|" "$TUCKBOX_HOME/config.ini"
	run -125 tuckbox session ls
	assert_contains "$output" certificate
}

@test "with ssl-ca, a server that cannot prove itself is refused" {
	on mysql -- verified
}

full() {
	in_session hog 'head -c 4M /dev/urandom > f'
	server ask config set maxmemory 3mb appendfsync everysec
	run -125 in_session s 'head -c 100k /dev/urandom > f'
	assert_contains "$output" maxmemory
	tuckbox session rm hog
	server ask config set maxmemory 0
	in_session s 'test -s f'
	assert_contains "$("$BUILD/tuckbox-session" doctor)" 'appendfsync always'
	server ask config set appendfsync always
	assert_contains "$("$BUILD/tuckbox-session" doctor)" $'ok\t'
}

@test "a full server fails the save, and still lets a session be removed" {
	on redis -- full
}
