# Stdin, output, signals and terminals.
# bats file_tags=user-only

load common

# on_terminal STEP... -- COMMAND...; see run/terminal.py.
on_terminal() {
	python3 "$BATS_TEST_DIRNAME/run/terminal.py" "$@"
}

# bats test_tags=board,extra
@test "every byte passes through, from and to files, pipes and appended files" {
	head -c 3000000 /dev/urandom >data
	tuckbox exec bash -- cat <data >copy
	cmp data copy
	{ cat data; } | tuckbox exec bash -- cat | cmp data
	tuckbox exec bash -- cat <data >>copy
	cmp <(cat data data) copy
}

@test "output arrives as it is written, and stdin as it is given" {
	coproc tuckbox run python 'while True: print(input().upper())' 2>/dev/null 3>&-
	local word answer
	for word in one two; do
		echo $word >&"${COPROC[1]}"
		read -r -t 30 answer <&"${COPROC[0]}"
		assert_equal "$answer" "${word^^}"
	done
	kill "$COPROC_PID"
}

@test "stdout and stderr keep their order where they go to one place" {
	tuckbox run bash 'for i in {1..100}; do echo $i >&$((i % 2 + 1)); done' >both 2>&1
	cmp both <(seq 100)
}

@test "many small writes fit in a pipe that is read only afterwards" {
	python3 -c 'import subprocess
p = subprocess.Popen(["tuckbox", "run", "bash", "for i in {1..300}; do echo; sleep .001; done"], stdout=-1)
assert p.wait(120) == 0 and p.stdout.read() == b"\n" * 300'
}

@test "stdin that the program does not read is left for the next reader" {
	local script='tuckbox run bash true; tuckbox run bash "read -r; echo got \$REPLY"; cat'
	seq 3 >numbers
	run -0 bash -c "$script" <numbers
	assert_output $'got 1\n2\n3'
	run -0 bash -c "$script" < <(seq 3)
	assert_output $'got 1\n2\n3'
}

@test "stdin that never ends, or is closed, does not hold up the run" {
	mkfifo silent
	tuckbox run bash true <>silent
	yes | tuckbox run bash 'exec <&-; sleep 0.01'
	run -0 bash -c 'tuckbox run bash "wc -c" <&-'
	assert_output 0
}

@test "a reader that goes away is a SIGPIPE, as outside" {
	run -0 bash -c 'tuckbox exec bash -- yes | head -n 1; echo "${PIPESTATUS[0]}"'
	assert_output $'y\n141'
	run -0 bash -c 'tuckbox run bash "trap \"\" PIPE; while echo y; do :; done 2>&-; exit 3" |
		head -n 1; echo "${PIPESTATUS[0]}"'
	assert_output $'y\n3'
}

@test "output that cannot be written is a failure" {
	run -125 bash -c 'tuckbox run bash "echo lost" >/dev/full'
	assert_contains "$output" "No space left"
}

@test "SIGTERM reaches the program, whose own exit code comes back" {
	background tuckbox run bash 'trap "echo caught; exit 5" TERM; echo ready; sleep 60 & wait' >out
	local status=0
	wait_until grep -q ready out
	kill $!
	wait $! || status=$?
	assert_equal "$status $(tail -n 1 out)" "5 caught"
}

@test "SIGTERM ends a run whose reader takes nothing" {
	mkfifo stuck
	exec 8<>stuck
	background tuckbox run bash 'echo ready >&2; exec yes' >stuck 2>err
	local status=0
	wait_until grep -q ready err
	kill $!
	wait $! || status=$?
	assert_equal "$status" 143
}

@test "Ctrl-C reaches the program's whole process group, with and without --tty" {
	local option code='trap "echo caught" INT; bash -c "echo ready; exec sleep 60"; echo "sleep: $?"'
	for option in --tty=false --tty; do
		run -0 on_terminal await:ready $'type:\x03' -- tuckbox run bash "$code" "$option"
		assert_contains "$output" "sleep: 130"
	done
}

@test "without --tty the caller's terminal is out of reach" {
	run -0 on_terminal -- tuckbox run bash '[[ ! -t 0 && ! -t 1 ]] && ! (: </dev/tty) 2>/dev/null'
}

@test "--tty has the caller's size, follows it, and leaves the terminal as it was" {
	run -0 on_terminal "await:30 100" size:40,120 "await:40 120" $'type:hello\r' -- \
		tuckbox run bash 'stty size; until [[ $(stty size) == 40* ]]; do sleep 0.01; done
			stty size; read -r </dev/tty; echo "got $REPLY on $(tty)"' --tty
	assert_output $'30 100\r\n40 120\r\nhello\r\ngot hello on /dev/pts/0\r'
}

@test "--tty works with no terminal outside, and ends its input" {
	run -0 tuckbox run bash 'test -t 1 && wc -c' --tty --json < <(printf abc)
	assert_json '.stdout == "abc3\r\n"'
}

@test "a background job leaves what is typed to the shell, and is not stopped" {
	run -0 on_terminal await:ready $'type:mine\r' -- bash -mc '
		tuckbox run bash "echo ready; sleep 0.5" & wait $!; echo "job: $?"; read -r; echo "got $REPLY"'
	assert_contains "$output" "job: 0"
	assert_contains "$output" "got mine"
}
