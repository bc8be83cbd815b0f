# The kernel VM has loaded the AppArmor profile of the host's passt package.
# bats file_tags=kernel,vm-only,user-only

load common

@test "outbound starts while AppArmor confines pasta" {
	local client helper
	# The VM has no route out, but pasta answers for the gateway.
	background tuckbox run bash --net outbound --timeout "$(scaled 30)" 'echo >/dev/udp/203.0.113.2/7
		until [[ $(</proc/net/arp) == *02:74:75:63:6b:01* ]]; do sleep 0.1; done
		echo answered; sleep 300' >out 2>&1
	client=$!
	wait_until grep -qE '^(answered|tuckbox:)' out
	assert_equal "$(<out)" answered
	helper=$(pgrep -P "$client" -x tuckbox-net)
	run -0 cat "/proc/$(pgrep -g "$helper" '^pas')/attr/current"
	assert_contains "$output" "(enforce)"
}
