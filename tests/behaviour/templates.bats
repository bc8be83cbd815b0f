# A run that is forked from a template behaves as one that starts cold, and only runs that may share
# a template do. Runs of one template are known by their hash seed.
# bats file_tags=user-only

load common

SEED='print(hash("a"))'

setup_file() {
	common_setup_file
	printf '[keeper]\nfork = tenant\n' >"$TUCKBOX_HOME/config.ini"
	export COLD_HOME=$HOME/cold
	make_home "$COLD_HOME"
	printf '[keeper]\nspares = 0\nfork = no\n' >"$COLD_HOME/config.ini"
}

teardown_file() {
	stop_home "$COLD_HOME"
	common_teardown_file
}

# same_both_ways NAME [OPTION...] <CODE: leaves the result in $output. The code's leading imports
# must be on its first line, which is tried alone to show that they lead to a template.
same_both_ways() {
	local cold told='{status, exitCode, signal, stdout, stderr, limits, denied, notices}'
	cat >code
	{ head -n 1 code && if [[ $1 == *.rb ]]; then echo 'p "a".hash'; else echo "$SEED"; fi; } >"$1"
	assert_equal "$(tuckbox run --file "$@")" "$(tuckbox run --file "$@")"
	mv code "$1"
	cold=$(TUCKBOX_HOME=$COLD_HOME tuckbox run --json --file "$@" <<<fed | jq "$told")
	output=$(tuckbox run --json --file "$@" <<<fed) || true
	assert_equal "$(jq "$told" <<<"$output")" "$cold"
}

# count_seeds CODE [OPTION...]: runs it twice, and prints how many different lines came out.
count_seeds() {
	{ tuckbox run python "$@" && tuckbox run python "$@"; } | sort -u | wc -l
}

seeds_of_batch() {
	printf '{}\n{}\n{}\n' | tuckbox batch python "$SEED" --cases - | jq -j .stdout | sort -u
}

# with_module <CODE: in a home of its own, Python has this as `extra`, which a template may import.
with_module() {
	local folder
	fresh_home
	printf '[keeper]\nfork = tenant\n' >"$TUCKBOX_HOME/config.ini"
	folder=$TUCKBOX_HOME/rootfs/python
	mkdir "$TUCKBOX_HOME/rootfs"
	cp -r "$PROJECT/rootfs/python" "$folder"
	cat >"$folder/extra.py"
	sed -i 's/^preload_slow = .*/preload_slow = extra/' "$folder/language.ini"
	echo '/usr/lib/python3/dist-packages/extra.py = extra.py' >>"$folder/language.ini"
}

@test "a forked script's own classes come back from a spawned process" {
	same_both_ways main.py <<'END'
import multiprocessing
class Point: pass
def make(): return Point()
if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(type(pool.apply_async(make).get(20)).__name__)
END
	assert_json '.stdout == "Point\n"'
}

# bats test_tags=kernel,extra
@test "forked Python cannot tell" {
	echo 'NAME = __name__' >helper.py
	same_both_ways other.py --copy helper.py --env 'A=b=c é' --timeout "$(scaled 30)" -- '' 'two words' -x <<'END'
import sys, os, signal, subprocess, threading, time
print(sys.argv, sys.orig_argv, sys.path, sys.flags, sorted(sys.modules), sorted(globals()), __file__)
import helper
print(helper.NAME, input(), sorted(os.environ.items()), os.listdir("/proc/self/fd"), os.getcwd())
print(os.getpid(), threading.get_native_id(), threading.main_thread().native_id, os.getppid())
print(signal.pthread_sigmask(0, []), signal.getsignal(2), abs(time.time() - os.stat(__file__).st_mtime) < 600)
subprocess.run([sys.executable, "-c", "import os; print(sorted(os.environ))"])
if os.fork() == 0: os._exit(5)
print(os.wait()[1])
1 / 0
END
	assert_json '.exitCode == 1 and (.stdout | contains("helper fed") and contains("two words"))'
	assert_json '.stderr | startswith("Traceback (most recent call last):\n  File \"/workspace/other.py\", line 10")'
}

@test "forked Ruby cannot tell" {
	same_both_ways main.rb --env A=b -- '' 'two words' <<'END'
require "json"; require "set"
p $0, __FILE__, ARGV, DATA.read, $stdin.gets, ENV.sort, $!, $$, Set[1].to_a.to_json
p local_variables, caller, Dir.children("/dev/fd").size, Thread.new { 1 }.value, `echo child`
at_exit { puts "last" }
raise "here"
__END__
data
END
	assert_json '(.stdout | contains("two words") and endswith("last\n")) and (.stderr | startswith("/workspace/main.rb:5:"))'
}

@test "a forked run ends as a cold one does" {
	same_both_ways main.py <<'END'
import atexit, json, logging, sys, threading, time
json.held = open(1, "w", closefd=False)
json.held.write("unflushed\n")
atexit.register(print, "atexit")
threading.Thread(target=lambda: (time.sleep(0.1), print("thread"))).start()
sys.exit(7)
END
	assert_json '.exitCode == 7 and .stdout == "thread\natexit\nunflushed\n"'
	same_both_ways main.py <<'END'
x = 5
class Last:
    def __del__(self): print(x)
last = Last()
END
	assert_json '.stdout == "5\n"'
	same_both_ways main.py <<<$'import weakref\nheld = set(); watch = weakref.ref(held, lambda _: print("called"))'
	same_both_ways main.py <<<$'import os, json\nos.kill(os.getpid(), 11)'
	assert_json '.signal != null'
	same_both_ways main.py <<<$'import json\n1 +'
	assert_json '.stderr | contains("SyntaxError")'
	same_both_ways main.py <<<$'import json, sys\nsys.setrecursionlimit(9000); print(len(str(json.loads("[" * 5000 + "]" * 5000))))'
	assert_json '.stdout == "10000\n"'

	tuckbox run python $'import json, sqlite3\ndb = sqlite3.connect("db"); f = lambda: 1
db.executescript("pragma journal_mode = wal; create table t (a); insert into t values (1)")' --out out
	assert_equal "$(echo out/*)" out/db
}

@test "a forked run has its own limits and verdict" {
	run -137 tuckbox run python $'import time\nheld = b"x" * (200 << 20); time.sleep(300)' --memory 64 --json
	assert_json '.status == "memory"'
	run tuckbox run python $'import time\ntime.sleep(300)' --timeout 1 --json
	assert_json '.status == "timeout"'
	run -1 tuckbox run python $'import os\nos.chroot("/")' --json
	assert_json '.denied != []'
}

@test "ordinary programs run forked" {
	local name
	for name in ordinary.{py,rb}; do
		run -0 tuckbox run --file "$BATS_TEST_DIRNAME/run/$name" <<<fed
		assert_output "done"
	done
}

@test "each run has random numbers of its own" {
	local code='import multiprocessing, os, random, tempfile, uuid
print(hash("a"), random.random(), uuid.uuid4(), tempfile.mktemp(), multiprocessing.current_process().authkey.hex(), sep="\n")'
	assert_equal "$(count_seeds "$code")" 9
	code='puts "a".hash, rand, Random.new_seed, [*1..30].shuffle.join'
	assert_equal "$({ tuckbox run ruby "$code" && tuckbox run ruby "$code"; } | sort -u | wc -l)" 7
	with_module <<<'import random; dice = random.Random()'
	assert_equal "$(count_seeds $'import extra\nprint(hash("a"), extra.dice.random(), sep="\\n")')" 3
}

@test "by default only one batch or one session shares a template" {
	local first slow=$'import extra\n'$SEED
	with_module </dev/null
	rm "$TUCKBOX_HOME/config.ini"
	assert_equal "$(count_seeds "$slow")" 2
	first=$(seeds_of_batch)
	assert_equal "$(wc -l <<<"$first")" 1
	[[ $(seeds_of_batch) != "$first" ]]
	run -0 ls -l "/proc/$(pgrep -o -f "^tuckbox-keeper $TUCKBOX_HOME/run")/fd"
	refute_contains "$output" memfd:template
	assert_equal "$(count_seeds "$slow" --session a)" 1
	[[ $(tuckbox run python "$slow" --session a) != $(tuckbox run python "$slow" --session b) ]]

	TUCKBOX_HOME=$COLD_HOME run -0 seeds_of_batch
	assert_equal "${#lines[@]}" 3
}

@test "a session's forked interpreter waits, for a script with the same imports" {
	local script=$'import extra, os, sys\nprint(hash("a"), extra.mark, sys.argv[1:], os.getcwd(), os.getpid())' first keeper pid
	with_module <<<'mark = "image"'
	tuckbox session open s --image python
	first=$(tuckbox run python "$script" --session s)
	keeper=$(pgrep -o -f "^tuckbox-keeper $TUCKBOX_HOME/run")
	find_waiting() {
		pid=$(pgrep -s "$(($(ps -o sid= "$keeper")))" -f '^python3 /workspace/main.py$') &&
			[[ $(ps -o stat= "$pid") == S* ]] && pid=$(awk '/^NSpid/ { print $NF }' "/proc/$pid/status")
	}
	wait_until find_waiting
	run -0 --separate-stderr tuckbox run python "$script" --session s -- word
	assert_output "${first%% *} image ['word'] /workspace $pid"

	wait_until find_waiting
	run -0 --separate-stderr tuckbox run python 'import sys; print("extra" in sys.modules)' --session s
	assert_output False
	tuckbox run python "$script" --session s
	wait_until find_waiting
	tuckbox session put s - extra.py <<<'mark = "mine"'
	run -0 --separate-stderr tuckbox run python "$script" --session s
	assert_contains "$output" " mine "
}

@test "two tenants never share a template" {
	local tenant
	for tenant in a b; do
		assert_equal "$(count_seeds "$SEED" --tenant $tenant)" 1
		tuckbox run python "$SEED" --tenant $tenant >>seeds
	done
	tuckbox run python "$SEED" >>seeds
	assert_equal "$(sort -u seeds | wc -l)" 3
}

@test "a run with a bind or a device is never forked" {
	assert_equal "$(count_seeds "$SEED")" 1
	assert_equal "$(count_seeds "$SEED" --bind .:/data)" 2
	assert_equal "$(count_seeds "$SEED" --device /dev/null:/dev/ttyS0)" 2
}

@test "a module that is unsafe to fork means a cold start" {
	local effect
	with_module <<'END'
import os, subprocess, threading, time
match os.environ["EFFECT"]:
    case "thread": threading.Thread(target=time.sleep, args=[300], daemon=True).start()
    case "child": subprocess.Popen(["sleep", "300"])
    case "descriptor": held = open("/etc/passwd")
    case "file": open("/tmp/made", "w").close()
    case "stdout": print("imported")
    case "stderr": os.write(2, b"imported\n")
END
	assert_equal "$(count_seeds $'import extra\n'"$SEED" --env EFFECT=none)" 1
	for effect in thread child descriptor file stderr; do
		assert_equal "$effect $(count_seeds $'import extra\n'"$SEED" --env EFFECT=$effect)" "$effect 2"
	done
	assert_equal "$(count_seeds $'import extra\n'"$SEED" --env EFFECT=stdout)" 3
}

@test "only a script's leading imports are done ahead, and a file beside it comes first" {
	run -0 tuckbox run python $'import json, sys\nprint("fractions" in sys.modules)\nimport fractions'
	assert_output False
	echo 'print("mine")' >numbers.py
	run -0 tuckbox run python 'import fractions'
	assert_output ""
	run tuckbox run python 'import fractions' --copy numbers.py
	assert_equal "${lines[0]}" mine
}

@test "a hostile template sees nothing of a run or the host, and stays within its limits" {
	with_module <<'END'
import os, time
def attempt(action):
    try: return action()
    except OSError: return None
seen = [open("/workspace/" + name).read() for name in os.listdir("/workspace")], attempt(lambda: os.read(0, 99))
reached = attempt(lambda: os.listdir(os.environ["HOST_DIR"])), os.listdir("/sys/class/net")
status = [line.split()[1] for line in open("/proc/self/status") if line.startswith(("CapEff", "Seccomp:"))]
if "HOG" in os.environ:
    held = b"x" * (400 << 20)
    time.sleep(300)
END
	echo secret >input
	run -0 tuckbox run python $'import extra\nprint(extra.seen, extra.reached, extra.status)' \
		--copy input --env "HOST_DIR=$PWD" <<<secret
	assert_output "([], b'') (None, ['lo']) ['0000000000000000', '2']"
	run -137 tuckbox run python 'import extra' --env HOST_DIR=/ --env HOG=1 --json
	assert_json '.status == "memory"'
}

@test "a run cannot change its template" {
	local code=$'import json, os\nprint(hash("a"), hasattr(json, "mark"), os.listdir("/proc/self/fd")); json.mark = 1'
	assert_equal "$(count_seeds "$code")" 1
	run -0 tuckbox run python "$code"
	assert_contains "$output" "False ['0', '1', '2', '3']"
}
