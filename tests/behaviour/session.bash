# What the tests of sessions share.

DATA=$BATS_TEST_DIRNAME/session

# in_session NAME CODE [OPTION...]: runs bash code
in_session() {
	tuckbox run bash "$2" --session "$1" "${@:3}"
}

# exec_in_session NAME CODE [ARGUMENT...]: likewise, but with no script among the session's files
exec_in_session() {
	tuckbox exec bash --session "$1" -- bash -c "$2" bash "${@:3}"
}

# configure LINE...: replaces the [sessions] section of this home
configure() {
	printf '%s\n' '[sessions]' "$@" >"$TUCKBOX_HOME/config.ini"
}

session_id() {
	printf %s "$1" | sha256sum | cut -c -64
}

monitor_pid() {
	python3 "$DATA/peer.py" "$TUCKBOX_HOME/run/sessions/$(session_id "$1").sock"
}

# saved_file NAME PATH: prints a file as the store has it
saved_file() {
	tuckbox session export "$1" - | tar -xOf - "./$2"
}

# The names of the sessions that have a sandbox, in order, on one line.
live_sessions() {
	tuckbox status --json | jq -r '[.sandboxes[] | select(.kind == "session").name] | sort | join(" ")'
}

are_live() {
	[[ $(live_sessions) == "$1" ]]
}

# hold_turn NAME [OPTION...]: starts a call that writes the file `held` and runs until it is ended
hold_turn() {
	local marker=$BATS_TEST_TMPDIR/running.$SRANDOM
	background tuckbox run bash 'echo yes > held; echo running; sleep 200' --timeout 200 \
		--session "$@" >"$marker" 2>&1
	wait_until grep -q running "$marker"
}
