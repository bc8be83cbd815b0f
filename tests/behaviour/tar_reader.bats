# Wherever a tar is read, the code that parses it can open none of the caller's files.

load common

setup() {
	common_setup
	cc -D_GNU_SOURCE -shared -fPIC -o subverted.so "$BATS_TEST_DIRNAME/tar_reader/subverted.c"
	echo secret >secret
	tar -cf in.tar secret
}

subverted() {
	SECRET=$PWD/secret ASAN_OPTIONS=verify_asan_link_order=0 LD_PRELOAD=$PWD/subverted.so "$@"
}

@test "image import parses confined" {
	subverted tuckbox image import in.tar tampered
	tuckbox image export tampered out.sqsh
	run -0 unsquashfs -l out.sqsh
	assert_contains "$output" /denied
}

@test "session import parses confined" {
	subverted tuckbox session import tampered in.tar
	run -0 tuckbox exec bash --session tampered -- ls
	assert_output denied
}

@test "docker cp parses confined, in both directions" {
	tuckbox docker run -d --name tampered --network none bash sleep infinity
	subverted tuckbox docker cp - tampered:/srv <in.tar
	assert_equal "$(tuckbox docker exec tampered ls /srv)" denied
	mkdir out
	subverted tuckbox docker cp tampered:/etc/passwd out
	assert_equal "$(ls out)" denied
}
