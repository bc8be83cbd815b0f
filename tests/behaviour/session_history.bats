# The subcommands of `tuckbox session`, and what a damaged or full directory store does.
# bats file_tags=user-only
load common
load session

setup() {
	common_setup
	fresh_home
	STORE=$TUCKBOX_HOME/state/sessions
}

# archive FILE PYTHON: makes a tar archive by calls of add(NAME, TYPE, **fields)
archive() {
	python3 -c 'import sys
from tarfile import *
with open(sys.argv[1], "w") as tar:
    def add(name, kind=REGTYPE, **fields):
        member = TarInfo(name)
        member.type = kind
        for key, value in fields.items():
            setattr(member, key, value)
        tar.addfile(member)
    exec(sys.argv[2])' "$@"
}

@test "log, diff and restore" {
	in_session s 'mkdir d; echo 1 > a; echo 1 > d/b; echo 1 > d.txt; seq 50000 > large; ln a link'
	in_session s 'echo 2 > a; rm -r d; touch d.txt $(printf "\e\xff"); echo >> large'
	run -0 tuckbox session diff s
	assert_output $'A \\x1b\\xff\nM a\nD d/\nD d/b\nM large\nM link'
	run -0 tuckbox session diff s 2 1 --json
	assert_json '.[0].pathBase64 == "G/8=" and .[3] == {path: "d/b", change: "added"}'

	in_session s 'echo 3 > a' --lifecycle idle
	run -125 tuckbox session restore s 9
	assert_contains "$output" 'revisions 1 to 3, not 9'
	assert_equal "$(live_sessions)" s
	tuckbox session restore s 1
	run -0 --separate-stderr in_session s 'cat a d/b'
	assert_output $'1\n1'
	run -0 tuckbox session log s --json
	assert_json 'map([.revision, .note]) == [[4, "restore 1"], [3, "call"], [2, "call"], [1, "call"]]'
}

@test "a missing session is not_found, and is not made by asking" {
	for words in 'log s' 'diff s' 'restore s 1' 'fork s t' 'export s out' 'close s' 'rm s'; do
		# shellcheck disable=SC2086 # several words
		run -125 tuckbox session $words --json
		assert_json '.error.kind == "not_found"'
	done
	assert_equal "$(tuckbox session ls --json) $(ls)" '[] '
}

@test "fork does not overwrite, and rm ends a live sandbox" {
	in_session s 'echo s > f'
	in_session t 'echo t > f' --lifecycle idle
	run -125 tuckbox session fork s t
	assert_contains "$output" 't exists already'
	assert_equal "$(live_sessions) $(saved_file t f)" 't t'
	tuckbox session rm t
	assert_equal "$(live_sessions)" ''
	run -0 exec_in_session t 'ls -A'
	assert_output ''
}

@test "import takes what tar makes, and tar takes what export makes" {
	make='mkdir -p d/empty; seq 99999 > d/f; ln d/f g; ln -s /x l; mkfifo p; truncate -s 1G hole
		echo end >> hole; truncate -s 1M all-hole; touch é $(printf "e\xcc\x81 \xff") $(printf %0200d 1)
		chmod 751 d; find . -exec touch -hd @1000000 {} +'
	list='find . -printf "%p %y %m %n %T@ %l\n" | LC_ALL=C sort; cksum g all-hole; du -k hole'
	wanted=$(exec_in_session s "$make; $list")
	for options in '' '--format=pax -z'; do
		exec_in_session s "tar -cSf - $options -C /workspace ." | tuckbox session import t -
		assert_equal "$(exec_in_session t "$list")" "$wanted"
	done
	tuckbox session export t out.tar
	assert_equal "$(tuckbox exec bash -- bash -c "tar -xpf - 2>/dev/null; $list" <out.tar)" "$wanted"
}

@test "export leaves no set-id bit for tar to put on the host" {
	in_session s 'touch f; chmod 6755 f'
	run -0 bash -c 'tuckbox session export s - | tar -tvf - ./f'
	assert_contains "$output" -rwxr-xr-x
}

@test "a hostile or cut archive is refused, and changes nothing" {
	in_session s 'echo kept > f'
	refuse() {
		run -125 tuckbox session import s in.tar
		assert_contains "$output" "$1"
	}
	archive in.tar 'add("a/../../out")' && refuse "may not hold '..'"
	archive in.tar "add('$PWD/out')" && refuse absolute
	archive in.tar "add('l', SYMTYPE, linkname='$PWD'); add('l/out')" && refuse 'through a link'
	archive in.tar 'add("h", LNKTYPE, linkname="etc/passwd")' && refuse 'no earlier file'
	archive in.tar 'add("d/f"); add("d", SYMTYPE, linkname="/")' && refuse 'came before'
	archive in.tar 'add("disk", BLKTYPE)' && refuse device
	archive in.tar 'add("x" * 256)' && refuse '255 bytes'
	archive in.tar 'add("a"); add("b")' && truncate -s 512 in.tar && refuse 'end mark'
	: >in.tar && refuse 'not a whole tar'
	printf '[ceilings]\ndisk = 1m\n' >"$TUCKBOX_HOME/config.ini"
	head -c 2M /dev/zero >zeros && tar -czf in.tar zeros && refuse '--disk of 1M'
	archive in.tar 'for i in range(2000): add(str(i))' && refuse 'more files'
	assert_equal "$(ls) $(saved_file s f)" $'in.tar\nzeros kept'
}

@test "a damaged list of revisions is an error, and its backup restores" {
	head=$STORE/heads/$(session_id s)
	for harm in 'truncate -s 40' rm; do
		in_session s 'echo good > f'
		tuckbox session close s
		$harm "$head"
		run -125 in_session s ls
		assert_contains "$output" damaged
		tuckbox session restore s "$(tuckbox session log s --json | jq '.[0].revision')"
		assert_equal "$(in_session s 'cat f')" good
	done
}

@test "a store that cannot be read, or has gone, is an error" {
	configure "store = $PWD/disk/store"
	in_session s 'echo kept > f'
	tuckbox session close s
	chmod 0 disk/store/heads
	run -125 in_session s ls
	assert_contains "$output" 'Permission denied'
	chmod 700 disk/store/heads
	mv disk elsewhere
	run -125 in_session s ls
	assert_contains "$output" 'is empty, though it has held sessions'
	rm -r disk && mv elsewhere disk
	assert_equal "$(in_session s 'cat f')" kept
}

@test "with no room on any disk the files stay in memory until there is" {
	in_session s 'echo old > f'
	in_session s true --lifecycle idle
	mv "$STORE/objects" objects
	touch "$STORE/objects" "$TUCKBOX_HOME/state/unsaved"
	run -125 in_session s 'echo new > f'
	assert_contains "$output" 'only in memory'
	assert_equal "$(tuckbox session get s f -)" new
	run -125 tuckbox stop
	rm "$STORE/objects" && mv objects "$STORE"
	assert_equal "$(saved_file s f 2>warning)" old
	assert_contains "$(<warning)" 'newer files than the store'
	tuckbox session close s
	assert_equal "$(saved_file s f)" new
}

@test "cleanup collects what a crash left" {
	in_session s 'echo kept > f'
	in_session gone 'echo lost > f'
	tuckbox stop
	rm "$STORE"/{heads,backups}/"$(session_id gone)"
	touch "$STORE/objects/$(session_id s)/$(session_id stray)"{,.new}
	touch "$STORE"/{heads,backups,families}/"$(session_id stray).new"
	touch "$STORE/families/$(session_id empty)"
	mkdir -p "$STORE"/{objects,forks}/"$(session_id empty)"
	tuckbox cleanup
	assert_equal "$(find "$STORE" -name '*.new' -o -name "$(session_id empty)")" ''
	assert_equal "$(find "$STORE/objects" -type f | wc -l) $(saved_file s f)" '2 kept'
}

@test "a store of format 1 opens" {
	tar -xzf "$DATA/format-1.tar.gz"
	configure "store = $PWD/format-1"
	run -0 tuckbox run python --file "$DATA/tree.py" --session 'a/fork'
	assert_output "$(<"$DATA/format-1.txt")"
	run -0 tuckbox session diff sample 1 2
	assert_output 'M thin'
}
