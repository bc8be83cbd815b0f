# --pkg with dpkg, from the repository of packages/make-debs.
# shellcheck disable=SC2016

load common

setup_file() {
	common_setup_file
	local port
	cd "$BATS_FILE_TMPDIR" || return
	"$BATS_TEST_DIRNAME/packages/make-debs"
	port=$(free_port)
	background python3 -u -m http.server --bind 127.0.0.1 "$port" >requests 2>&1
	wait_until grep -q Serving requests
	export TUCKBOX_DEBIAN_MIRROR="[trusted=yes] http://127.0.0.1:$port" no_proxy=${no_proxy-},127.0.0.1
}

offline() {
	TUCKBOX_DEBIAN_MIRROR='[trusted=yes] http://127.0.0.1:1' "$@"
}

@test "scripts, alternatives and triggers run as root, offline, and leave no key or service" {
	run -0 --separate-stderr tuckbox run bash --pkg book 'riddle >/dev/null && story; cat /var/lib/shelf /etc/book
		dpkg --audit book shelf; ls /etc/book.key /usr/sbin/policy-rc.d; find /usr/lib/book -perm /6000'
	assert_equal "${lines[*]}" "once upon a time book 0 1 101"
	run -0 find "$TUCKBOX_HOME" -path '*/layers/*' -name '*.sqsh' -exec unsquashfs -l {} etc ';'
	assert_contains "$output" etc/book
	refute_contains "$output" machine-id
}

@test "what a script deleted or replaced is gone from the image" {
	run -0 --separate-stderr tuckbox run bash --pkg book \
		'ls /usr/bin | grep -cx bc; test ! -e /usr/bin/bc && cd /usr/share/zoneinfo && find America'
	assert_equal "${lines[*]}" "0 America America/Argentina America/Argentina/Mine"
}

# bats test_tags=user-only
@test "a larger set installs only what is new, and outlives the smaller" {
	local smaller script='story; cat /var/lib/shelf; test ! -e /etc/book'
	tuckbox run bash true --pkg book
	smaller=$(tuckbox pkg ls --json | jq -r '.[0].id')
	run -0 --separate-stderr tuckbox run bash "$script" --pkg atlas --pkg book
	assert_equal "${lines[*]}" "once upon a time atlas book"
	assert_equal "$(grep -c 'GET /pool/book' "$BATS_FILE_TMPDIR/requests")" 1

	tuckbox pkg rm "$smaller"
	run -0 offline tuckbox run bash "$script" --pkg atlas --pkg book
	run -0 tuckbox pkg ls --json
	assert_json 'map([.installed[].name] | sort) == [["atlas", "book", "shelf"]]'
}

# bats test_tags=user-only
@test "a set is installed whole if it conflicts with what a smaller one chose" {
	tuckbox run bash 'dpkg -s pen' --pkg writer
	tuckbox run bash 'dpkg -s pencil && ! dpkg -s pen' --pkg writer --pkg pencil
}

# bats test_tags=user-only
@test "a script that fails is an error that names its package" {
	run -125 tuckbox run bash true --pkg broken
	assert_contains "${lines[-1]}" "apt failed: E: package broken: "
	assert_contains "${lines[-1]}" "exit status 3"
}

# bats test_tags=user-only
@test "a layer that was only unpacked serves until the index can be reached" {
	local record
	fresh_home
	tuckbox run bash true --pkg shelf
	record=$(echo "$TUCKBOX_HOME"/images/layers/*/*.ini)
	sed -i 's/^format = 2/format = 1/' "$record"
	offline tuckbox run bash 'test -d /usr/share/shelf' --pkg shelf
	grep -x 'format = 1' "$record"
	rm -f "${record%.ini}.retry"
	tuckbox run bash 'test -d /usr/share/shelf' --pkg shelf
	grep -x 'format = 2' "$record"
}
