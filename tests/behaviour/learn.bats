# --learn writes a profile under which the same run works, and little else.
# bats file_tags=user-only

load common

# bats test_tags=kernel,extra
@test "a pipeline works under what was learned from it, and another program does not" {
	local script='for i in 1 2 3; do echo $i | sort | tr 1 x; done; trap "echo caught" USR1; kill -USR1 $$'
	run -0 tuckbox run bash "$script" --learn learned.ini --timeout "$(scaled 30)"
	assert_output $'x\n2\n3\ncaught'
	tuckbox policy check ./learned.ini
	run -0 tuckbox run bash "$script" --profile ./learned.ini --json
	assert_json '.stdout == "x\n2\n3\ncaught\n" and .denied == []'
	run -1 tuckbox exec bash --profile ./learned.ini -- mkdir new
	assert_contains "$output" "mkdir was denied"
	assert_contains "$(<learned.ini)" "mode = none"
}

@test "threads are followed, and tests of arguments and refusals stay" {
	local code='import socket, threading, os
def work():
    os.mkfifo("fifo")
    try: socket.socket(socket.AF_PACKET)
    except OSError as error: print(error.errno)
threading.Thread(target=work).start()'
	run -0 tuckbox run python "$code" --learn learned.ini
	assert_output 97
	run -0 tuckbox run python "$code" --profile ./learned.ini
	assert_output 97
	assert_contains "$(<learned.ini)" "clone(arg0 & CLONE_NEWUSER"
}

@test "it never goes beyond the profile in force, and keeps that profile's other settings" {
	printf '%s\n' '[profile]' 'inherit = strict' '[syscalls]' 'errno = EACCES mkdir mkdirat' \
		'[limits]' 'memory = 77' '[environment]' 'WORD = "a ; b"' >own.ini
	# shellcheck disable=SC2016
	local script='echo "$WORD"; mkdir new; : >/dev/tcp/127.0.0.1/1'
	run -1 tuckbox run bash "$script" --profile ./own.ini --learn own.ini --json
	local first=$output
	refute_contains "$(<own.ini)" inherit
	run -1 tuckbox run bash "$script" --profile ./own.ini --json
	assert_json --argjson first "$first" \
		'[., $first | [.stdout, .stderr, .limits.memory, [.denied[].name]]] | .[0] == .[1]'
}

@test "it keeps the profile's devices, and the names but not the values of passed variables" {
	printf '%s\n' '[profile]' 'inherit = default' 'pass_env = KEY' '[binds]' \
		'device = /dev/zero:/dev/sensor' '[environment]' 'WORD = set' >own.ini
	# shellcheck disable=SC2016
	local script='echo "$KEY $WORD"; test -c /dev/sensor'
	KEY=first-secret tuckbox run bash "$script" --profile ./own.ini --learn learned.ini
	refute_contains "$(<learned.ini)" first-secret
	KEY=second run -0 tuckbox run bash "$script" --profile ./learned.ini
	assert_output "second set"
}

@test "here learns too, and a bad file or a session is refused before the run" {
	tuckbox here --learn ../learned.ini -- /bin/sh -c 'echo text >file'
	run -0 --separate-stderr tuckbox here --profile ../learned.ini -- /bin/sh -c 'echo text >file'
	run -125 tuckbox run bash 'echo ran' --learn missing/file.ini
	refute_contains "$output" ran$'\n'
	run -125 tuckbox run bash true --learn file.ini --session s
	assert_contains "$output" "leave out --session"
}
