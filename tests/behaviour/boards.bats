# The cross-built programs on their own kernels, and what differs between architectures.
# bats file_tags=vm-only

load common

# bats test_tags=board,armhf
@test "the minimal build runs code on an ARM kernel, under each profile" {
	local profile
	[[ $(uname -m) == @(aarch64|armv7l) ]]
	for profile in default strict build; do
		run -3 tuckbox run bash 'uname -m; grep ^Seccomp: /proc/self/status; exit 3' \
			--profile "$profile" --timeout "$(scaled 30)"
		assert_output "$(uname -m)"$'\nSeccomp:\t2'
	done
}

# bats test_tags=board,armhf
@test "the filter refuses a user namespace, which the host allows" {
	unshare --user true
	run -1 tuckbox exec bash --json -- unshare --user true
	assert_json '.denied[0].name == "unshare"'
}

# bats test_tags=armhf
@test "limits hold on a 32-bit machine" {
	run -124 tuckbox run bash 'sleep 100' --timeout 1
	run -137 tuckbox run bash 'head -c 90M /dev/zero | tail' --memory 16 --json
	assert_json '.status == "memory"'
	run -1 tuckbox run bash 'head -c 2M /dev/zero >file' --disk 1
	assert_contains "$output" "No space left"
}

# bats test_tags=armhf
@test "a file past 4 GiB can be bound on a 32-bit machine" {
	truncate -s 5G large
	run -0 tuckbox exec bash --bind large:/large -- stat -c %s /large
	assert_output 5368709120
}

# bats test_tags=kernel,board
@test "a call under the 32-bit numbering passes outside, and not inside" {
	local profile
	run -0 "$PROGRAMS/foreign_call"
	assert_output passed
	for profile in default build; do
		run -159 tuckbox exec bash --profile "$profile" --bind "$PROGRAMS:/programs" --json -- \
			/programs/foreign_call
		assert_json '.stdout == "" and (.denied[0].name | test("another architecture"))'
	done
}

# bats test_tags=board,user-only
@test "the static archive is under 2 MB, and runs code from a root with no C library" {
	(($(stat -c %s "$PROJECT/static.tar.gz") < 2000000))
	fresh_home
	mkdir -p root/{dev,proc,old,tuckbox} "root$PROJECT/tmp" "root$TUCKBOX_HOME"
	/kernel/usr/bin/busybox tar -xzf "$PROJECT/static.tar.gz" -C root/tuckbox --strip-components 1
	cp /kernel/usr/bin/busybox root
	# shellcheck disable=SC2016 # the inner shells expand these
	run -0 unshare --map-current-user --keep-caps --mount sh -ec '
		mount --bind root root
		for dir in /dev /proc "$0/tmp" "$TUCKBOX_HOME"; do mount --rbind "$dir" "root$dir"; done
		cd root && ./busybox pivot_root . old && /busybox umount -l /old
		exec /busybox sh -ec "$1"' "$PROJECT" '
		/busybox ls /
		/tuckbox/bin/tuckbox run bash "echo \$((6 * 7))" --timeout 300
		/tuckbox/bin/tuckbox stop >/dev/null'
	assert_contains "$output" $'\n42'
	[[ $'\n'$output != *$'\n'@(lib|usr)* ]]
}

# bats test_tags=armhf
@test "the minimal install is under 2 MB" {
	run -0 find -L "$BUILD"/{tuckbox*,policy,rootfs} -type f -printf '%s+'
	echo "$((${output}0)) bytes"
	((${output}0 < 2000000))
}

# bats test_tags=board
@test "the board has 256 MB, and neither FUSE nor systemd" {
	(($(awk '/^MemTotal/ { print $2 }' /proc/meminfo) <= 256 * 1024))
	refute_contains "$(</proc/filesystems)" fuse
	[[ ! -e /run/systemd ]]
}
