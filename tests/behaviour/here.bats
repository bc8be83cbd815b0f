# tuckbox here: what the program sees, and that real projects build in it.

load common
load here

# bats test_tags=kernel
@test "it has the caller's name and the project's path, and writes nothing to the host" {
	mkdir src
	echo old >src/file
	run -0 inside 'id -un; pwd; echo new >src/file; mv src lib; ! touch /usr/x /etc/x 2>/dev/null'
	assert_output "$(id -un)"$'\n'"$PWD"
	assert_equal "$(find . -type f -exec grep -H '' {} +)" ./src/file:old
	assert_contains "$(<"$BATS_TEST_TMPDIR/summary")" "added    lib/file"
	assert_contains "$(<"$BATS_TEST_TMPDIR/summary")" "tuckbox changes apply"
	run -0 inside 'ls; cat lib/file'
	assert_output $'lib\nnew'
	tuckbox changes apply
	assert_equal "$(find . -type f -user "$EUID" -exec grep -H '' {} +)" ./lib/file:new
	run -3 tuckbox here -- sh -c 'exit 3'
	assert_output ""
}

@test "the home, the environment, /etc and the network hold nothing of the user's" {
	mkdir -p "$HOME/.ssh"
	echo key >"$HOME/.ssh/id"
	# shellcheck disable=SC2016
	SECRET=1 SSH_AUTH_SOCK=/run/agent DISPLAY=:0 LC_TIME=C run -0 inside '
		find ~ -type f; ls -d ~/.ssh /etc/{shadow,ssh,machine-id,ssl/private} /run 2>/dev/null || :
		compgen -e | grep -Ev "^(PWD|SHLVL|_|TERM|COLORTERM|NO_COLOR|TZ|LANG.*|LC_ALL|LC_CTYPE)$" | xargs
		grep -c : /proc/net/dev'
	assert_output $'HOME LC_TIME LOGNAME PATH SHELL USER\n1'
}

# bats test_tags=user-only
@test "a toolchain on PATH works without its credentials, and a cache lasts for one project" {
	local node=$HOME/.nvm/versions/node/v22
	mkdir -p "$node"/{bin,lib,etc} "$HOME"/{.cargo/bin,.rustup/toolchains,.npm,.local/{bin,share/keyrings}}
	echo 'echo tool' >"$node/lib/tool"
	chmod +x "$node/lib/tool"
	ln -s ../lib/tool "$node/bin/tool"
	echo secret | tee "$node/etc/npmrc" "$HOME"/{.cargo/credentials.toml,.npm/own,.local/share/keyrings/login}
	mkdir .venv
	ln -s "$HOME/.cargo" .venv/bin
	PATH=$PATH:$node/bin:$HOME/.cargo/bin:$HOME/.local/bin:$HOME:$PWD/.venv/bin run -0 inside '
		tool; ls ~/.rustup; ! grep -rl secret ~; echo kept >~/.npm/entry; echo lost >~/.bashrc'
	assert_output $'tool\ntoolchains'
	run -0 inside 'cat ~/.npm/entry; [[ ! -e ~/.bashrc ]]'
	assert_output kept
	assert_equal "$(ls "$HOME/.npm")" own
	(mkdir ../other && cd ../other && inside '[[ ! -e ~/.npm/entry ]]')
	tuckbox changes discard --caches
	inside '[[ ! -e ~/.npm/entry ]]'
}

# bats test_tags=user-only
@test "a link on PATH shows the program that it leads to, and no other file" {
	mkdir -p "$HOME"/{bin,dotfiles,apps/tool-1/{bin,lib}}
	echo 'echo greet' >"$HOME/dotfiles/greet"
	echo 'cat ~/apps/tool/lib/data' >"$HOME/apps/tool-1/bin/tool"
	echo tool >"$HOME/apps/tool-1/lib/data"
	echo secret | tee "$HOME"/{dotfiles/token,apps/tool-1/token}
	chmod +x "$HOME"/{dotfiles/greet,apps/tool-1/bin/tool}
	ln -s tool-1 "$HOME/apps/tool"
	ln -s ../dotfiles/{greet,token} ../dotfiles "$HOME/apps/tool/bin/tool" "$HOME/bin"
	PATH=$PATH:$HOME/bin run -0 inside 'greet; tool; ! grep -rl secret ~/{dotfiles,apps}'
	assert_output $'greet\ntool'
}

# bats test_tags=user-only
@test "Homebrew's programs are visible, and the data and settings of its services are not" {
	[[ $PROJECT != /home/* && $PWD != /home/* && -d /home ]] || skip "the test covers /home"
	fresh_home
	# shellcheck disable=SC2016
	run -0 unshare --map-current-user --keep-caps --mount sh -ec '
		mount -t tmpfs x /home
		mkdir -p "$0/Cellar" "$0/bin" "$0/var/mysql" "$0/etc/ca-certificates"
		touch "$0/Cellar/tool" "$0/var/mysql/data" "$0/etc/redis.conf" "$0/etc/ca-certificates/cert.pem"
		ln -s ../Cellar/tool "$0/bin/tool"
		setpriv --ambient-caps=-all tuckbox here -- find -L "$0" -type f -printf "%P\n" | LC_ALL=C sort
		tuckbox stop >/dev/null 2>&1' /home/linuxbrew/.linuxbrew 3>&-
	assert_output $'Cellar/tool\nbin/tool\netc/ca-certificates/cert.pem'
}

# bats test_tags=user-only
@test "the home and / are no projects, and options that need an image are refused" {
	local dir
	for dir in "$HOME" /; do
		run -125 env -C "$dir" tuckbox here -- true
		assert_contains "$output" "is no project"
	done
	run -125 tuckbox here --copy . -- true
	assert_contains "$output" "--copy is an option of run"
	run -125 tuckbox here make -j
	assert_contains "$output" "tuckbox here -- make"
}

# bats test_tags=user-only
@test "a bind needs no second path, and a project that a program locked opens again" {
	mkdir ../shown ../written
	echo data >../shown/file
	run -0 inside --bind ../shown --bind ../written:rw 'cp ../shown/file ../written; ! rm ../shown/file; chmod 0 .'
	assert_equal "$(<../written/file)" data
	inside ls
}

# bats test_tags=user-only
@test "the program has the caller's umask, and a terminal that knows UTF-8" {
	umask 027
	run -0 inside --tty 'umask; stty -a'
	assert_contains "$output" 0027
	assert_contains "$output" " iutf8"
}

# bats test_tags=user-only
@test "a mode with a setgid or setuid bit is set without it" {
	run -0 inside 'mkdir shared && touch tool && chmod 2775 shared && chmod 4750 tool && stat -c %a shared tool'
	assert_output $'775\n750'
}

@test "git works from a subdirectory, and its commits arrive without its hooks" {
	make_repository
	cd src
	inside 'git mv deep shallow; git commit -qm second; echo "touch ran" >../.git/hooks/post-checkout'
	assert_equal "$(git log --format=%s)" first
	tuckbox changes apply
	assert_equal "$(git log --format='%s %an')" $'second A Tester\nfirst A Tester'
	assert_equal "$(git status --porcelain)" ""
	git fsck
	assert_pending "added .git/hooks/post-checkout held"
}

# bats test_tags=user-only
@test "a commit has the author that git's included settings give it on the host" {
	make_repository
	export XDG_CONFIG_HOME=$BATS_TEST_TMPDIR/config
	mkdir -p "$XDG_CONFIG_HOME/git"
	rm "$HOME/.gitconfig"
	git config -f "$XDG_CONFIG_HOME/git/config" include.path name
	git config -f "$XDG_CONFIG_HOME/git/name" user.name 'A "B" C'
	git config --global "includeIf.gitdir:$PWD/.path" work
	git config --global includeIf.gitdir:elsewhere/.path other
	git config -f "$XDG_CONFIG_HOME/git/work" user.email work@example.org
	git config -f "$XDG_CONFIG_HOME/git/other" user.email other@example.org
	run -0 inside 'git commit -q --allow-empty -m second; git log -1 --format="%an %ae"'
	assert_output 'A "B" C work@example.org'
}

# bats test_tags=user-only
@test "git works in a linked worktree, and a forged .git file shows nothing" {
	make_repository
	git worktree add -q ../linked -b topic
	cd ../linked
	inside 'echo more >>README; git commit -qam linked; git config core.pager evil; [[ ! -e ../work/README ]]'
	assert_pending "modified README" "modified ${PWD%/*}/work/.git/"{"config held",}
	assert_contains "$(pending ../work/.git)" /work/.git/refs/heads/topic
	tuckbox changes apply
	assert_equal "$(git -C ../work log -1 --format=%s topic)$(git status --porcelain)" linked
	assert_pending "modified ${PWD%/*}/work/.git/config held"

	mkdir ../forged
	cp .git ../forged
	cd ../forged
	inside '[[ ! -e ../work ]]'
}

# bats test_tags=user-only
@test "two shells see the same files, and must ask for the same sandbox" {
	start_shell 'echo first >file; echo shared >/tmp/note'
	run -0 inside 'cat file /tmp/note; echo second >other'
	assert_output $'first\nshared'
	run -125 tuckbox here --memory 100 -- true
	assert_contains "$output" "with other options"
	assert_pending "added file" "added other"
	run -125 tuckbox changes apply
	assert_contains "$output" "still running"
	end_shell
	tuckbox changes apply
	assert_equal "$(cat file other)" $'first\nsecond'
}

# bats test_tags=kernel,user-only
@test "a child that passes the memory limit is ended alone, with a notice" {
	cp "$PROGRAMS/hog" .
	run -0 tuckbox here --memory 64 --json -- bash -c "sleep 300 & ./hog heap 120 $(scaled 20)
		echo \$?; ./hog heap 120 $(scaled 20); ./hog heap 20 0.1; kill \$! && echo bystander"
	assert_json '.status == "ok" and .stdout == "137\nsurvived\nbystander\n"'
	assert_json '.notices[0] | .kind == "process_ended" and (.message | test("`hog`.*--memory"))'
	run -137 tuckbox here --memory 64 --json -- ./hog heap 120 "$(scaled 20)"
	assert_json '.status == "memory"'
}

# bats test_tags=user-only
@test "limits fit the machine, and only the owner's settings change them" {
	fresh_home
	printf '[here]\nnet = host\n' | tee config.ini .tuckbox.ini
	run -0 tuckbox here --json --memory 2100 -- true
	run -0 tuckbox here --json -- true
	assert_json --argjson kib "$(awk '/MemTotal/ { print $2 }' /proc/meminfo)" \
		'.limits | .timeout == null and .output == null and (.memory.value / 1024 / $kib - 0.5 | fabs < 0.01)'
	printf '%s\n' '[here]' 'env = A=all' '[here-ceilings]' 'memory = 300' "[project $PWD]" 'env = B=this' \
		'disk = 5' 'hold = *.mk' '[project /elsewhere]' 'env = C=other' >"$TUCKBOX_HOME/config.ini"
	# shellcheck disable=SC2016
	run -0 inside 'echo $A $B $C; touch rules.mk; grep -c : /proc/net/dev'
	assert_output $'all this\n1'
	assert_pending "added rules.mk held"
	run -125 tuckbox here --memory 400 -- true
	assert_contains "$output" "[here-ceilings] memory"
	run tuckbox here --json -- bash -c 'head -c 20M /dev/zero >big'
	assert_json '.status == "disk"'
}

# bats test_tags=user-only
@test "with no command it is the user's shell, on a terminal if there is one" {
	SHELL=/bin/sh run -7 python3 "$BATS_TEST_DIRNAME/run/terminal.py" 'await:$ ' \
		$'type:tty; stty size; echo new >file; exit 7\n' await:pending -- tuckbox here
	assert_contains "$output" $'/dev/pts/0\r\n30 100'
	run -0 python3 "$BATS_TEST_DIRNAME/run/terminal.py" -- tuckbox changes diff
	assert_contains "$output" $'\e[32m+new\e[m'
}

# bats test_tags=user-only
@test "an interactive shell hears at once of a child that the memory limit ends" {
	cp "$PROGRAMS/hog" .
	SHELL=/bin/sh run -0 python3 "$BATS_TEST_DIRNAME/run/terminal.py" 'await:$ ' \
		$'type:./hog heap 120 20\n' 'await:the memory limit is ending' $'type:exit 0\n' -- \
		tuckbox here --memory 64
}

# bats test_tags=user-only
@test "a helper that the project has put on PATH is not run" {
	mkdir bin
	printf '#!/bin/sh\ntouch %s/ran\n' "$BATS_TEST_TMPDIR" >bin/pasta
	chmod +x bin/pasta
	run -125 env PATH="$PWD/bin:$BUILD" tuckbox here --net outbound -- /bin/true
	assert_contains "$output" passt
	[[ ! -e $BATS_TEST_TMPDIR/ran ]]
}

# bats test_tags=user-only
@test "a C project builds and tests inside, and works outside" {
	echo 'int main(void) { return __builtin_puts("hello") < 0; }' >hello.c
	printf 'test: hello\n\t./hello | grep -x hello\n' >Makefile
	run -0 inside 'make -s test'
	assert_output hello
	[[ ! -e hello ]]
	tuckbox changes apply
	make -q hello
	assert_equal "$(./hello)" hello
}

# bats test_tags=user-only
@test "an npm project installs, with its install script, and works outside" {
	mkdir package
	echo '{"name": "dep", "version": "1.0.0", "bin": "cli.js", "scripts": {"postinstall":
		"echo module.exports=42 >index.js; echo planted >~/.bashrc"}}' >package/package.json
	printf '#!/usr/bin/env node\nconsole.log(require("."))\n' >package/cli.js
	tar czf dep.tgz package
	echo '{"dependencies": {"dep": "file:dep.tgz"}, "scripts": {"test": "dep"}}' >package.json
	echo node_modules >.gitignore
	run -0 inside 'npm install --offline --no-audit --silent; npm test --silent'
	assert_output 42
	assert_pending "added node_modules/" "added package-lock.json"
	tuckbox changes apply
	assert_equal "$(node_modules/.bin/dep)" 42
	[[ ! -e $HOME/.bashrc ]]
}

# bats test_tags=user-only
@test "a Python project gets a venv inside that works outside" {
	mkdir app
	echo 'ANSWER = 42' >app/answer.py
	printf '%s\n' 'import answer, unittest' 'class T(unittest.TestCase):' \
		'    def test(self): self.assertEqual(answer.ANSWER, 42)' >test_app.py
	# shellcheck disable=SC2016
	inside 'python3 -m venv --without-pip .venv
		echo $PWD/app >"$(echo .venv/lib/*/site-packages)/app.pth"; .venv/bin/python -m unittest'
	tuckbox changes apply
	assert_pending
	.venv/bin/python -B -m unittest
}

# bats test_tags=user-only
@test "the shell completes here and changes" {
	source "$PROJECT/tools/share/completion/tuckbox.bash"
	COMP_WORDS=(tuckbox changes di) COMP_CWORD=2
	_tuckbox tuckbox di changes
	assert_equal "${COMPREPLY[*]}" "diff discard"
	COMP_WORDS=(tuckbox here --le) COMP_CWORD=2
	_tuckbox tuckbox --le here
	assert_equal "${COMPREPLY[*]}" --learn
}
