# tuckbox eval: interpreters that a live session keeps.

load common
load session

# evaluate LANGUAGE CODE [OPTION...]: in this test's own session, with the result in $output
evaluate() {
	run --separate-stderr tuckbox eval "$1" "$2" --session "s$BATS_TEST_NUMBER" --json "${@:3}"
}

assert_value() {
	assert_json --arg value "$1" '.status == "ok" and .results[-1]["text/plain"] == $value'
}

assert_kept() {
	assert_json --arg status "$1" '.status == $status and .notices == []'
}

assert_restarted() {
	assert_json --arg status "$1" --arg why "$2" \
		'.status == $status and any(.notices[]; .kind == "restarted" and (.message | contains($why)))'
}

@test "Python keeps its variables, and returns output, values and exceptions" {
	evaluate python $'import os\ndef half(n):\n    return 1 / n\nx = 41'
	assert_json '.status == "ok" and .results == [] and .exception == null and .notices == []'
	evaluate python 'print("é"); os.system("echo child; cat"); os.write(2, b"C\n"); x + 1'
	assert_value 42
	assert_json '.stdout == "é\nchild\n" and .stderr == "C\n"'
	evaluate python 'half(0)'
	assert_json '.status == "exit" and .exitCode == 1 and .exception.name == "ZeroDivisionError" and
		(.exception.traceback | contains("return 1 / n") and (contains("tuckbox") | not))'
	evaluate python 'x = ('
	assert_json '.exception.name == "SyntaxError"'
	evaluate python 'import asyncio; await asyncio.sleep(0, x)'
	assert_value 41
	evaluate python 'x' --context other
	assert_json '.exception.name == "NameError"'
	run -0 tuckbox eval python 'x' --session "s$BATS_TEST_NUMBER"
	assert_output 41
	evaluate python 'x' --reset
	assert_json '.exception.name == "NameError" and .notices == []'
}

# bats test_tags=user-only
@test "rich results come from _repr_ methods and from open figures" {
	mkdir matplotlib
	echo 'rcParams = {}' >matplotlib/__init__.py
	printf '%s\n' 'class Figure:' '    def savefig(self, file, **_): file.write(b"\x89PNG")' >matplotlib/figure.py
	printf '%s\n' 'from .figure import Figure' 'figures = []' 'figure = figures.__getitem__' \
		'def plot(): figures.append(Figure())' 'def get_fignums(): return range(len(figures))' \
		'def close(_): figures.clear()' >matplotlib/pyplot.py
	evaluate python 'import matplotlib.pyplot as plt
class Table:
    def _repr_html_(self): return "<table>"
    def _repr_json_(self): return {"a": 1}
    def _repr_png_(self): return None
    def __repr__(self): return "table"
display(1); plt.plot(); Table()' --copy matplotlib:matplotlib
	assert_json '.results[0] == {"text/plain": "1"} and .results[1]["image/png"] == "iVBORw==" and
		.results[2:] == [{"text/plain": "table", "text/html": "<table>", "application/json": "{\"a\": 1}"}]'
	evaluate python 'Table'
	assert_json '(.results | length) == 1 and (.results[0] | keys) == ["text/plain"]'
}

@test "each limit interrupts a turn, and the variables stay" {
	evaluate python 'import time; x = 1'
	evaluate python 'time.sleep(100)' --timeout 200ms
	assert_kept timeout
	assert_json '.exitCode == 124 and .limits.timeout.value == 200'
	evaluate python 'while True: pass' --cpu-time 200ms
	assert_kept cpu_time
	evaluate python 'while True: print("y" * 999)' --output 10K
	assert_kept output
	assert_json '.truncated and (.stdout | length) == 10240'
	evaluate python '"y" * 99999' --output 10K
	assert_kept output
	evaluate python 'x' --cpu-time 200ms
	assert_value 1
	assert_json '.stdout == "" and .cpuMs < 200'
}

# bats test_tags=user-only
@test "code that does not yield is killed, and code cannot forge a verdict" {
	evaluate python 'import signal, sys; open("kept", "w").write("yes"); x = 1'
	evaluate python $'try:\n    signal.pause()\nexcept KeyboardInterrupt:\n    pass' --timeout 100ms
	assert_kept timeout
	evaluate python 'signal.pthread_sigmask(signal.SIG_BLOCK, [2])'
	evaluate python 'signal.pause()' --timeout 100ms
	assert_restarted timeout "did not stop"
	evaluate python 'open("kept").read(), "x" in dir()'
	assert_value "('yes', False)"
	evaluate python 'import sys; out = sys.modules["tuckbox_eval"].replies; out.write(b"done 1\n0"); out.flush(); 1'
	evaluate python '2'
	assert_value 2
	evaluate python 'out.write(b"{status: ok}\n"); out.flush()'
	assert_restarted cancelled "wrote into its replies"
	evaluate python 'import os; os._exit(7)'
	assert_restarted exit "code 7"
}

@test "the memory limit ends the interpreter, and says so" {
	tuckbox session open "s$BATS_TEST_NUMBER" --memory 64M
	evaluate python 'import time; x = b"x" * (200 << 20); time.sleep(200)'
	assert_restarted memory "raise --memory above 64M"
	evaluate python 1
	assert_value 1
}

# bats test_tags=user-only
@test "output streams, SIGINT keeps the variables, and a killed caller or monitor loses no file" {
	local name=s$BATS_TEST_NUMBER code='print("begun"); import time; time.sleep(200)' victim
	evaluate python 'x = 1; open("kept", "w").write("yes")'
	for victim in INT KILL monitor; do
		background tuckbox eval python "$code" --session "$name" --timeout 200 >"$victim" 2>&1
		wait_until grep -q begun "$victim"
		[[ $victim != monitor ]] || kill -KILL "$(monitor_pid "$name")"
		kill "-${victim/monitor/INT}" $!
		wait $! || true
		evaluate python 'open("kept").read(), "x" in dir()'
		case $victim in
		INT) assert_value "('yes', True)" && assert_kept ok ;;
		KILL) assert_value "('yes', False)" && assert_restarted ok "interpreter had ended" ;;
		monitor) assert_value "('yes', False)" && assert_restarted ok "monitor was killed" ;;
		esac
	done
}

# bats test_tags=user-only
@test "Node has top-level await, imports and declarations that can be repeated" {
	evaluate node 'let let'
	assert_json '.exception.name == "SyntaxError"'
	evaluate node $'import { join as j } from "node:path"\nconst x = await Promise.resolve(20); j("a", "b")'
	assert_value "'a/b'"
	evaluate node 'const x = 21; console.log("import(1)"); (await import("node:os")).EOL + require("path").sep'
	assert_value "'\\n/'"
	assert_json '.stdout == "import(1)\n"'
	mkdir -p own && echo 'exports.n = 7' >own/index.js
	evaluate node 'import { n } from "own"; n' --copy own:node_modules/own
	assert_value 7
	evaluate node 'await 0; null.a'
	assert_json '.exitCode == 1 and .exception.name == "TypeError"'
	evaluate node 'for (;;);' --timeout 200ms
	assert_kept timeout
	evaluate node 'import { setTimeout as pause } from "timers/promises"
		var ticks = 0, others = 0, nap = () => new Promise((wake) => setTimeout(wake, 1))
		void (async () => { for (; others < Infinity; others++) await nap() })()'
	evaluate node 'await Promise.all([nap, pause].map(async (wait) => { for (;; ticks++) await wait(1) }))' --timeout 200ms
	assert_kept timeout
	evaluate node 'for (ticks = others = 0; others < 5; ) await nap(); others = Infinity; ticks'
	assert_value 0
	evaluate node '({ x: x * 2, _repr_html_: () => "<b>" })'
	assert_json '.results[0] | .["text/html"] == "<b>" and (.["text/plain"] | contains("x: 42"))'
}

# bats test_tags=user-only
@test "Ruby keeps its variables and methods" {
	evaluate ruby 'x = 21; def twice(n) = n * 2; system("echo child"); nil'
	assert_json '.stdout == "child\n" and .results == []'
	evaluate ruby 'raise ArgumentError, "é"'
	assert_json '.exitCode == 1 and .exception.name == "ArgumentError" and .exception.message == "é"'
	evaluate ruby 'loop {}' --timeout 200ms
	assert_kept timeout
	evaluate ruby 'twice(x)'
	assert_value 42
}

# bats test_tags=user-only
@test "bash keeps its directory, variables and functions, also beside Python" {
	evaluate python 'x = 1'
	evaluate bash 'cd /tmp; declare -A map=([k]=é); spin() { while :; do sleep 9; done; }; cat; false'
	assert_json '.status == "exit" and .exitCode == 1 and .exception == null and .notices == []'
	evaluate bash 'spin; echo after' --timeout 200ms
	assert_kept timeout
	assert_json '.stdout == ""'
	evaluate bash 'while :; do :; done' --timeout 200ms
	assert_kept timeout
	evaluate bash 'if then'
	assert_json '.exitCode == 2 and .notices == []'
	# shellcheck disable=SC2016
	evaluate bash 'echo "$PWD ${map[k]} $(type -t spin)"'
	assert_json '.status == "ok" and .stdout == "/tmp é function\n" and .stderr == ""'
	evaluate bash 'exit 3'
	assert_restarted exit "code 3"
	evaluate python x
	assert_value 1
}

# bats test_tags=user-only
@test "Python outlasts what a cell does to its directory, modules and streams" {
	evaluate python 'import os; x = 1; open("token.py", "w").write("exit()"); 1 / 0'
	assert_json '.notices == [] and (.exception.traceback | contains("1 / 0"))'
	evaluate python 'os.mkdir("d"); os.chdir("d"); os.rmdir("../d"); os.close(2)'
	evaluate python 'x  # no result is hidden by this;'
	assert_value 1
	evaluate python $'import asyncio\ntask = asyncio.create_task(asyncio.sleep(0, x))\nawait task'
	assert_value 1
	evaluate python 'while True: os.system("sleep 9")' --timeout 200ms
	assert_kept timeout
	evaluate python 'raise ValueError("a\0b")'
	assert_json '.exception.message == "a\\0b"'
}

# bats test_tags=user-only
@test "Node and Ruby run code that was written as a program" {
	evaluate node 'import os from "os"; import fs from "fs"; function Buffer() {}
		async function main() { await fs.promises.stat(__dirname); console.log(`
import x from "y"`); return os.EOL }
		if (require.main === module) main()'
	assert_value "'\\n'"
	assert_json '.stdout == "\nimport x from \"y\"\n"'
	evaluate node 'main().then(() => null.a)'
	assert_json '.exception.name == "TypeError" and .stderr == ""'
	# shellcheck disable=SC2016
	evaluate ruby 'x = 1; puts "main" if __FILE__ == $0; $stderr.reopen(File::NULL); return'
	assert_json '.stdout == "main\n"'
	evaluate ruby x
	assert_value 1
}

# bats test_tags=user-only
@test "under set -e, a failure or a timeout ends the call and not bash" {
	evaluate bash 'set -e; x=1; f() { (exit 3; echo no); echo no; }; exec 2>&1; f; echo no'
	assert_json '.exitCode == 3 and .stdout == "" and .notices == []'
	evaluate bash 'sleep 9; echo no' --timeout 200ms
	assert_kept timeout
	evaluate bash continue
	# shellcheck disable=SC2016
	evaluate bash 'false || echo "$x"; false; echo no'
	assert_json '.exitCode == 1 and .stdout == "1\n" and .notices == []'
}

# bats test_tags=user-only
@test "eval refuses what it cannot do, with the remedy" {
	run -125 tuckbox eval python 1
	assert_contains "$output" "add --session NAME"
	evaluate go 1
	assert_json '.error.message | contains("run the code instead")'
	evaluate python 1 --env A=1
	evaluate python 1 --env A=2
	assert_json '.error.message | contains("another environment")'
	tuckbox session open "s$BATS_TEST_NUMBER" --env B=2 --workdir /tmp
	evaluate python 'import os; os.environ["A"]'
	assert_value "'1'"
}

# bats test_tags=user-only
@test "a call that cannot work leaves the sandbox and its variables alone" {
	local name=s$BATS_TEST_NUMBER
	tuckbox session open "$name" --image python --publish 8000
	evaluate python 'x = open("f", "w").write("y" * 2000000)'
	evaluate ruby 1
	assert_json '.error.kind == "command_not_found"'
	run -125 tuckbox session open "$name" --disk 1M
	assert_contains "$output" "tuckbox: session $name: its workspace takes"
	run -0 tuckbox eval python x --session "$name"
	assert_output 2000000
}

@test "after calls that touch no file, a write is still saved, also through a mapping" {
	local name=s$BATS_TEST_NUMBER
	rest() { for _ in 1 2 3 4; do tuckbox eval python pass --session "$name"; done; }
	evaluate python 'import mmap, os; os.mkdir("d"); open("d/f", "w").write("a")'
	rest
	evaluate python 'fd = os.open("d/f", os.O_RDWR); view = mmap.mmap(fd, 1); os.close(fd); view[0] = ord("b")'
	assert_equal "$(saved_file "$name" d/f)" b
	rest
	evaluate python 'view[0] = ord("c")'
	assert_equal "$(saved_file "$name" d/f)" c
}
