# CPU time, the quota and the weight, under the watchdog and under a cgroup.

# bats file_tags=user-only

load common
load jail

# bats test_tags=kernel,board
@test "a spinner is stopped at its CPU time, and a sleeper is not" {
	run -124 probe --cpu-time "$(scaled 200)ms" -- swarm spin 20000
	assert_json --arg by "$(enforcer watchdog)" --argjson ms "$(scaled 200)" \
		'.status == "cpu_time" and .cpuMs >= $ms and .cpuMs < 3 * $ms and .limits.cpuTime.by == $by'
	run -0 tuckbox exec bash --cpu-time "$(scaled 100)ms" -- sleep 0.3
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
	run -0 probe --cpus 0.2 -- swarm spin 400
	assert_json --arg by "$(enforcer watchdog)" \
		'.durationMs > 1400 and .limits.cpus == {value: 0.2, by: $by}'
}

# bats test_tags=kernel
@test "the user-wide quota is shared by all sandboxes" {
	fresh_home
	settings '[resources]' 'max_cpu_percent = 25'
	probe -- swarm spin 250 >first &
	probe -- swarm spin 250 >second
	wait $!
	run jq -s . first second
	assert_json 'all(.status == "ok") and (map(.durationMs) | max > 1400)'
}

@test "a program cannot wake itself from the quota's pause" {
	run -124 probe --cpus 0.1 --timeout 1.5 -- swarm restless 8000
	assert_json '.status == "timeout" and .cpuMs < .durationMs / 3'
}

@test "a quota leaves stopped what the program has stopped" {
	# shellcheck disable=SC2016
	run -0 tuckbox exec bash --cpus 0.3 --copy "$PROGRAMS/swarm" -- bash -c \
		'sleep 9 & sleep 0.1; kill -STOP $!; sleep 0.1; ./swarm spin 150; ps -o state= $!'
	assert_output T
}

# bats test_tags=kernel,extra
@test "shares divide a contended core" {
	fresh_home
	taskset -c 0 tuckbox exec bash -- true
	probe --cpu-shares 2048 --timeout 2 -- swarm spin 20000 >heavy &
	probe --cpu-shares 128 --timeout 2 -- swarm spin 20000 >light || :
	wait $! || :
	run jq -s . heavy light
	assert_json '.[0].cpuMs > 2 * .[1].cpuMs and .[1].limits.cpuShares.value == 128'
}

# bats test_tags=kernel
@test "children too short to be seen count, although nobody waits for them" {
	run -124 probe --cpu-time "$(scaled 300)ms" -- swarm fleeting 20000
	assert_json --argjson ms "$(scaled 300)" '.status == "cpu_time" and .cpuMs < 2 * $ms'
}

# bats test_tags=board
@test "a shell with job control does not see the quota's pauses" {
	run -0 tuckbox exec bash --cpus 0.3 --timeout 300 --copy "$PROGRAMS/swarm" -- bash -c \
		'set -m; trap "echo continued" CONT; for i in {1..12}; do /bin/true; done
		./swarm spin 200; echo "status $?"'
	assert_output 'status 0'
}
