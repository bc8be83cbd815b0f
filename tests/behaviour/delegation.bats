# The ways in which the keeper comes by a cgroup.

# bats file_tags=vm-only

load common
load jail

setup() {
	common_setup
	fresh_home
}

sandbox_cgroup() {
	dirname "/sys/fs/cgroup$(sed -n 's/^0:://p' "/proc/$(named sleep)/cgroup")"
}

assert_limited_by_cgroup() {
	run -137 probe --memory 16 --disk 4 -- hog heap 64 300
	assert_json '.status == "memory" and ([.limits | .memory, .pids, .cpuShares | .by] | unique == ["cgroup"])'
}

# bats test_tags=kernel
@test "it uses the delegated subtree that it was started in, and leaves it clean" {
	local dir
	start_sleeper --memory 64 --disk 100 --cpus 0.5
	dir=$(sandbox_cgroup)
	assert_contains "$dir" "$TUCKBOX_TEST_CGROUP/"
	assert_equal "$(cat "$dir"/{memory.max,memory.swap.max,pids.max,cpu.weight,cpu.max} | xargs)" \
		"$((164 << 20)) 0 512 50 50000 100000"
	tuckbox stop
	[[ ! -e $(dirname "$dir") ]]
	start_sleeper
	assert_equal "$(<"$TUCKBOX_TEST_CGROUP/shell/cgroup.subtree_control")" ''
}

# bats test_tags=kernel,slow
@test "it stays under the limits of the cgroup that it was started in" {
	local dir=$TUCKBOX_TEST_CGROUP/limited
	echo +pids >"$TUCKBOX_TEST_CGROUP/cgroup.subtree_control"
	mkdir "$dir"
	echo 500 >"$dir/pids.max"
	sh -c 'echo $$ >"$0/cgroup.procs" && exec tuckbox exec bash -- true' "$dir"
	start_sleeper
	assert_contains "$(sandbox_cgroup)" "$dir/"
}

# bats test_tags=kernel
@test "it uses the subtree that the settings name, with the controllers that are there" {
	mkdir -p "$TUCKBOX_TEST_CGROUP/only-pids/named"
	echo +pids >"$TUCKBOX_TEST_CGROUP/cgroup.subtree_control"
	echo +pids >"$TUCKBOX_TEST_CGROUP/only-pids/cgroup.subtree_control"
	settings '[keeper]' "cgroup = $TUCKBOX_TEST_CGROUP/only-pids/named"
	run -137 probe --memory 16 --cpus 0.5 -- hog heap 64 300
	assert_json '.status == "memory" and (.limits | [.pids.by, .memory.by, .cpus.by]) == ["cgroup", "watchdog", "watchdog"]'
}

# bats test_tags=kernel
@test "a named subtree that is not delegated is an error" {
	settings '[keeper]' 'cgroup = /sys/fs/cgroup'
	run -125 tuckbox exec bash -- true
	assert_contains "$output" 'not a cgroup that is delegated'
}

# bats test_tags=kernel,root-only
@test "root with no systemd makes its own" {
	assert_limited_by_cgroup
}

# bats test_tags=login
@test "a plain login gets a scope, and limits by cgroup with no set-up" {
	assert_contains "$(</proc/self/cgroup)" /session-
	assert_limited_by_cgroup
	assert_contains "$(<"/proc/$(keepers)/cgroup")" '/tuckbox-keeper-'
}
