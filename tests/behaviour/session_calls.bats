# Calls in a session: what lasts, the two lifecycles, turns, status, cleanup and stop.
load common
load session

setup() {
	common_setup
	fresh_home
}

@test "the workspace lasts across calls and languages, and nothing else does" {
	in_session s 'echo one > a; echo two > /tmp/b; echo three > ~/c'
	run -0 tuckbox run python 'import os; print(open("a").read(), os.listdir("/tmp"))' --session s
	assert_output $'one\n []'
	run -0 in_session other 'ls -A'
	assert_output main.sh
	assert_equal "$(live_sessions)" ''
}

@test "a call that fails, times out or is killed is saved too" {
	run -3 in_session s 'echo failed > a; exit 3'
	run -124 in_session s 'echo late > b; sleep 100' --timeout "$(scaled 3)"
	hold_turn s
	kill -KILL $!
	run -0 in_session s 'cat a b held'
	assert_output $'failed\nlate\nyes'
}

# bats test_tags=kernel,extra
@test "files that nobody may read, set-id bits and a deep tree come back" {
	in_session s 'mkdir -p locked/in; echo secret > locked/in/f; chmod 0 locked/in/f locked/in locked
		echo > suid; chmod 6755 suid
		part=$(printf "directory/%.0s" {1..300})
		for i in 1 2 3; do mkdir -p $part; cd -P $part; done; echo deep > f; ln f /workspace/zlink
		chmod 0 /workspace'
	run -0 in_session s 'stat -c %a locked suid; chmod -R u+rwx locked; cat locked/in/f
		find directory -name f -links 2 -printf "%d %s\n"'
	assert_output $'0\n6755\nsecret\n900 5'
}

# bats test_tags=user-only,kernel,extra
@test "a rewrite with the same size and mtime is noticed" {
	for i in 1 2 3 4 5; do
		in_session s "echo $i > f; touch -d @1000 f" --lifecycle idle
		assert_equal "$(saved_file s f)" "$i"
	done
}

@test "writes through a mapping are noticed, though they move no mtime" {
	poke='import mmap, os, sys, time
maps = [mmap.mmap(os.open(name, os.O_RDWR), 0) for name in ("small", "large", "huge")]
def poke(text):
    for mapping in maps:
        mapping.read(1)  # makes the page writable, so that the write does not fault
        mapping[:3] = text
poke(sys.argv[1].encode())
if sys.argv[2:] and os.fork() == 0:
    with open("/tmp/go", "w"):
        poke(b"bg!")
    time.sleep(100)
time.sleep(0.05)'
	saved() {
		tuckbox session export s - | tar -xf - && head -qc 3 small large huge
	}
	in_session s 'echo old > small; truncate -s 100k large; truncate -s 9M huge
		echo old 1<> large; echo old 1<> huge'
	tuckbox run python 'import os, time; os.mkfifo("/tmp/go"); time.sleep(0.05)' --session s --lifecycle idle
	tuckbox run python "$poke" --session s -- new
	assert_equal "$(saved)" newnewnew

	tuckbox run python "$poke" --session s -- two stay
	tuckbox exec python --session s -- cat /tmp/go
	assert_equal "$(saved)" 'bg!bg!bg!'

	tuckbox session close s
	run -0 tuckbox run python "${poke/O_RDWR/O_RDWR | os.O_NOATIME}" --session s --lifecycle idle --json -- one
	assert_json '.denied == []'
	tuckbox run python "${poke/O_RDWR/O_RDWR | os.O_NOATIME}" --session s -- now
	assert_equal "$(saved)" nownownow
}

# bats test_tags=user-only
@test "a call that changes nothing writes nothing to the store" {
	in_session s 'seq 100000 > a; mkdir d; ln a d/b; ln -s a c'
	tuckbox session close s
	before=$(find "$TUCKBOX_HOME/state/sessions" -printf '%p %C@\n' | sort)
	in_session s 'cat a > /dev/null'
	in_session s true --lifecycle idle
	tuckbox session close s
	assert_equal "$(find "$TUCKBOX_HOME/state/sessions" -printf '%p %C@\n' | sort)" "$before"
}

@test "a live sandbox keeps its processes through a timeout and a memory kill" {
	in_session s 'sleep 200 & echo $! > /tmp/pid' --lifecycle idle --memory 64
	run -124 in_session s 'sleep 100' --timeout 0.2 --memory 64
	run -137 in_session s '{ head -c 200M /dev/zero; sleep 300; } | tail' --memory 64
	in_session s 'kill -0 $(cat /tmp/pid)' --memory 64
}

# bats test_tags=user-only
@test "a background process may go on printing, and close saves what it wrote" {
	in_session s '(head -c 500000 /dev/zero && echo printed > log && exec tail -f /dev/null) &' \
		--lifecycle idle >/dev/null
	in_session s 'until pgrep -x tail >/dev/null; do sleep 0.02; done
		(sleep 0.2; echo later >> log; exec sleep 201) &'
	wait_until pgrep -fx 'sleep 201' -u "$EUID"
	tuckbox session close s
	assert_equal "$(live_sessions)" ''
	assert_equal "$(saved_file s log)" $'printed\nlater'
}

# bats test_tags=user-only
@test "other limits, or per-call, get a new sandbox with the same files" {
	in_session s 'echo kept > a; touch /tmp/old' --lifecycle idle
	run -0 in_session s 'cat a; ls /tmp; touch /tmp/old' --lifecycle idle --memory 100 --json
	assert_json '.stdout == "kept\n" and (.notices[0].message | contains("memory limit of 100M"))'
	run -0 in_session s 'cat a; ls /tmp' --lifecycle per-call --memory 100 --json
	assert_json '.stdout == "kept\n" and (.notices[0].message | contains("per-call"))'
	assert_equal "$(live_sessions)" ''
}

# bats test_tags=user-only
@test "an idle sandbox ends after idle_timeout" {
	configure 'lifecycle = idle' 'idle_timeout = 3s'
	in_session s '(sleep 0.3; echo late > a) &'
	wait_until are_live ''
	assert_equal "$(saved_file s a)" late
}

# bats test_tags=user-only
@test "max_cached evicts the least recently used idle sandbox, never a busy one" {
	configure 'lifecycle = idle' 'max_cached = 3'
	hold_turn busy
	in_session a true
	in_session b 'echo b > f'
	in_session a true
	in_session c true
	assert_equal "$(live_sessions)" 'a busy c'
	run -0 --separate-stderr in_session b 'cat f'
	assert_output b
}

# bats test_tags=user-only
@test "calls take turns under both lifecycles" {
	in_session s 'echo 0 > n'
	for lifecycle in per-call idle per-call idle idle per-call idle idle; do
		in_session s 'n=$(cat n); sleep 0.02; echo $((n + 1)) > n' --lifecycle $lifecycle &
		pids+=($!)
	done
	for pid in "${pids[@]}"; do wait "$pid"; done
	assert_equal "$(saved_file s n)" 8
}

# bats test_tags=user-only
@test "a call that waits for its turn can be interrupted, and gives up at wait_timeout" {
	hold_turn s
	run -124 timeout 0.3 tuckbox run bash 'touch ran' --session s
	configure 'wait_timeout = 1s'
	run -125 in_session s 'touch ran'
	assert_contains "$output" 'did not come within 1s'
	run -125 tuckbox session close s
	assert_contains "$output" wait_timeout
	configure
	tuckbox stop
	run -0 in_session s ls
	assert_output $'held\nmain.sh'
}

@test "stop cancels a running call, saves it, and leaves no monitor" {
	in_session idle 'echo 1 > f' --lifecycle idle
	hold_turn busy
	caller=$! monitors=("$(monitor_pid idle)" "$(monitor_pid busy)")
	tuckbox stop
	wait "$caller" || code=$?
	assert_equal "$code" 137
	wait_until is_gone "${monitors[0]}"
	wait_until is_gone "${monitors[1]}"
	assert_equal "$(saved_file busy held)" yes
}

# bats test_tags=user-only
@test "status shows age, memory and image, and cleanup closes without deleting" {
	in_session s 'echo kept > f; sleep 200 &' --lifecycle idle
	hold_turn busy
	has_measured_s() { tuckbox status --json | jq -e '.sandboxes[] | select(.name == "s") | .memoryBytes > 0'; }
	wait_until has_measured_s
	run -0 tuckbox status --json
	assert_json '.running == 2 and .total == 2'
	assert_json '.sandboxes[] | select(.name == "s") |
		.status == "idle" and .image == "bash" and .memoryBytes > 0 and .ageMs > 0'

	for options in '' '--status idle' '--older-than 0'; do
		# shellcheck disable=SC2086 # several words
		run -0 tuckbox cleanup --json $options
		assert_json '.removed == []'
	done
	run -0 tuckbox cleanup --status idle --older-than 0 --json
	assert_json '[.removed[].name] == ["s"]'
	assert_equal "$(live_sessions)" busy
	tuckbox cleanup --status all --older-than 0
	assert_equal "$(live_sessions) $(saved_file s f) $(saved_file busy held)" ' kept yes'
	run -125 tuckbox cleanup --status gone
	assert_contains "$output" 'exited, created, idle, running or all'
}

# bats test_tags=user-only
@test "a workspace larger than --disk is refused with both sizes" {
	in_session s 'head -c 3M /dev/zero > f'
	run -125 in_session s true --disk 2m
	assert_contains "$output" 'takes 3M'
	assert_contains "$output" '--disk of 2M'
	in_session s 'rm f' --disk 3m
	in_session s true --disk 2m
}

@test "a bind in the workspace is not saved, and is never restored into" {
	mkdir host
	echo theirs >host/f
	in_session s 'mkdir data; echo mine > data/g; cat in/bound/f > copy' --bind host:/workspace/in/bound
	run -0 in_session s 'find . -type f | sort'
	assert_output $'./copy\n./data/g\n./main.sh'
	run -125 in_session s true --bind host:/workspace/data:rw
	assert_contains "$output" 'data: a bind hides this saved file'
	run -125 in_session s true --bind host:/workspace:rw
	assert_equal "$(ls host) $(saved_file s data/g)" 'f mine'
}

# bats test_tags=user-only
@test "a name that is empty, too long or not text is refused" {
	for name in '' $'a\nb' $'\xff' "$(printf %513s x)"; do
		run -125 in_session "$name" true
		assert_contains "$output" "a session's name"
	done
	in_session "$(printf %512s x)" true
}
