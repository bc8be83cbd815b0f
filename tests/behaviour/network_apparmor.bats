# The kernel VM has loaded the AppArmor profile of the host's passt package.
# bats file_tags=kernel,vm-only,user-only

load common

@test "outbound starts while AppArmor confines pasta" {
	local client
	background tuckbox run bash 'cat /proc/net/route; sleep 100' --net outbound --timeout 100 >out 2>&1
	client=$!
	wait_until test -s out
	wait_until grep -qE '^(eth0|tuckbox:)' out
	assert_contains "$(<out)" $'eth0\t00000000'
	run -0 cat "/proc/$(pgrep -g "$(pgrep -P "$client" -x tuckbox-net)" '^pas')/attr/current"
	assert_contains "$output" "(enforce)"
}
