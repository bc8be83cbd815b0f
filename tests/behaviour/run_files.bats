# --copy, --out and --bind.

load common

teardown() {
	chmod -R u+rwX "$BATS_TEST_TMPDIR/work"
	common_teardown
}

# bats test_tags=kernel,board,extra
@test "files go in and come out, and belong to whoever holds them" {
	mkdir -p src/empty
	echo 'echo tool' >src/tool
	chmod 755 src/tool
	touch -d @1000000000 src/tool
	run -3 tuckbox run bash 'src/tool >src/empty/made; stat -c "%U %Y" src/tool; exit 3' \
		--copy src/ --out new/out
	assert_output "sandbox 1000000000"
	assert_equal "$(<new/out/src/empty/made)" tool
	assert_equal "$(stat -c '%u %a %Y' new/out/src/tool)" "$EUID 755 1000000000"
}

# bats test_tags=user-only
@test "--copy puts each kind of source where the manual says" {
	mkdir dir
	touch dir/inner file odd:name
	ln -s file alias
	run -0 tuckbox run bash 'find . /tmp -type f | LC_ALL=C sort' --copy dir/. --copy odd:name \
		--copy alias --copy dir:other --copy file:a/b --copy file:c/ --copy file:/tmp
	assert_output $'./a/b\n./alias\n./c/file\n./inner\n./main.sh\n./odd:name\n./other/inner\n/tmp/file'
}

@test "a copy that does not fit, or has no writable place, names the remedy" {
	head -c 2M /dev/urandom >big
	run -125 tuckbox run bash 'echo ran' --copy big --disk 1
	assert_contains "$output" "raise --disk"
	run -125 tuckbox run bash 'echo ran' --copy big:/opt/big
	assert_contains "$output" "--writable"
	tuckbox run bash 'test -s /opt/big' --copy big:/opt/big --writable
}

# meanwhile HOST_COMMANDS SCRIPT OPTION...: the host's commands run while the script does.
meanwhile() {
	mkfifo "$BATS_TEST_TMPDIR"/{started,resume}
	(
		exec 5>"$BATS_TEST_TMPDIR/resume"
		read -r <"$BATS_TEST_TMPDIR/started"
		eval "$1"
	) 3>&- &
	tuckbox run bash "echo; read -r; $2" "${@:3}" <"$BATS_TEST_TMPDIR/resume" >"$BATS_TEST_TMPDIR/started"
}

@test "--copy . --out . writes back only the program's changes, and keeps the host's" {
	mkdir gone sub
	for name in host program both alike deleted quiet gone/file sub/both; do echo old >$name; done
	chmod 664 quiet
	echo earlier >both.tuckbox-conflict
	before=$(stat -c '%i %a %z' quiet)
	run -0 meanwhile 'echo host | tee host both sub/both fresh dir; echo same >alike; rm -r deleted gone' \
		'mkdir dir; echo program | tee both sub/both fresh dir/file >/dev/null; echo same >alike
		touch -r program /tmp/time; echo new >program; touch -r /tmp/time program' --copy . --out .
	assert_equal "$(grep -r '' . | LC_ALL=C sort | xargs)" "./alike:same \
./both.tuckbox-conflict-2:program ./both.tuckbox-conflict:earlier ./both:host \
./dir.tuckbox-conflict/file:program ./dir:host ./fresh.tuckbox-conflict:program ./fresh:host \
./host:host ./program:new ./quiet:old ./sub/both.tuckbox-conflict:program ./sub/both:host"
	[[ ! -e gone ]]
	assert_equal "$(stat -c '%i %a %z' quiet)" "$before"
	assert_contains "$output" "sub/both also changed on the host and was kept"
	assert_equal "$(grep -c 'also changed' <<<"$output")" 4
}

# bats test_tags=user-only
@test "--copy . --out . loses no change of mode, on either side" {
	echo old | tee edited touched shared script
	chmod 664 shared
	run -0 meanwhile 'chmod 600 edited touched; echo host >script' \
		'echo new | tee edited >shared; touch touched; chmod +x script' --copy . --out .
	assert_equal "$(stat -c %n:%a ./* | xargs)" \
		"./edited:600 ./script:644 ./script.tuckbox-conflict:755 ./shared:664 ./touched:600"
}

# bats test_tags=user-only
@test "--out replaces what earlier runs left, hard links too, with no conflict" {
	for text in one two; do
		run -0 tuckbox run bash "echo $text >a; ln a b" --out out --json
		assert_json '.notices == []'
	done
	assert_equal "$(ls -Am out) $(<out/b) $(stat -c %h out/b)" "a, b two 2"
}

# bats test_tags=root-only
@test "--out onto a disk that fills keeps the old file whole" {
	mkdir out
	run -0 unshare -m sh -c 'mount -t tmpfs -o size=1m none out && echo old >out/file
		tuckbox run bash "head -c 2M /dev/urandom >file" --out out; echo "$? $(ls -A out) $(head -c 9 out/file)"'
	assert_contains "$output" "No space left"
	assert_equal "${lines[-1]}" "125 file old"
}

@test "--out follows no link that a program made, in this run or the last" {
	mkdir victim
	echo secret >victim/file
	tuckbox run bash "ln -s $PWD/victim dir; ln -s $PWD/victim/file file" --out out
	assert_equal "$(readlink out/file)" "$PWD/victim/file"
	run -0 tuckbox run bash 'cat out/file out/dir/file 2>/dev/null; true' --copy out
	assert_output ""
	local option
	for option in --copy=out/file --copy=out/dir/ --copy=out/dir/file "--out=$PWD/out/dir/new" \
		--bind=out/dir:/data --bind=out/dir/file:/data:rw; do
		run -125 tuckbox run bash true "$option"
		assert_contains "$output" "if you mean $PWD/victim"
	done
	run -125 tuckbox run bash --file out/file
	assert_contains "$output" "if you mean $PWD/victim"
	tuckbox run bash 'mkdir dir; echo new >dir/file; echo new >file' --out out
	assert_equal "$(cat victim/file out/file out/dir/file)" $'secret\nnew\nnew'
}

@test "the system's links, and one that the caller's shell is in, are followed" {
	echo 'test -d /held' >script
	tuckbox run bash --file /dev/fd/7 --bind /var/run:/held --bind /usr/bin/awk:/awk 7<script

	mkdir -p real links
	ln -s ../real links/here
	cd links/here
	echo text >file
	tuckbox run bash 'cp file again' --copy "$PWD/file" --out "$PWD/out"
	assert_equal "$(<out/again)" text
}

@test "--out cannot be sent elsewhere through a bind" {
	mkdir -p shared/out victim
	tuckbox run bash "mv /shared/out /shared/moved; ln -s $PWD/victim /shared/out; touch made" \
		--bind shared:/shared:rw --out shared/out
	assert_equal "$(find . -name made)" ./shared/moved/made
}

@test "--copy writes through no link that is in the workspace" {
	mkdir first victim
	touch file
	ln -s /victim first/dir
	run -125 tuckbox run bash true --bind victim:/victim:rw --copy first/. --copy file:dir/file
	assert_contains "$output" "symbolic link"
	assert_equal "$(ls victim)" ""
}

@test "--out copes with locked, odd, sparse and much-linked entries, and drops setuid" {
	tuckbox run python 'import os, socket
os.makedirs("locked/deep")
for name in "locked/deep/file", "tool", b"\xff\n":
    open(name, "w").write("data")
open("big", "wb").write(os.urandom(1 << 20))
for i in range(200):
    os.link("big", f"link{i}")
open("sparse", "w").truncate(1 << 36)
os.mkfifo("fifo")
socket.socket(socket.AF_UNIX).bind("socket")
os.chmod("tool", 0o6777)
for name in "locked/deep/file", "locked/deep", "locked", ".":
    os.chmod(name, 0)' --disk 8 --out out
	assert_equal "$(cat out/locked/deep/file out/$'\xff\n')" datadata
	assert_equal "$(find out -perm /7022)" ""
	assert_equal "$(stat -c %s out/sparse)" $((1 << 36))
	[[ -p out/fifo && ! -e out/socket && $(du -sk out | cut -f1) -lt 2000 ]]
}

# bats test_tags=user-only
@test "--out is filled after a timeout too, and leaves binds out" {
	mkdir data
	touch data/input
	run -124 tuckbox run bash 'touch made; sleep 60' --timeout 3 --bind data:/workspace/data --out out
	assert_equal "$(find out -type f)" out/made
}

@test "a bind is read-only unless rw, and what is written is the owner's" {
	mkdir data
	echo old >data/file
	run -1 tuckbox run bash 'cat /data/file; touch /data/new' --bind data:/data
	assert_contains "$output" $'old\n'
	assert_contains "$output" "Read-only"
	tuckbox run bash 'echo new >/data/new; cat /one' --bind data:/data:rw --bind data/file:/one
	assert_equal "$(stat -c %u data/new)" "$EUID"
}

@test "nothing done through a writable bind reaches outside it, or leaves a setuid file" {
	mkdir data
	echo secret >beside
	ln -s ../beside data/relative
	ln -s "$PWD/beside" data/absolute
	run -0 tuckbox run bash 'cd /data; exec 2>/dev/null
		for path in relative absolute ../beside; do cat $path; echo changed >$path; done
		cp /bin/true tool; chmod 6755 tool; install -m 4755 tool second; true' --bind data:/data:rw
	assert_output ""
	assert_equal "$(<beside)" secret
	assert_equal "$(find data -perm /6000)" ""
	[[ -x data/tool ]]
}

# bats test_tags=user-only
@test "modules and data in the workspace are found beside the script" {
	mkdir -p src/node_modules/answer src/answer
	echo 6 >src/data
	echo 'N = 7' | tee src/main.py >src/helper.rb
	echo 'N=7' >src/helper.sh
	echo 'exports.N = 7' >src/node_modules/answer/index.js
	echo 'export const M = 6' >src/helper.mjs
	printf 'package answer\nconst N = 42\n' >src/answer/answer.go
	printf 'module example\ngo 1.21\n' >src/go.mod
	answers() { assert_equal "$(tuckbox run "$@" --copy src/.)" 42; }

	answers python 'import main, pathlib
print(main.N * int((pathlib.Path(__file__).parent / "data").read_text()))'
	answers python 'open("made.py", "w").write("N = 42"); import made; print(made.N)'
	answers node 'import { M } from "./helper.mjs"; import { N } from "answer"; console.log(M * N)'
	answers node 'require("fs").writeFileSync("made.js", "console.log(42)"); require("./made")'
	answers ruby 'require_relative "helper"; p N * File.read("#{__dir__}/data").to_i'
	answers bash '. "$(dirname "$0")/helper.sh"; echo $((N * 6))'
	answers go 'package main; import ("fmt"; "example/answer"); func main() { fmt.Println(answer.N) }'
}

# bats test_tags=user-only
@test "--out does not bring back a file that the host deleted and the program changed" {
	mkdir gone
	echo old | tee changed touched >gone/changed
	run -0 meanwhile 'rm -r changed touched gone' 'echo new | tee changed >gone/changed; touch touched' \
		--copy . --out .
	assert_equal "$(grep -r '' . | LC_ALL=C sort | xargs)" \
		'./changed.tuckbox-conflict:new ./gone/changed.tuckbox-conflict:new'
	assert_contains "$output" "gone/changed was deleted on the host"
}
