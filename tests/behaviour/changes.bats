# tuckbox changes: what is listed, what is held, and what apply never does.
# bats file_tags=user-only

load common
load here

@test "ls shows what differs, and sums up the trees that the host's .gitignore names" {
	mkdir -p gone/deep build
	echo a | tee edited touched gone/deep/file build/old mode
	printf '# output\r\n/build/\r\n**/cache\r\n' >.gitignore
	inside 'echo b >>edited; touch touched; chmod +x mode; rm -r gone build/old; mkdir -p empty src/{cache,build}
		touch build/{1,2,.envrc} src/{cache,build}/file; echo src >>.gitignore'
	assert_pending "modified .gitignore" "added build/.envrc held" "modified build/" "modified edited" \
		"added empty/" "deleted gone/deep/file" "modified mode" "added src/build/file" "added src/cache/"
	assert_contains "$(<"$BATS_TEST_TMPDIR/summary")" "added    src/  (2 added)"
	run -0 tuckbox changes
	assert_contains "$output" "modified build/  (2 added, 1 deleted)"
	assert_equal "$(pending build | xargs)" "added build/.envrc held added build/1 added build/2 deleted build/old"
	run -125 tuckbox changes ls touched
	assert_contains "$output" "no pending change"
}

@test "diff is one that git applies, and escapes names and content" {
	seq 3000 >numbers
	seq 3 >removed
	echo old | tee "two words" to-link
	ln -s numbers from-link
	cp -a . ../copy
	inside 'sed -i "2d; 9s/$/x/; 30,2000s/1/one/; 2990a new" numbers; rm removed *-link; printf unended >added
		chmod +x numbers; ln -s numbers to-link; echo new | tee "two words" from-link'
	tuckbox changes diff >../patch
	tuckbox changes apply
	(cd ../copy && git apply ../patch)
	diff -r --no-dereference . ../copy
	assert_contains "$(<../patch)" $'+++ b/two words\t'
	[[ -x ../copy/numbers ]]

	inside 'printf "a\e[2K\rb\xff\xe2\x80\xae\xc3\xa9\n" >$'"'x\\e[1m\\ny'"'; printf "\0" >binary'
	run -0 tuckbox changes diff
	assert_contains "$output" '+++ b/x\x1b[1m\ny'
	assert_contains "$output" '+a\x1b[2K\rb\xff\u202eé'
	assert_contains "$output" 'Binary files differ'
	refute_contains "$output$(tuckbox changes ls)$(<"$BATS_TEST_TMPDIR/summary")" $'\e'
}

@test "what would run by itself is held, new or not, until it is named" {
	make_repository
	mkdir .vscode tools
	touch .vscode/tasks.json tools/hook
	ln -s ../../tools/hook .git/hooks/pre-push
	ln -s /etc outside
	git config core.hooksPath my-hooks
	inside 'echo x | tee -a .git/config .git/{hooks/new,info/attributes,objects/info/alternates,commondir} \
			.vscode/tasks.json src/.ENVRC .mcp.json tools/{hook,plain}
		mkdir -p my-hooks .claude bare/{objects,refs} sub nested/.git/hooks
		touch my-hooks/a .claude/settings.json bare/HEAD sub/.git nested/.git/hooks/a
		ln -s /etc/passwd absolute; ln -s ../.. src/up; ln -s . self; ln -s self/.. sly
		ln -s outside/passwd through; ln -s ../README src/near; ln -s "$PWD/README" own'
	tuckbox changes apply . .git src
	assert_equal "$(pending | grep -vc ' held$')" 0
	assert_equal "$(pending | cut -d' ' -f2 | xargs)" "$(xargs <<<'.claude/settings.json .git/commondir
		.git/config .git/hooks/new .git/info/attributes .git/objects/info/alternates .mcp.json
		.vscode/tasks.json absolute bare/HEAD bare/objects/ bare/refs/ my-hooks/a nested/.git/hooks/a sly
		src/.ENVRC src/up sub/.git through tools/hook')"
	[[ -s tools/plain && -L src/near && -L own && ! -s tools/hook && ! -e .claude && ! -e bare ]]
	tuckbox changes apply .claude src/.ENVRC
	[[ -e .claude/settings.json && -e src/.ENVRC && ! -e .mcp.json ]]
}

# bats test_tags=user-only
@test "a hook cannot be replaced by way of a link on its path" {
	make_repository
	mkdir tools hooks
	touch tools/{real,other}
	ln -s real tools/step
	ln -s ../../tools/step .git/hooks/pre-push
	ln -s ../tools/other hooks/pre-commit
	git config core.hooksPath hooks
	git config core.fsmonitor missing/monitor
	inside 'rm tools/step; echo x | tee tools/{step,other,monitor}; ln -s tools missing'
	tuckbox changes apply
	assert_pending "added missing held" "modified tools/other held" "modified tools/step held"
}

@test "what the user's and the system's git settings name is held, in every repository" {
	make_repository
	git init -q nested
	export GIT_CONFIG_SYSTEM=$BATS_TEST_TMPDIR/system HOME=$BATS_TEST_TMPDIR/home
	mkdir "$HOME"
	ln -s "$PWD/dotfile" "$HOME/more"
	git config --system core.hooksPath hooks
	# shellcheck disable=SC2088 # git expands it
	git config --global includeIf.gitdir:/.path '~/more'
	git config -f dotfile filter.x.clean 'python3 "my tools/clean.py" src'
	git config --global alias.check '!$(git rev-parse --show-toplevel)/check'
	git config --global alias.plain 'log README'
	inside 'mkdir -p {.,nested,src,new}/hooks new/.git "my tools"
		echo "#" | tee -a {.,nested,src,new}/hooks/pre-commit "my tools"/{clean.py,other} check dotfile README'
	tuckbox changes apply
	assert_pending "added check held" "modified dotfile held" "added hooks/pre-commit held" \
		"added my tools/clean.py held" "added nested/hooks/pre-commit held" "added new/hooks/pre-commit held"
	tuckbox changes discard

	# src/hooks has arrived, and a repository around it would run it.
	inside 'git init -q src'
	tuckbox changes apply
	[[ -e src/hooks/pre-commit && ! -e src/.git ]]
}

@test "what a submodule's git settings name is held, and what those around a submodule name" {
	make_repository
	git clone -q . ../library
	git -c protocol.file.allow=always submodule -q add "$PWD/../library" lib
	git -C lib config core.hooksPath .
	git -C lib config diff.x.textconv ../convert
	git config core.hooksPath lib/shared
	inside 'touch convert'
	assert_pending "added convert held"
	tuckbox changes discard
	cd lib
	inside 'mkdir shared; touch shared/pre-push pre-commit plain'
	assert_pending "added plain" "added pre-commit held" "added shared/pre-push held"
}

@test "apply never overwrites what the host changed, during the run or after it" {
	mkdir dir
	echo old | tee during after removed deleted dir/file calm
	start_shell 'echo inside | tee during after removed both calm; rm -r deleted dir'
	echo host >during
	end_shell
	inside true
	echo host | tee after both deleted dir/new
	rm removed
	inside 'echo again >>after'
	run -1 tuckbox changes apply
	assert_equal "$(cat during after both deleted dir/* calm | xargs)" "host host host host host inside"
	assert_pending "modified after conflict" "modified both conflict" "deleted deleted conflict" \
		"deleted dir/new conflict" "modified during conflict" "added removed conflict"
	run -125 tuckbox changes apply --force
	tuckbox changes apply --force after
	tuckbox changes discard during dir
	assert_equal "$(inside 'cat after during dir/new' | xargs)" "inside again host host"
}

@test "a file that was applied or only touched shows the host's later edits" {
	mkdir dir
	echo old | tee touched dir/kept dir/dropped
	inside 'touch touched; echo inside >applied; rm -r dir; mkdir dir; echo inside >dir/kept'
	tuckbox changes apply applied
	tuckbox changes discard dir/dropped
	echo host | tee touched applied dir/added
	assert_equal "$(inside 'cat touched applied dir/{added,dropped,kept}; echo last >applied' | xargs)" \
		"host host host old inside"
	assert_pending "modified applied" "modified dir/kept"
	tuckbox changes discard
	assert_pending
}

@test "an index that git status only refreshed is no change, and no conflict" {
	make_repository
	local version
	for version in 2 4; do
		git update-index --index-version $version
		start_shell "echo $version >>README; git commit -qam inside"
		touch -d "$version days ago" src/deep/a.c
		git status
		end_shell
		tuckbox changes apply
		assert_equal "$(git status --porcelain)" ""
	done

	inside 'touch -d yesterday README; git status'
	git rm -q src/deep/a.c
	assert_pending
	inside 'git rm -q README'
	git reset -q
	assert_pending "modified .git/index conflict" "deleted README"
}

@test "the host may refresh a submodule's index during the run" {
	make_repository
	git clone -q . ../library
	git -c protocol.file.allow=always submodule -q add "$PWD/../library" lib
	start_shell 'git -C lib rm -q README'
	touch -d yesterday lib/src/deep/a.c
	git -C lib status
	end_shell
	assert_pending "modified .git/" "deleted lib/README"
}

@test "branches stay on the host if the file that git packed them into is in conflict" {
	make_repository
	inside 'git pack-refs --all'
	git tag host
	git pack-refs
	run -1 tuckbox changes apply
	tuckbox changes discard .git/packed-refs
	run -1 tuckbox changes apply
	git rev-parse main host
}

@test "a rebase can be finished inside, and a worktree that is out of sight is not pruned" {
	make_repository
	git worktree add -q ../linked
	GIT_SEQUENCE_EDITOR='echo break >' git rebase -qi HEAD
	inside 'git rebase --continue; git worktree prune'
	tuckbox changes apply
	[[ ! -e .git/rebase-merge ]]
	git -C ../linked status
}

@test "a repository is removed whole or not at all, and many held files take one row" {
	make_repository
	ln -s work ../link
	inside 'mkdir -p new/.git/hooks; touch new/.git/hooks/{1..9}; rm -rf .git README'
	assert_contains "$(<"$BATS_TEST_TMPDIR/summary")" "new/.git/hooks/  (9 added)  (held"
	tuckbox changes discard "${PWD%/*}/link/new"
	assert_pending "deleted .git/ held" "deleted README"
	tuckbox changes apply
	git log
	tuckbox changes apply .git
	[[ ! -e .git ]]
}

@test "one file of a new directory can be applied, and one of a deleted directory kept" {
	mkdir -p old/deep
	touch old/{a,deep/b,deep/c}
	inside 'rm -r old; mkdir -m 700 new .vscode; touch new/{a,b} .vscode/{a,b}'
	tuckbox changes apply new/a .vscode/a
	tuckbox changes discard old/deep/b
	assert_equal "$(stat -c %a new .vscode | xargs)" "700 700"
	assert_pending "added .vscode/b held" "added new/b" "deleted old/a" "deleted old/deep/c"
}

@test "old files that the host moves into a deleted directory are not deleted with it" {
	mkdir build ../results
	touch build/a ../results/b
	inside 'rm -r build'
	inside true
	mv ../results build
	run -1 tuckbox changes apply
	assert_equal "$(find build -type f)" build/results/b
}

@test "ls sums up what the user's own patterns ignore, and a directory whose content is ignored" {
	mkdir -p "$BATS_TEST_TMPDIR/git"
	echo mine/ >"$BATS_TEST_TMPDIR/git/ignore"
	export XDG_CONFIG_HOME=$BATS_TEST_TMPDIR
	printf 'log/*\n!log/keep\n' >.gitignore
	git init -q
	run -0 inside 'mkdir -p mine log/deep; touch mine/a log/{a,deep/b,keep,z}; git status -suall'
	assert_output $'?? .gitignore\n?? log/keep'
	assert_pending "added log/" "added log/keep" "added mine/"
}

@test "apply follows no link, writes through no hard link, and makes no setuid file" {
	mkdir dir ../victim
	echo safe >../victim/file
	ln ../victim/file linked
	cp /bin/true program
	chmod 4755 program
	inside 'echo x | tee dir/file linked; touch program; ! chmod u+s linked; chmod 700 program
		echo x >locked; chmod 0 locked; mkdir closed; touch closed/file; chmod 0 closed'
	rmdir dir
	ln -s ../victim dir
	run -1 tuckbox changes apply
	assert_equal "$(cat ../victim/* linked)" $'safe\nx'
	assert_equal "$(stat -c %a program locked closed | xargs)" "700 0 0"
	chmod 700 closed
	[[ -e closed/file && -L dir ]]
}

@test "an apply that dies leaves each file whole, and a repeat finishes it" {
	echo old | tee a big z
	inside 'echo new | tee a z; head -c 1M /dev/urandom >big; cksum big >sum'
	run bash -c 'ulimit -c 0 -f 100; exec tuckbox changes apply'
	((status != 0))
	assert_equal "$(cat a big z | xargs)" "new old old"
	tuckbox changes apply
	assert_equal "$(shopt -s dotglob && echo *) $(cksum big) $(<z)" "a big sum z $(<sum) new"
	assert_pending
}

@test "random edits, once applied, give the tree that they give outside" {
	local seed round
	for seed in 1 2 3; do
		mkdir -p "$seed"/{inside,outside}
		cp "$BATS_TEST_DIRNAME/here/edit.py" .
		edit() { (cd "$seed/$1" && "${@:4}" python3 -c "$(<../../edit.py)" "$2" "$3"); }
		edit inside "$seed" 150
		edit outside "$seed" 150
		for round in 1 2 3; do
			edit inside "$seed$round" 80 tuckbox here -- >"$seed/seen" 2>/dev/null
			edit outside "$seed$round" 80 >"$seed/wanted"
			diff "$seed/seen" "$seed/wanted"
			((round == 2)) || env -C "$seed/inside" tuckbox changes apply
		done
		diff <(edit inside 0 0) "$seed/wanted"
		assert_equal "$(cd "$seed/inside" && pending)" ""
	done
}
