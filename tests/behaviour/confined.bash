# assert_confined PID: it has no privilege, a system call filter, and no view of the owner's files.
assert_confined() {
	local status path
	status=$(<"/proc/$1/status")
	assert_contains "$status" $'CapPrm:\t0000000000000000'
	assert_contains "$status" $'NoNewPrivs:\t1\nSeccomp:\t2'
	refute_contains "$status" $'Uid:\t0'
	[[ -e /proc/$1/root/etc/passwd ]] || fail "the root directory of $1 cannot be examined"
	for path in "$HOME" "$TUCKBOX_HOME" /proc/1 /dev/null; do
		[[ ! -e /proc/$1/root$path ]] || fail "$1 can see $path"
	done
	assert_equal "$(awk '$6 !~ /^ro/' "/proc/$1/mountinfo")" ""
	assert_equal "$(find -L "/proc/$1/fd" -mindepth 1 -maxdepth 1 -type d)" ""
}
