# --device: the host's character devices in a sandbox.
# shellcheck disable=SC2016 # the scripts expand inside

load common

# Sets $PORT to a pty whose other end answers each line in capitals.
open_port() {
	background /usr/bin/python3 -S -c '
import os, tty
master, slave = os.openpty()
tty.setraw(slave)
os.symlink(os.ttyname(slave), "port")
while True: os.write(master, os.read(master, 99).upper())'
	wait_until test -L port
	PORT=$(readlink port)
}

TALK='exec 3<>/dev/ttyS0; stty 9600 <&3; echo ping >&3; read -r line <&3; echo $line $(stty speed <&3)'

@test "a program talks to a serial port, and cannot change its node" {
	open_port
	run -0 tuckbox run bash "$TALK" --device "$PORT:/dev/ttyS0"
	assert_output "PING 9600"
	run -1 tuckbox exec bash --device "$PORT:/dev/serial/by-id/board" -- chmod 666 /dev/serial/by-id/board
	assert_contains "$output" "Read-only file system"
	run -1 tuckbox run bash 'test -e /dev/ttyS0'
}

@test "a device with :ro can be read and not written, and other files still can" {
	open_port
	echo ping >"$PORT"
	run -0 tuckbox run bash 'exec 3</dev/serial/in; head -1 <&3; ! { : >/dev/serial/in || : >/dev/fd/3; } 2>/dev/null &&
		mkdir d && echo x | tee d/file /tmp/file /dev/null /dev/serial/out >/dev/null && ln d/file link' \
		--device "$PORT:/dev/serial/in:ro" --device /dev/zero:/dev/serial/out:rw
	assert_output PING
}

# bats test_tags=user-only
@test "a profile, a session, here and Docker name devices too" {
	open_port
	printf '%s\n' '[profile]' 'inherit = default' '[binds]' "device = $PORT:/dev/ttyS0" >board.ini
	run -0 tuckbox run bash "$TALK" --profile board.ini
	assert_output "PING 9600"
	tuckbox session open board --image bash --device "$PORT:/dev/ttyS0"
	run -0 tuckbox run bash "$TALK" --session board
	assert_output "PING 9600"
	mkdir project && cd project
	run -0 --separate-stderr tuckbox here --device "$PORT:/dev/ttyS0" -- bash -c "$TALK"
	assert_output "PING 9600"
	run -0 tuckbox docker run --rm --network none --device "$PORT:/dev/ttyS0:rwm" bash bash -c "$TALK"
	assert_output "PING 9600"
	run -125 tuckbox docker run --rm --network none --device "$PORT:/dev/ttyS0:r" bash true
	assert_contains "$output" "rw"
}

# bats test_tags=user-only
@test "a bind of a device points to --device, but /dev/null can hide a file" {
	open_port
	run -125 tuckbox run bash true --bind "$PORT:/port"
	assert_contains "$output" "$PORT is a device; use --device"
	run -125 tuckbox run bash true --device "$PORT"
	assert_contains "$output" "as in $PORT:/dev/ttyS0"
	run -125 tuckbox run bash true --device /dev
	assert_contains "$output" "/dev is not a device"
	run -0 tuckbox run bash 'wc -c </etc/services' --bind /dev/null:/etc/services
	assert_output 0
}

# bats test_tags=user-only
@test "the caller's own terminal is refused" {
	run -125 script -qec 'tuckbox run bash true --device "$(tty):/dev/ttyS0" </dev/null >out 2>&1' /dev/null
	assert_contains "$(<out)" "is your own terminal"
	run -125 tuckbox run bash true --device /dev/tty
	assert_contains "$output" "/dev/tty is your own terminal"
}

# bats test_tags=root-only
@test "block and memory devices are refused, under any name" {
	mknod -m 0 disk b 240 0
	mknod -m 0 memory c 1 1
	run -125 tuckbox run bash true --device "$PWD/disk"
	assert_contains "$output" "disk is a block device"
	run -125 tuckbox run bash true --device "$PWD/memory"
	assert_contains "$output" "memory is a memory device"
}

# bats test_tags=kernel,vm-only,root-only
@test "a kernel's I2C bus works for root, and for its group, with its entries in /sys" {
	modprobe -d /kernel i2c-dev
	modprobe -d /kernel i2c-stub chip_addr=0x50
	bus=$(basename "$(dirname "$(grep -l stub /sys/class/i2c-dev/*/name)")")
	number=$(<"/sys/class/i2c-dev/$bus/dev")
	run -0 tuckbox exec bash --device "/dev/$bus" --bind /kernel/usr/bin/busybox:/busybox -- sh -ec '
		/busybox i2cset -y ${0#i2c-} 0x50 7 0x2a; /busybox i2cget -y ${0#i2c-} 0x50 7
		cat /sys/class/i2c-dev/*/name; realpath /sys/dev/char/$1/subsystem' "$bus" "$number"
	assert_output $'0x2a\nSMBus stub driver\n/sys/class/i2c-dev'
	assert_equal "$(stat -c %u:%a "/dev/$bus")" 0:600

	install -d -o 60700 -g 60700 /tmp/member
	as_member() {
		setpriv --reuid 60700 --regid 60700 "$1" env HOME=/tmp/member TUCKBOX_HOME=/tmp/member tuckbox "${@:2}"
	}
	chgrp 20 "/dev/$bus" && chmod 660 "/dev/$bus" && chmod 666 /dev/fuse
	as_member --clear-groups image import "$IMAGES/bash.sqsh" bash
	as_member --clear-groups exec bash -- true
	run -125 as_member --clear-groups exec bash --device "/dev/$bus" -- true
	assert_contains "$output" "join the group"
	run as_member --groups=20 exec bash --device "/dev/$bus" -- sh -c ": <>/dev/$bus"
	as_member --clear-groups stop
	assert_equal "$status: $output" "0: "
}
