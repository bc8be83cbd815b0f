# What the tests of `tuckbox here` and `tuckbox changes` share.

# Only what the sandbox can see too.
PATH=$BUILD:/usr/local/bin:/usr/bin:/bin

# inside [OPTION...] SCRIPT: runs it with bash -e, and keeps the summary off the output.
inside() {
	local status=0
	tuckbox here "${@:1:$#-1}" -- bash -ec "exec 2>&1; ${*: -1}" 2>"$BATS_TEST_TMPDIR/summary" || status=$?
	((status < 125)) || cat "$BATS_TEST_TMPDIR/summary" >&2
	return $status
}

# One line for each row of `changes ls`: its change, its path, and "held" or "conflict".
# shellcheck disable=SC2120
pending() {
	tuckbox changes ls --json "$@" | jq -r '.[] |
		[.change, .path, (select(.held) | "held"), (select(.conflict) | "conflict")] | join(" ")'
}

assert_pending() {
	assert_equal "$(pending)" "$(printf '%s\n' "$@")"
}

make_repository() {
	printf '[user]\n\tname = A Tester\n\temail = tester@example.org\n' >"$HOME/.gitconfig"
	git init -q -b main .
	mkdir -p src/deep
	echo one >src/deep/a.c
	echo two >README
	git add .
	git commit -qm first
}

# Starts a shell that runs $1 and then waits, and is $shell. `kill $shell` ends it.
start_shell() {
	background tuckbox here "${@:2}" -- bash -c "$1; echo started; exec sleep 300" >"$BATS_TEST_TMPDIR/shell" 2>&1
	# shellcheck disable=SC2034
	shell=$!
	wait_until grep -q started "$BATS_TEST_TMPDIR/shell"
}

end_shell() {
	kill "$shell"
	wait_until is_gone "$shell"
}
