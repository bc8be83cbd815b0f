# What every behaviour test loads. tests/README lists the variables and functions.

bats_require_minimum_version 1.8.0

# shellcheck source=tests/harness/home.bash
source "${BATS_TEST_DIRNAME%/tests/*}/tests/harness/home.bash"

setup_file() { common_setup_file; }
teardown_file() { common_teardown_file; }
setup() { common_setup; }
teardown() { common_teardown; }

common_setup_file() {
	export TUCKBOX_HOME=$HOME/tuckbox
	make_home "$TUCKBOX_HOME"
}

common_teardown_file() {
	stop_background "$BATS_FILE_TMPDIR"
	stop_home "$HOME/tuckbox"
}

common_setup() {
	mkdir "$BATS_TEST_TMPDIR/work"
	cd "$BATS_TEST_TMPDIR/work" || return
}

common_teardown() {
	local home
	stop_background "$BATS_TEST_TMPDIR"
	for home in "$BATS_TEST_TMPDIR"/home.*; do
		stop_home "$home"
	done
}

fresh_home() {
	TUCKBOX_HOME=$(mktemp -d "$BATS_TEST_TMPDIR/home.XXX")
	make_home "$TUCKBOX_HOME"
}

# Descriptor 3 is bats' own: it would wait for whatever holds it.
background() {
	"$@" <&0 3>&- &
	echo $! >>"${BATS_TEST_TMPDIR:-$BATS_FILE_TMPDIR}/background"
}

stop_background() {
	local pid
	[[ -f $1/background ]] || return 0
	while read -r pid; do
		kill "$pid" 2>/dev/null || continue
		wait_until is_gone "$pid" || kill -KILL "$pid"
	done <"$1/background"
}

# A leader is a zombie while its other threads still hold the descriptors.
is_gone() {
	local stat fields
	read -r stat 2>/dev/null <"/proc/$1/stat" || return 0
	read -ra fields <<<"${stat##*) }"
	[[ ${fields[0]} == Z && ${fields[17]} -le 1 ]]
}

scaled() {
	echo $(($1 * TIME_SCALE))
}

wait_until() {
	local deadline=$((SECONDS + 60 * TIME_SCALE))
	until "$@"; do
		((SECONDS < deadline)) || fail "still not true: $*" || return
		sleep "$((TIME_SCALE * 50))e-3"
	done
}

# Below the ports that the kernel hands to outgoing connections.
free_port() {
	local port
	while port=$((10000 + SRANDOM % 22000)); do
		grep -qs ":$(printf %04X $port) " /proc/net/tcp /proc/net/tcp6 || break
	done
	echo "$port"
}

fail() {
	printf '%s\n' "$@" >&2
	return 1
}

assert_equal() {
	[[ $1 == "$2" ]] || fail "expected: $2" "     got: $1"
}

assert_contains() {
	[[ $1 == *"$2"* ]] || fail "expected to find: $2" "in: $1"
}

refute_contains() {
	[[ $1 != *"$2"* ]] || fail "did not expect: $2" "in: $1"
}

assert_output() {
	assert_equal "$output" "$1"
}

assert_json() {
	[[ $output ]] || fail "no output" || return
	jq -e "$@" <<<"$output" >/dev/null || fail "not true: $*" "of: $output"
}
