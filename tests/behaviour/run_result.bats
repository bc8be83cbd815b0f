# What the caller gets back, and what bad input gets.
# bats file_tags=user-only

load common

refused() {
	local part=$1
	shift
	run -125 --separate-stderr tuckbox "$@"
	assert_output ""
	assert_contains "$stderr" "$part"
	assert_equal "${#stderr_lines[@]}" 1
	run -125 tuckbox "$1" --json "${@:2}"
	assert_json --arg part "$part" '.error | (.message | contains($part)) and .kind != "system"'
}

# bats test_tags=board,extra
@test "--json gives one object with every field" {
	run -0 tuckbox run bash 'echo out; echo err >&2' --json
	assert_json 'del(.durationMs, .cpuMs, .peakMemoryBytes, .limits) == {
		status: "ok", exitCode: 0, signal: null, timedOut: false, truncated: false,
		stdout: "out\n", stderr: "err\n", denied: [], notices: [], executedOn: "local"}'
	assert_json '.durationMs > 0 and .cpuMs >= 0 and .peakMemoryBytes > 0'
	assert_json '.limits | .memory.value == 268435456 and .disk.by == "tmpfs" and
		.timeout == {value: 30000, by: "supervisor"} and .openFiles.by == "rlimit"'
}

@test "the status is what was observed, not what the exit code suggests" {
	local code
	for code in 1 124 125 137; do
		run "-$code" tuckbox run bash "exit $code" --json
		assert_json ".status == \"exit\" and .exitCode == $code and .signal == null"
	done
	run -137 tuckbox run bash 'kill -KILL $$' --json
	assert_json '.status == "signal" and .signal == 9 and (.timedOut | not)'
}

@test "a limit that ended the run is named in one line" {
	run -124 --separate-stderr tuckbox run bash 'sleep 60' --timeout 50ms
	assert_equal "$stderr" "tuckbox: timeout: the run was ended at its limit, --timeout 50ms"
	run -124 tuckbox run bash 'sleep 60' --timeout 50ms --json
	assert_json '.status == "timeout" and .timedOut'
}

@test "output may reach its limit, but not pass it by a byte" {
	run -0 tuckbox run bash 'printf %512s; printf %512s >&2' --output 1k --json
	assert_json '.status == "ok" and (.truncated | not)'
	run -137 tuckbox run bash 'printf %512s; printf %513s >&2' --output 1k --json
	assert_json '.status == "output" and .truncated and (.stdout + .stderr | length) == 1024'
	assert_equal "$(tuckbox run bash yes --output 3 2>err | wc -c)" $((3 << 20))
	assert_contains "$(<err)" "--output 3M"
	assert_equal "$(tuckbox exec bash --output 3 -- head -c 3M /dev/zero 2>err | wc -c)" $((3 << 20))
	assert_equal "$(<err)" ""
}

@test "text is valid UTF-8, and the exact bytes come beside it" {
	run -0 tuckbox run bash 'printf "a\xff\0"; printf é >&2' --json
	assert_json '.stdout == "a\ufffd\u0000" and .stdoutBase64 == "Yf8A" and
		.stderr == "é" and (has("stderrBase64") | not)'
	run -137 tuckbox run bash 'while :; do printf €; done' --output 1k --json
	assert_json '.stdout == "€" * 341'
}

@test "a refused call is named, with its remedy, if the program fails" {
	run ! tuckbox exec bash -- unshare --user true
	assert_contains "$output" "tuckbox: unshare was denied; to allow it: "
	run -0 tuckbox run bash 'unshare --user true 2>/dev/null; true'
	assert_output ""
}

@test "a command that cannot start is 126 or 127" {
	run -127 tuckbox exec bash --json -- no-such-command
	assert_json '.error.kind == "command_not_found" and (.error.message | contains("no-such-command"))'
	run -126 tuckbox exec bash -- /etc/passwd
	assert_contains "$output" /etc/passwd
}

@test "bad input is 125, with one line that names the cause and the remedy" {
	touch notes.txt
	refused "did you mean 'run'" rnu python 1
	refused "the languages are" run cobol 1
	refused "did you mean '--memory'" run bash true --memroy 1
	refused "--timeout" run bash true --timeout 5parsecs
	refused "--memory" run bash true --memory -1
	refused "[ceilings] timeout" run bash true --timeout 301
	refused "missing.py" run --file missing.py
	refused "Is a directory" run bash --file .
	refused "run LANGUAGE --file" run --file notes.txt
	refused "tuckbox image pull" exec no-such-image -- true
	refused "missing" run bash true --copy missing
	refused "missing" run bash true --bind missing:/data
	refused "--out" run bash 'echo ran' --out notes.txt
	refused "allow:HOST" run bash true --net everything
}

@test "a language has its usual spellings, and a file's suffix names it" {
	local name
	for name in BASH sh; do
		tuckbox run "$name" '[[ $BASH_VERSION ]]'
	done
	for name in py Python3; do
		tuckbox run "$name" 'import sys'
	done
	echo 'import sys; print(sys.argv)' >"my tool.py"
	run -0 tuckbox run --file "my tool.py" -- --json '' '$(id)'
	assert_output "['/workspace/my tool.py', '--json', '', '\$(id)']"
	run -0 tuckbox run python --file - <"my tool.py"
	assert_output "['/workspace/main.py']"
}

@test "a file's name in place of code gets a hint, and options may come first" {
	touch tool.py
	run -1 tuckbox --timeout 30 run python tool.py
	assert_contains "$output" "write --file tool.py"
}

@test "--env sets or passes on, and --workdir is made" {
	PASSED='a b' run -0 tuckbox run bash 'echo "$SET|$PASSED|${UNSET-unset}|$PWD"' \
		--env SET=x=y --env PASSED --env UNSET --workdir new/dir
	assert_output "x=y|a b|unset|/workspace/new/dir"
	run -125 tuckbox run bash true --workdir /usr/nowhere
	assert_contains "$output" /usr/nowhere
}

@test "--help has examples, and a sibling that was left out is named" {
	run -0 tuckbox --help
	assert_contains "$output" "tuckbox run python"
	run -0 tuckbox exec --help
	assert_contains "$output" "tuckbox exec bash --"
	cp "$(realpath "$BUILD/tuckbox")" .
	run -125 ./tuckbox serve
	assert_contains "$output" "minimal build"
}

# bats test_tags=user-only
@test "--json holds the output once, however much escaping swells it" {
	[[ -z ${TUCKBOX_TEST_SANITIZED-} ]] || skip "a sanitizer holds memory of its own"
	python3 -c 'import os, subprocess, sys
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
assert status == 0 and usage.ru_maxrss < 32 << 10, usage' tuckbox run bash 'head -c 16M /dev/zero' --json
}
