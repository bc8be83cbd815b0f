# What a program's escape sequences can do to the caller's terminal. unit/escape_filter_test.c has
# the list of them.
# bats file_tags=user-only

load common

# The clipboard in two writes, a title that is typed back, C1 forms and a colour.
PROGRAM='printf "a\e]5"; sleep .05; printf "2;c;aGk=\a\e[21t\xc2\x9d52;c;aGk=\a\x9b21t\e[31mb\e[m"'
SHOWN=$'a\e[31mb\e[m'

on_terminal() {
	python3 "$BATS_TEST_DIRNAME/run/terminal.py" -- "$@"
}

@test "a terminal gets colours, but not the clipboard or a title's report" {
	assert_equal "$(on_terminal tuckbox run bash "$PROGRAM")" "$SHOWN"
	assert_equal "$(on_terminal tuckbox run bash "$PROGRAM" --tty)" "$SHOWN"
	assert_equal "$(on_terminal tuckbox run bash "$PROGRAM" --session s)" "$SHOWN"
	assert_equal "$(on_terminal sh -c '"$@" >/dev/null' - tuckbox run bash "exec >&2; $PROGRAM")" "$SHOWN"
}

@test "pipes and files get every byte" {
	bash -c "$PROGRAM" >wanted
	tuckbox run bash "$PROGRAM" | cmp wanted
	on_terminal sh -c '"$@" >got' - tuckbox run bash "$PROGRAM" --tty
	cmp wanted got
}

@test "JSON and tuckbox's own messages hold no C1 control" {
	run -0 on_terminal tuckbox run bash 'printf "\xc2\x9b21t"' --json
	assert_contains "$output" '"stdout": "\u009b21t"'
	run -125 on_terminal tuckbox run $'\xc2\x9b21t\x9b' true
	assert_contains "$output" "??21t?"
}

@test "docker run, exec, attach and logs filter alike" {
	local docker=(on_terminal tuckbox docker)
	assert_equal "$("${docker[@]}" run --name once --network none bash bash -c "$PROGRAM")" "$SHOWN"
	assert_equal "$("${docker[@]}" run --rm -t --network none bash bash -c "$PROGRAM")" "$SHOWN"
	assert_equal "$("${docker[@]}" logs once)" "$SHOWN"
	cmp <(tuckbox docker logs once) <(bash -c "$PROGRAM")

	tuckbox docker run -di --name waiting --network none bash bash -c "read -r; $PROGRAM"
	assert_equal "$("${docker[@]}" exec waiting bash -c "$PROGRAM")" "$SHOWN"
	assert_equal "$(on_terminal sh -c 'echo | tuckbox docker attach waiting')" "$SHOWN"
}
