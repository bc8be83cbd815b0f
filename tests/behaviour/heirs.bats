# A read-only root passes from one sandbox to the next, and nothing else does.

load common
load jail

setup() {
	common_setup
	fresh_home
	settings '[keeper]' 'spares = 0'
}

# Runs twice, which leaves an heir.
leave_heir() {
	tuckbox "$@" && tuckbox "$@"
	wait_until count_is 0 tuckbox-jail
}

# bats test_tags=kernel,extra
@test "the next sandbox has the same root, and none of the last one's files" {
	local look='stat -c %d /; ls -A /dev/script /dev/shm /tmp ~ .; touch /dev/shm/a /tmp/b ~/c d' first
	echo "$look" | tee one.sh >two.sh
	leave_heir run --file one.sh
	first=$(tuckbox run --file one.sh)
	wait_until count_is 0 tuckbox-jail
	count_is 1 tuckbox-heir
	run -0 tuckbox run --file two.sh
	assert_output "${first/one.sh/two.sh}"
	assert_contains "$output" $'.:\ntwo.sh\n\n/dev/script:\n\n'
}

@test "sandboxes that live at the same time never share a root" {
	leave_heir exec bash -- true
	background tuckbox exec bash -- flock /etc/passwd sleep 30
	wait_until count_is 1 sleep
	tuckbox exec bash -- flock -n /etc/passwd true
	run -1 tuckbox exec bash -- flock /etc/passwd flock -n /etc/passwd true
}

@test "a jail that was killed hands nothing on" {
	local heir
	leave_heir exec bash -- true
	start_sleeper
	heir=$(named tuckbox-heir)
	kill -KILL "$(named tuckbox-jail)"
	wait_until count_is 0 sleep
	start_sleeper
	[[ $heir && $(named tuckbox-jail) != "$heir" ]]
}

@test "an heir that was killed is passed over, and an idle one leaves" {
	local heir
	leave_heir exec bash -- true
	heir=$(named tuckbox-heir)
	kill -KILL "$heir"
	wait_until is_gone "$heir"
	run -0 tuckbox exec bash -- echo next
	assert_output next
	wait_until count_is 0 tuckbox-heir
}

@test "a container's host name is not the next one's" {
	local name
	for name in one two three four; do
		run -0 tuckbox docker run --rm --read-only --network none -h "$name" bash \
			grep -E -o 'one|two|three|four' /etc/hosts
		assert_output "$name"
	done
}

@test "binds are made anew, and never show the stage" {
	local round
	mkdir data
	for round in 1 2 3 4; do
		echo "$round" >data/round
		run -0 tuckbox exec bash --bind data:/data --bind "$TUCKBOX_HOME:/home/keeper" -- \
			sh -c 'cat /data/round; ls /home/keeper/run/stage'
		assert_output "$round"
	done
}
