# session put, get, files and delete. serve.bats has the same over HTTP.

load common
load session

@test "a file goes in and out whole, and the program owns it" {
	head -c 40M /dev/urandom >data
	chmod +x data
	run -0 tuckbox session put io data in/deep/ --json
	assert_json '. == {path: "in/deep/data", size: 41943040}'
	echo piped | tuckbox session put io - /workspace/note
	in_session io 'test -x in/deep/data && echo more >> note && touch in/deep/new'
	mkdir back
	tuckbox session get io in/deep/data back
	cmp data back/data
	[[ -x back/data ]]
	run -0 tuckbox session get io note -
	assert_output $'piped\nmore'
	run -0 tuckbox session files io in --recursive --json
	assert_json '[.entries[].path] == ["in/deep", "in/deep/data", "in/deep/new"]'
	run -125 tuckbox session delete io in
	assert_contains "$output" "not empty"
	tuckbox session delete io in -r
	run -0 tuckbox session files io
	assert_output "          11  note"
}

# bats test_tags=user-only
@test "reading creates no session, and a file that does not fit leaves the old one" {
	fresh_home
	run -125 tuckbox session get none file
	run -0 tuckbox session ls --json
	assert_json 'length == 0'
	in_session small 'echo old > file' --lifecycle idle --disk 1M
	run -125 bash -c 'head -c 2M /dev/zero | tuckbox session put small - file'
	assert_contains "$output" "does not fit"
	run -0 tuckbox exec bash --session small --disk 1M -- sh -c 'ls -A; cat file'
	assert_output $'file\nold'
}

@test "no link is followed and no bind is entered" {
	local path
	mkdir host
	echo secret >host/file
	chmod -R a+rwX host
	in_session traps "ln -s $PWD/host dir; ln -s $PWD/host/file link; mkfifo fifo" \
		--lifecycle idle --bind host:/workspace/outer/bound:rw
	for path in dir/file link fifo outer/bound/file ../code "$PWD/host/file"; do
		run -125 tuckbox session get traps "$path" -
		refute_contains "$output" secret
	done
	for path in dir/file outer/bound/file outer/bound/new/file; do
		run -125 tuckbox session put traps - "$path" <<<new
		run -125 tuckbox session delete traps "$path"
	done
	run -0 tuckbox session files traps -r
	refute_contains "$output" bound/file
	run -125 tuckbox session delete traps outer -r
	tuckbox session put traps - link <<<new
	assert_equal "$(tuckbox session get traps link -)" new
	assert_equal "$(grep -r '' host)" host/file:secret
}

# bats test_tags=user-only
@test "a session beyond its disk limit, and the ceiling, can be listed and made smaller" {
	fresh_home
	in_session big 'head -c 8M /dev/urandom > large; for i in {1..2000}; do echo > f$i; done'
	printf '[defaults]\ndisk = 1M\n[ceilings]\ndisk = 1M\n' >"$TUCKBOX_HOME/config.ini"
	run -125 in_session big :
	run -0 tuckbox session files big
	assert_contains "$output" "8388608  large"
	tuckbox session delete big large f{2..2000}
	run -0 tuckbox exec bash --session big -- ls
	assert_output f1
}
