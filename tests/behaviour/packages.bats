# --pkg and `tuckbox pkg`. pip, gem and Go use packages/index.py; so does npm, but for lodash.
# That and Debian's packages come from wherever the host's own settings say.

load common
load confined

setup_file() {
	common_setup_file
	cd "$BATS_FILE_TMPDIR" || return
	unset "${!PIP_@}" "${!GO@}"
	tuckbox run --file "$BATS_TEST_DIRNAME/packages/make-gems.rb" --out gems >/dev/null
	PORT=$(free_port)
	background python3 "$BATS_TEST_DIRNAME/packages/index.py" "$PORT" gems
	wait_until test -e "ready-$PORT"
	export PORT INDEX=http://127.0.0.1:$PORT no_proxy=${no_proxy-},127.0.0.1,127.0.0.2
	export PIP_INDEX_URL=$INDEX/pip
}

# A home directory of this test's own, for the settings of the host's tools.
own_settings() {
	export HOME=$PWD
	unset PIP_INDEX_URL "${!npm_config_@}" "${!NPM_CONFIG_@}"
}

requests_for() {
	grep -c "GET $1" "$BATS_FILE_TMPDIR/requests" || true
}

GREET='import greet; greet.main()'

@test "ten callers install once; the layer is cached, read-only and offline" {
	local i pids=() before
	before=$(requests_for /files/greet-2.0)
	for i in {0..9}; do
		tuckbox run python "$GREET" --pkg greet --pkg 'base>=1' >"out$i" 2>"err$i" &
		pids+=($!)
	done
	wait "${pids[@]}"
	assert_equal "$(cat out? | uniq -c | xargs)" "10 greet 2.0 on base"
	assert_equal "$(requests_for /files/greet-2.0)" $((before + 1))
	assert_contains "$(cat err?)" "Successfully installed"

	PIP_INDEX_URL=http://127.0.0.1:1 run -1 tuckbox exec python --pkg 'base>=1' --pkg greet \
		--pkg greet -- sh -c 'greet; grep -c : /proc/net/dev; touch /usr/local/bin/greet'
	assert_equal "${lines[*]:0:2}" "greet 2.0 on base 1"
	assert_contains "${lines[2]}" "Read-only"
	run -1 tuckbox run python "$GREET"
}

# bats test_tags=user-only
@test "pip adds to a cached set, and replaces a version in it" {
	local before
	fresh_home
	tuckbox run python "$GREET" --pkg greet
	before=$(requests_for /files/base)
	run -0 --separate-stderr tuckbox run python "$GREET; import odd, os; print(os.path.exists(odd.__cached__))" \
		--pkg greet --pkg odd
	assert_output $'greet 2.0 on base\nTrue'
	run -0 --separate-stderr tuckbox run python "$GREET; import importlib.metadata as m; print(m.version('greet'))" \
		--pkg greet --pkg odd --pkg 'greet<2'
	assert_output $'greet 1.0 on base\n1.0'
	assert_equal "$(requests_for /files/base)" "$before"
}

# bats test_tags=user-only
@test "layers are listed with their versions, exported with the image, and removed" {
	local id
	fresh_home
	printf '# pinned\r\ngreet==1.0  # old\r\n' >requirements.txt
	tuckbox run python "$GREET" --pkg requirements.txt
	run -0 tuckbox pkg ls --json
	assert_json 'map([.image, .installer, .requested, .installed]) == [["python", "pip",
		["requirements.txt"], [{name: "base", version: "1.0"}, {name: "greet", version: "1.0"}]]]'
	id=$(tuckbox pkg ls | awk 'NR == 2 { print $1 }')
	run -0 tuckbox pkg show "$id"
	assert_output $'base 1.0\ngreet 1.0'

	tuckbox image export python exported
	run -0 tuckbox pkg prune
	assert_output ""
	run -0 tuckbox pkg prune --older-than 0
	assert_output "removed $id"
	assert_equal "$(find "$TUCKBOX_HOME"/images/layer* -type f)" ""

	tuckbox image import exported python
	PIP_INDEX_URL=http://127.0.0.1:1 run -0 tuckbox run python "$GREET" --pkg requirements.txt
	assert_output "greet 1.0 on base"
	sed -i 's/^format = 2/format = 3/' "$TUCKBOX_HOME"/images/layers/*/*.ini
	run -125 tuckbox run python "$GREET" --pkg requirements.txt
	assert_contains "$output" "format 3"
	run -0 tuckbox pkg rm "$id"
	run -125 tuckbox pkg rm "$id"
}

# bats test_tags=user-only
@test "a private index works over TLS, and its install scripts see no secret" {
	local port
	port=$(free_port)
	own_settings
	openssl req -x509 -newkey ed25519 -nodes -subj /CN=index -addext subjectAltName=IP:127.0.0.1 \
		-keyout key.pem -out ca.pem 2>/dev/null
	cat ca.pem >>key.pem
	background python3 "$BATS_TEST_DIRNAME/packages/index.py" "$port" . key.pem
	wait_until test -e "ready-$port"
	mkdir -p .config/pip policy
	printf '[global]\nindex-url = https://me:s3cr3t@127.0.0.1:%s/private/pip\ncert = ~/ca.pem\n' \
		"$port" >.config/pip/pip.conf
	fresh_home
	printf '[defaults]\nprofile = %s\n' "$PWD/mine.ini" >"$TUCKBOX_HOME/config.ini"
	printf '[profile]\ninherit = default\n[binds]\nbind = %s:/mine\n' "$PWD" >mine.ini

	SECRET=s3cr3t run -0 --separate-stderr tuckbox run python 'import curious' --pkg curious
	assert_json '[.read, .publish, .beside, .devices] == [200, 403, 403, 1]'
	assert_contains "$output" PIP_INDEX_URL=
	refute_contains "$output$stderr" s3cr3t
	refute_contains "$output" /mine
	run ! grep PUT requests

	sed -i /^cert/d .config/pip/pip.conf
	run -125 tuckbox run python 1 --pkg base
	assert_contains "${lines[-1]}" "certificate"
}

# bats test_tags=user-only
@test "what cannot be installed exits 125 with the reason, and leaves nothing" {
	fresh_home
	run -125 --separate-stderr tuckbox run python 1 --pkg unknown --json
	assert_json '.error.message | contains("No matching distribution found for unknown")'
	run -125 tuckbox run python 1 --pkg elsewhere
	assert_contains "${lines[-1]}" "private address 127.0.0.2:$PORT"
	run -125 tuckbox run python 1 --pkg '--index-url=x'
	assert_contains "$output" "is not a package for pip"
	echo '--index-url http://127.0.0.1:1' >requirements.txt
	run -125 tuckbox run python 1 --pkg requirements.txt
	assert_contains "${lines[-1]}" "may hold only packages"
	printf '[packages]\ndisk = 8M\n' >"$TUCKBOX_HOME/config.ini"
	run -125 tuckbox run python 1 --pkg large
	assert_contains "${lines[-1]}" "raise [packages] disk"
	printf '[packages]\ntimeout = 300ms\n' >"$TUCKBOX_HOME/config.ini"
	run -125 tuckbox run python 1 --pkg slow
	assert_contains "${lines[-1]}" "raise [packages] timeout"
	assert_equal "$(find "$TUCKBOX_HOME"/images/layer* -mindepth 1)" ""
}

# bats test_tags=user-only
@test "a redirect leads to no file, not for ever, and takes no password to another origin" {
	fresh_home
	printf '[network]\nopen = 127.0.0.1\n' >"$TUCKBOX_HOME/config.ini"
	export PIP_INDEX_URL=http://me:s3cr3t@127.0.0.1:$PORT/private/pip no_proxy=$no_proxy,localhost
	run -125 tuckbox run python 1 --pkg local
	assert_contains "${lines[-1]}" "not http"
	run -125 tuckbox run python 1 --pkg circle
	assert_contains "${lines[-1]}" "more than 10 times"
	run -125 tuckbox run python 1 --pkg abroad
	assert_equal "$(grep " localhost:" "$BATS_FILE_TMPDIR/requests" | sort -u)" \
		"GET /private/pip/base/ localhost:$PORT None"
}

# bats test_tags=user-only
@test "an installation makes room by removing old layers" {
	fresh_home
	printf '[packages]\ncache = 1k\n' >"$TUCKBOX_HOME/config.ini"
	tuckbox run python 1 --pkg base
	touch -d '1 hour ago' "$TUCKBOX_HOME"/images/layers/*/*.ini
	tuckbox run python 1 --pkg base==1.0
	run -0 tuckbox pkg ls --json
	assert_json 'map(.requested) == [["base==1.0"]]'
}

@test "the relay is confined, and an installation ends with its caller" {
	local caller installer relay
	background tuckbox run python 1 --pkg slow 2>progress
	caller=$!
	wait_until grep -q "Looking in indexes" progress
	installer=$(pgrep -P "$caller" -x tuckbox-package)
	relay=$(pgrep -P "$installer" -x tuckbox-package)
	assert_confined "$relay"
	kill -KILL "$caller"
	wait_until is_gone "$relay"
	wait_until is_gone "$installer"
	assert_equal "$(ls "$TUCKBOX_HOME/images/layer-drafts")" ""
}

@test "pip takes the packages of a find-links directory, and heeds no-index" {
	own_settings
	umask 077
	mkdir wheels
	python3 -c 'import sys, urllib.request as web; web.urlretrieve(*sys.argv[1:])' \
		"$INDEX/files/base-1.0-py3-none-any.whl" wheels/base-1.0-py3-none-any.whl
	export PIP_FIND_LINKS=$PWD/wheels PIP_NO_INDEX=1 PIP_INDEX_URL=$INDEX/pip
	run -0 --separate-stderr tuckbox run python 'import base; print(base.NAME)' --pkg base==1.0
	assert_output base
	run -125 tuckbox run python 1 --pkg greet==2.0
}

@test "pip's [install] section and .netrc apply, and links may be spelled in any way" {
	own_settings
	mkdir .pip
	printf '[install]\nindex-url = %s/private/pip\n[global]\nindex-url = %s/none\n' "$INDEX" "$INDEX" >.pip/pip.conf
	install -m 600 <(echo 'machine 127.0.0.1 login me password s3cr3t') .netrc
	run -0 --separate-stderr tuckbox run python 'import odd; print(odd.NAME)' --pkg odd
	assert_output odd
}

@test "gem installs a version and its dependencies" {
	own_settings
	printf -- '---\n:sources:\n- %s/moved/gem/\n' "$INDEX" >.gemrc
	run -0 --separate-stderr tuckbox run ruby 'require "greet"' --pkg 'greet:<2'
	assert_output $'base 1.0\ngreet 1.0'
	run -0 --separate-stderr tuckbox run ruby 'require "greet"' --pkg 'greet:<2' --pkg base
	assert_output $'base 1.0\ngreet 1.0'
	refute_contains "$stderr" "Successfully installed"
}

# bats test_tags=extra
@test "Go builds with any package of a module, offline" {
	GOPROXY=$INDEX/go,direct GOSUMDB=off run -0 --separate-stderr tuckbox run go 'package main
import ("fmt"; "index.test/greet"; "index.test/greet/sub")
func main() { fmt.Println(greet.Version, sub.On) }' --pkg index.test/greet@v1.0.0
	assert_output "v1.0.0 base"
}

# bats test_tags=user-only
@test "npm takes package.json, scopes and tokens, and runs install scripts" {
	own_settings
	printf '%s\n' "registry=$INDEX/npm" "@corp:registry=$INDEX/private/npm/" \
		"${INDEX#http:}/private/:_authToken=\${TOKEN}" >.npmrc
	echo '{"scripts": {"postinstall": "false"}, "dependencies": {"greet": "^1"}}' >package.json
	TOKEN=s3cr3t run -0 --separate-stderr tuckbox exec node --pkg package.json -- greet
	assert_output "greet 1.0.0 built"
}

# bats test_tags=user-only
@test "npm adds to a cached set, and replaces a version in it" {
	local before
	own_settings
	fresh_home
	echo "registry=$INDEX/npm" >.npmrc
	tuckbox exec node --pkg @corp/base -- true
	before=$(requests_for /npm/@corp/base/-/)
	run -0 --separate-stderr tuckbox exec node --pkg @corp/base --pkg greet -- greet
	assert_output "greet 2.0.0 built"
	run -0 --separate-stderr tuckbox exec node --pkg @corp/base --pkg greet --pkg greet@1 -- greet
	assert_output "greet 1.0.0 built"
	assert_equal "$(requests_for /npm/@corp/base/-/)" "$before"
}

# bats test_tags=extra
@test "lodash from npm loads with require and import" {
	run -0 --separate-stderr tuckbox run node --pkg lodash@4 \
		'import("lodash").then((m) => console.log(m.default.sum([1, 2]), require("lodash").max([4])))'
	assert_output "3 4"
}

# bats test_tags=extra
@test "jq from Debian works in bash" {
	run -0 --separate-stderr tuckbox run bash 'jq -n 6*7' --pkg jq
	assert_output 42
	run -125 tuckbox run bash true --pkg apt:no-such-package
	assert_contains "$output" "Unable to locate package no-such-package"
}

# bats test_tags=slow
@test "pandas and numpy from Debian run within the default limits" {
	run -0 --separate-stderr tuckbox run python --pkg apt:python3-pandas '
import numpy, pandas
print(pandas.DataFrame(numpy.linalg.inv(numpy.eye(3) / 2)).sum().sum())'
	assert_output 6.0
}
