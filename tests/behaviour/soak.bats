# A short turn of tools/soak.

load common

# bats test_tags=extra
@test "mixed runs with random kills give no wrong verdict and leak nothing" {
	run -0 "$PROJECT/tools/soak" --tuckbox "$BUILD/tuckbox" --hog "$PROGRAMS/hog" \
		--runs 200 --runs-per-kill 3
	assert_contains "$output" "kills of tuckbox-"
}
