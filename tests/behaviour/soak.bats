# Short turns of tools/soak.

load common

soak() {
	"$PROJECT/tools/soak" --tuckbox "$BUILD/tuckbox" --hog "$PROGRAMS/hog" "$@"
}

# bats test_tags=extra
@test "mixed runs with random kills give no wrong verdict and leak nothing" {
	run -0 soak --only run hog batch --runs 200 --runs-per-kill 3
	assert_contains "$output" "kills of tuckbox-"
}

# bats test_tags=user-only
@test "sessions, containers and here at once give no wrong result and leak nothing" {
	run -0 soak --only evaluate detach files ports container here --runs 40 --runs-per-kill 1000000
	assert_contains "$output" "right verdicts: container"
}
