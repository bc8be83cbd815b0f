# CPU time, the quota and the weight, under the watchdog and under a cgroup.

# bats file_tags=user-only

load common
load jail

# bats test_tags=kernel,board
@test "a spinner is stopped at its CPU time" {
	run -124 probe --cpu-time 500ms -- swarm spin "$(scaled 20000)"
	assert_json --arg by "$(enforcer watchdog)" --argjson most "$(scaled 2500)" \
		'.status == "cpu_time" and .cpuMs >= 500 and .cpuMs < $most and .limits.cpuTime.by == $by'
}

@test "a sleeper is not stopped at its CPU time" {
	run -0 tuckbox exec bash --cpu-time 500ms -- sleep 0.8
}

# bats test_tags=kernel,extra
@test "the time of children that have exited is kept, waited for or not" {
	local way
	for way in relay forgetful; do
		run -124 probe --cpu-time 400ms -- swarm "$way" 5000
		assert_json '.status == "cpu_time"'
	done
	run -0 probe -- swarm relay 300
	assert_json '.cpuMs >= 290'
}

# bats test_tags=kernel
@test "a quota stretches a program's time" {
	run -0 probe --cpus 0.25 -- swarm spin 800
	assert_json --arg by "$(enforcer watchdog)" \
		'.durationMs > 1600 and .limits.cpus == {value: 0.25, by: $by}'
}

# bats test_tags=kernel,extra
@test "the user-wide quota is shared by all sandboxes" {
	local name pids=() cue
	fresh_home
	settings '[resources]' 'max_cpu_percent = 25'
	mkfifo cue
	for name in first second; do
		tuckbox exec bash --timeout 300 --copy "$PROGRAMS/swarm" -- ./swarm cued 800 <cue >$name &
		pids+=($!)
	done
	exec {cue}>cue
	wait_until test -s first -a -s second
	exec {cue}>&-
	wait "${pids[@]}"
	# From the first start to the last end: 6.4 s or more under one quota, 3.2 s under one each.
	run -0 jq -s . first second
	assert_json 'length == 4 and max - min > 4200'
}

@test "a program cannot wake itself from the quota's pause" {
	run -124 probe --cpus 0.1 --timeout 1.5 -- swarm restless 8000
	assert_json '.status == "timeout" and .cpuMs < .durationMs / 3'
}

@test "a quota leaves stopped what the program has stopped" {
	# shellcheck disable=SC2016
	run -0 tuckbox exec bash --cpus 0.3 --copy "$PROGRAMS/swarm" -- bash -c \
		'sleep 300 & sleep 0.1; kill -STOP $!; sleep 0.1; ./swarm spin 150; ps -o state= $!'
	assert_output T
}

# bats test_tags=kernel,extra
@test "shares divide a contended core" {
	fresh_home
	taskset -c 0 tuckbox exec bash -- true
	background tuckbox exec bash --cpu-shares 2048 --timeout 300 -- bash -c 'echo; while :; do :; done' >heavy
	wait_until test -s heavy
	# With equal shares it would get half of the core.
	run -124 probe --cpu-shares 128 --timeout 1.5 -- swarm spin 20000
	assert_json '.cpuMs < .durationMs / 3 and .limits.cpuShares.value == 128'
}

# bats test_tags=kernel,extra
@test "children too short to be seen count, although nobody waits for them" {
	run -124 probe --cpu-time "$(scaled 300)ms" -- swarm fleeting "$(scaled 20000)"
	assert_json --argjson ms "$(scaled 300)" '.status == "cpu_time" and .cpuMs < 5 * $ms'
}

# bats test_tags=board
@test "a shell with job control does not see the quota's pauses" {
	run -0 tuckbox exec bash --cpus 0.3 --timeout 300 --copy "$PROGRAMS/swarm" -- bash -c \
		'set -m; trap "echo continued" CONT; for i in {1..12}; do /bin/true; done
		./swarm spin 200; echo "status $?"'
	assert_output 'status 0'
}
