# What users stored with a release opens, whole. upgrade/make-home made the archive.
# bats file_tags=user-only

load common

setup() {
	common_setup
	TUCKBOX_HOME=$BATS_TEST_TMPDIR/home.old
	mkdir "$TUCKBOX_HOME"
	tar -xpzf "$BATS_TEST_DIRNAME/upgrade/home-0.1.0.tar.gz" -C "$TUCKBOX_HOME" \
		--xattrs --transform "s,^/HOME,$TUCKBOX_HOME,"
	sed -i "s,\"/HOME,\"$TUCKBOX_HOME,g" "$TUCKBOX_HOME"/state/containers/*/container.json
}

in_tiny() {
	tuckbox exec tiny --bind /usr:/usr "${@:2}" -- sh -c "$1"
}

@test "an image keeps its names, digest and files" {
	run -0 tuckbox image ls --json
	assert_json 'map(.name) == ["tiny", "tiny:second"] and (map(.digest) | unique | length) == 1'
	tuckbox image verify tiny
	assert_equal "$(in_tiny 'cat /data/kept')" "of the image"
}

@test "a session keeps its files, history and fork, and takes new revisions" {
	local check='cat link; ./tool; stat -c "%a %Y" tool; seq 2000 | cmp deep/numbers; ls -d deep/empty'
	local name
	for name in notes acme/copy; do
		run -0 in_tiny "$check" --session $name
		assert_output $'one\ntwo\nran\n750 1000000000\ndeep/empty'
	done
	run -0 tuckbox session diff notes 1 2
	assert_contains "$output" log
	tuckbox session restore notes 1
	in_tiny 'echo three >>log' --session notes
	tuckbox session rm acme/copy
	tuckbox stop
	assert_equal "$(tuckbox session export notes - | tar -xO --wildcards '*log')" $'one\nthree'
}

@test "a container keeps its record, log, changes and volume, and starts again" {
	run -0 tuckbox docker inspect ended
	assert_json '.[0] | [.State.Status, .State.ExitCode, .Config.Labels.owner, .HostConfig.Memory,
		.Config.Env[0], .Mounts[1].Name] == ["exited", 3, "tests", 67108864, "GREETING=hello", "store"]'
	assert_equal "$(tuckbox docker logs ended 2>errors), $(<errors)" "hello, complaint"
	tuckbox docker cp ended:/data data
	assert_equal "$(find data | sort | xargs)" "data data/kept data/new data/replaced"

	run -3 tuckbox docker start -a ended
	assert_equal "$(tuckbox docker cp ended:/data/new - | tar -xO | xargs)" "hello hello"
	assert_equal "$(tuckbox docker cp ended:/store/file - | tar -xO | xargs)" "hello hello"
	assert_equal "$(tuckbox docker start -a fresh)" "of the image"
	tuckbox docker rm ended fresh
}

@test "a layer of packages is found and used, with no index" {
	local digest key layers file
	make_home "$BATS_TEST_TMPDIR/home.new"
	layers=$TUCKBOX_HOME/python-layer TUCKBOX_HOME=$BATS_TEST_TMPDIR/home.new
	# The layer is filed under the image at hand, as the release would have filed it.
	digest=$(tuckbox image ls --json | jq -r '.[] | select(.name == "python").digest | ltrimstr("sha256:")')
	key=$(printf '%s\0' "$digest" python greet | sha256sum | cut -c-64)
	for file in "$layers"/*.{ini,list}; do
		install -Dm 600 "$file" "$TUCKBOX_HOME/images/layers/$digest/$key.${file##*.}"
	done
	cp -p "$layers"/*.sqsh "$TUCKBOX_HOME/images/layers/$digest"

	PIP_INDEX_URL=http://127.0.0.1:1 run -0 tuckbox run python 'import greet; print(greet.WORD)' --pkg greet
	assert_output greetings
	run -0 tuckbox pkg ls --json
	assert_json 'map([.requested, .installed]) == [[["greet"], [{name: "greet", version: "1.0"}]]]'
}

@test "the run log keeps its entries, and the hour's runs still count" {
	in_tiny true
	run -0 tuckbox debug --json
	assert_json 'map([.front, .result.exitCode]) == [["cli", 0], ["cli", 0], ["docker", 3], ["cli", 0], ["cli", 0]]'

	# Each tally is a second and its runs, at that second's place in the hour. They are made recent.
	tar -xOzf "$BATS_TEST_DIRNAME/upgrade/home-0.1.0.tar.gz" ./state/rate.v1 | python3 -c '
import struct, sys, time
runs, now = sum(n for _, n in struct.iter_unpack("<II", sys.stdin.buffer.read())), int(time.time())
open(sys.argv[1], "wb").write(bytes(now % 3600 * 8) + struct.pack("II", now, runs))
print("[resources]\nmax_runs_per_hour =", runs + 1)' "$TUCKBOX_HOME/state/rate.v1" >"$TUCKBOX_HOME/config.ini"
	in_tiny true
	run -125 in_tiny true
	assert_contains "$output" "runs an hour is used up"
}
