# Hosts that lack something: apt, a recent kernel, nftables, a known architecture.
# bats file_tags=user-only

load common

@test "a run names a kernel that is too old" {
	run -125 setarch --uname-2.6 tuckbox run bash true
	[[ $output == *"Linux 2.6."*" is too old"*"5.15 or later"* ]]
}

@test "without nftables, docker run says how to go on, and that works" {
	fresh_home
	run -125 "$PROGRAMS/without_nftables" tuckbox docker run --rm bash true
	assert_contains "$output" "without nftables"
	assert_contains "$output" "--network none"
	"$PROGRAMS/without_nftables" tuckbox docker run --rm --network none bash true
}

@test "without apt, tools/try lists the packages of other systems" {
	mkdir bin
	ln -s /usr/bin/{cat,dirname} bin
	run -1 env PATH="$PWD/bin" "$PROJECT/tools/try"
	[[ $output == *"no apt"*"dnf install"*"pacman -S"*"apk add"* ]]
}

@test "an architecture whose filter would be wrong does not compile" {
	compile() {
		sed '/^#include/d' "$PROJECT/runtime/catalog/architecture.c" | clang --target="$1" -E - -o /dev/null
	}
	for target in s390x-linux-gnu mips64el-linux-gnuabi64 x86_64-linux-gnux32 i686-linux-gnu; do
		run -1 compile $target
		assert_contains "$output" "seccomp filter"
	done
	compile aarch64-linux-musl
	compile arm-linux-gnueabihf
}

@test "an image's files have attribute flags, which early Linux 5.15 needs to copy them up" {
	run -0 tuckbox exec python -- python3 -c '
import fcntl, os
for path in "/bin/sh", "/usr/lib":
    for request, size in (0x80086601, 8), (0x801C581F, 28):
        print(any(fcntl.ioctl(os.open(path, os.O_RDONLY), request, bytes(size))))'
	assert_equal "${lines[*]}" "False False False False"
}
