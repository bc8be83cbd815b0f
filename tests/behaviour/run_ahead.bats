# An interpreter that was started ahead of time behaves as one that starts cold.

load common

setup_file() {
	unset TUCKBOX_TEST_FORK # a forked run has no interpreter waiting
	common_setup_file
	export COLD_HOME=$HOME/cold
	make_home "$COLD_HOME"
	printf '[keeper]\nspares = 0\nfork = no\n' >"$COLD_HOME/config.ini"
}

teardown_file() {
	stop_home "$COLD_HOME"
	common_teardown_file
}

# Sets the array $waiting to the interpreters that were started ahead of time for a script with the
# suffix of $1, and succeeds if all wait at their start barrier.
find_waiting() {
	local keeper pid suffix=${1##*.}
	keeper=$(pgrep -o -f "^tuckbox-keeper $TUCKBOX_HOME/run") || return
	mapfile -t waiting < <(pgrep -s "$(($(ps -o sid= "$keeper")))" -f " /workspace/[a-z]*\\.${suffix#c}\$")
	for pid in "${waiting[@]}"; do
		[[ $(readlink "/proc/$pid/cwd") == / && $(ps -o stat= "$pid") == S* ]] || return
	done
	((${#waiting[@]}))
}

# ahead FILE [OPTION...]: runs it in an interpreter that has reached its start barrier.
ahead() {
	local waiting pid
	[[ ${PRIMED-} ]] || tuckbox run --json --file "$@" </dev/null >/dev/null || true
	wait_until find_waiting "$1"
	sleep "${LINGER:-0}"
	tuckbox run --json --file "$@" || true
	for pid in "${waiting[@]}"; do
		! is_gone "$pid" || return 0
	done
	fail "no waiting interpreter was used"
}

# same_both_ways NAME [OPTION...] <CODE: leaves the result in $output.
same_both_ways() {
	local cold told='{status, exitCode, signal, stdout, stderr, limits, denied}'
	cat >"$1"
	cold=$(TUCKBOX_HOME=$COLD_HOME tuckbox run --json --file "$@" <<<fed | jq "$told")
	output=$(ahead "$@" <<<fed)
	assert_equal "$(jq "$told" <<<"$output")" "$cold"
}

# bats test_tags=kernel,extra
@test "Python cannot tell" {
	echo 'NAME = __name__' >helper.py
	same_both_ways main.py --copy helper.py <<'END'
# coding: latin-1
import sys
print(sys.orig_argv, sys.path, sys.flags, sorted(sys.modules), sorted(globals()), __file__)
import helper, os, signal, subprocess
print(helper.NAME, input(), os.environ, os.listdir("/proc/self/fd"), sorted(os.listdir("/dev")))
print(open("/proc/self/limits").read(), signal.pthread_sigmask(0, []), oct(os.stat(__file__).st_mode))
subprocess.run([sys.executable, "-c", "import sys; print(sys.path, 'é')"])
1 / 0
END
	assert_json '.exitCode == 1 and (.stdout | contains("helper fed") and (contains("tuckbox") | not))'
	assert_json '.stderr | startswith("Traceback (most recent call last):\n  File \"/workspace/main.py\", line 8")'
}

# bats test_tags=user-only
@test "Node cannot tell" {
	same_both_ways main.js <<'END'
const fs = require("fs");
console.log(process.argv, process.execArgv, process.env, require.main === module, module.id);
console.log(Object.keys(require.cache), fs.readFileSync(0, "utf8"), fs.readdirSync("/dev/fd").length);
console.log(process.getActiveResourcesInfo(), process.stdout.bytesWritten > 0);
setTimeout(() => null.x);
END
	assert_json '.exitCode == 1 and (.stdout | contains("true .") and contains("fed"))'
	assert_json '.stdout + .stderr | contains("barrier") | not'
}

# bats test_tags=user-only
@test "ES modules cannot tell, whichever way they are marked" {
	echo '{"type": "module"}' >package.json
	same_both_ways main.js --copy package.json <<<'console.log(typeof require)'
	assert_json '.stdout == "undefined\n"'
	same_both_ways main.js <<<'import "os"; console.log(await import.meta.url)'
	assert_json '.stdout == "file:///workspace/main.js\n"'
}

# bats test_tags=user-only
@test "Ruby cannot tell" {
	same_both_ways main.rb <<'END'
# encoding: binary
# frozen_string_literal: true
p $0, __FILE__, ARGV, __ENCODING__, "".frozen?, DATA.read, $stdin.gets, ENV.to_h, $!
p local_variables, caller, $LOADED_FEATURES, Dir.children("/dev/fd").size
raise "here"
__END__
data
END
	assert_json '.stdout | contains("#<Encoding:ASCII-8BIT>\ntrue\n\"data\\n\"\n\"fed\\n\"")'
	assert_json '.stderr | startswith("/workspace/main.rb:5:")'
	run -0 tuckbox run ruby $'#!/usr/bin/ruby -w\np $VERBOSE, __LINE__'
	assert_output $'true\n2'
}

# bats test_tags=user-only
@test "a waiting interpreter gets its file name, arguments, variables and working directory" {
	local given=(--env 'A=b=c é' --env EMPTY= -- '' 'two words' -x é '')
	tuckbox run python 1 --json >/dev/null
	PRIMED=1 same_both_ways other.py --workdir /tmp "${given[@]}" <<'END'
import os, subprocess, sys
print(sys.argv, sys.orig_argv, sys.path, __file__, os.getcwd(), sorted(os.environ.items()))
print(sys.flags, sorted(sys.modules), subprocess.check_output(["printenv", "A"]))
1 / 0
END
	assert_json '.stderr | startswith("Traceback (most recent call last):\n  File \"/tmp/other.py\", line 4")'
	tuckbox run node 1 --json >/dev/null
	PRIMED=1 same_both_ways other.cjs --workdir /tmp "${given[@]}" <<'END'
console.log(process.argv, __filename, process.cwd(), Object.entries(process.env).sort());
console.log(require.main === module, require("module").runMain.name, new Error().stack);
END
	assert_json '.stdout | contains("two words")'
	tuckbox run ruby 1 --json >/dev/null
	PRIMED=1 same_both_ways main.rb "${given[@]}" <<<'p ARGV, ARGV.map { [_1.encoding, _1.frozen?] }, ENV.sort, Dir.pwd'
	assert_json '.stdout | contains("two words")'
}

# bats test_tags=kernel,extra
@test "a waiting sandbox takes the run's memory limit, lower or higher" {
	cat >main.py <<'END'
import os, sys, time
print(open("/sys/fs/cgroup/memory.max").read().strip(), os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE"),
      open("/proc/sys/user/max_inotify_watches").read().strip())
held = b"x" * (int(sys.argv[1]) << 20)
time.sleep(float(sys.argv[2]))
END
	tuckbox run python 1 --json >/dev/null
	PRIMED=1 run -0 ahead main.py --memory 400M -- 280 0.3
	assert_json '.status == "ok" and .stdout == "419430400 419430400 25600\n"'
	PRIMED=1 run -0 ahead main.py --memory 100M -- 110 300
	assert_json '.status == "memory" and .limits.memory.value == 104857600 and .stdout == "104857600 104857600 6400\n"'
	PRIMED=1 run -0 ahead main.py -- 110 0.3
	assert_json '.status == "ok" and .stdout == "268435456 268435456 16384\n"'
}

# bats test_tags=user-only
@test "what an interpreter reads at start-up, or cannot be handed, means a cold start" {
	local waiting
	tuckbox run python 1 --json >/dev/null
	wait_until find_waiting main.py
	run -0 tuckbox run python 'import sys; print(sys.flags.optimize)' --env PYTHONOPTIMIZE=2
	assert_output 2
	run -0 tuckbox run python 'import sys; print(len(sys.argv[1]))' -- "$(printf %100000s '')"
	assert_output 100000
	run -125 tuckbox run python 1 --workdir /missing
	[[ $output == *'enter the working directory'* ]]
}

# bats test_tags=user-only
@test "a live session has an interpreter waiting for its next call" {
	local waiting pid
	fresh_home
	tuckbox run python 1 --session s --lifecycle idle
	wait_until find_waiting main.py
	pid=$(awk '/^NSpid/ { print $NF }' "/proc/${waiting[0]}/status")
	run -0 tuckbox run python 'import os; print(os.getpid())' --session s
	assert_output "$pid"
}

# bats test_tags=user-only
@test "the wait is off the run's clock, and code that asks for Node's starts cold" {
	echo 'console.log(1)' >main.js
	LINGER=3 run -0 ahead main.js --timeout 3
	assert_json '.status == "ok"'
	echo 'console.log(Math.abs(performance.nodeTiming.duration - performance.now()) < 900)' >main.js
	sleep 1
	run -0 tuckbox run --file main.js
	assert_output true
}

@test "no two runs share a hash seed, a random state or an address layout" {
	echo 'import random; [*map(print, (hash("a"), random.random(), id(object())))]' >main.py
	{ ahead main.py && ahead main.py; } | jq -j .stdout >seen
	assert_equal "$(sort -u seen | wc -l)" 6
}

# bats test_tags=user-only
@test "an interpreter that is still starting gets the whole of its code" {
	local round
	for round in 1 2 3 4; do
		assert_equal "$(tuckbox run ruby "print $round")" "$round"
		assert_equal "$(tuckbox run python "print($round)")" "$round"
	done
	tuckbox run ruby ''
}

# bats test_tags=user-only
@test "ordinary programs run in waiting interpreters" {
	local name
	for name in ordinary.{py,cjs,rb}; do
		sed 's/ && os.uptime()//' "$BATS_TEST_DIRNAME/run/$name" >"$name" # which starts cold
		run -0 ahead "$name"
		assert_json '.stdout + .stderr == "done\n"'
	done
}
