# make install, the Debian package, and what is in them.
# bats file_tags=user-only

load common

# A clone that is built already: make is told that its programs are up to date.
setup_file() {
	common_setup_file
	export CLONE=$BATS_FILE_TMPDIR/clone INSTALLED=$BATS_FILE_TMPDIR/my\ prefix
	export PATH=$BATS_FILE_TMPDIR/bin:$PATH
	mkdir -p "$CLONE/build" "$BATS_FILE_TMPDIR/bin"
	cp -a "$PROJECT"/{GNUmakefile,COPYING,runtime,rootfs,policy,man,tools} "$CLONE"
	cp -a "$BUILD"/tuckbox* "$CLONE/build"
	printf '#!/bin/sh\nexec /usr/bin/make --old-file=all "$@"\n' >"$BATS_FILE_TMPDIR/bin/make"
	chmod +x "$BATS_FILE_TMPDIR/bin/make"
	(umask 077 && make -s -C "$CLONE" install PREFIX="$INSTALLED")
}

complete_in_bash() {
	local COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMPREPLY
	# shellcheck source=/dev/null
	source "$INSTALLED/share/bash-completion/completions/tuckbox"
	_tuckbox "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
	echo "${COMPREPLY[*]}"
}

# Types a line and a tab at an interactive zsh, and prints the line that results.
complete_in_zsh() {
	zsh -f -s "$INSTALLED/share/zsh/site-functions" "$1" <<-'EOF'
		zmodload zsh/zpty
		zpty shell zsh -f -i
		zpty -w shell "fpath+=(${(q)1}); autoload compinit; compinit -u -D; print RE''ADY"
		zpty -r shell line '*READY*'
		zpty -w shell "$2"$'\t\C-aprint LI""NE \C-e END'
		zpty -r shell line '*LINE *END*'
		print -r -- ${${line##*LINE }%% END*}
	EOF
}

@test "installed from a clone that is then deleted, it runs with an empty environment" {
	cp -a "$CLONE" clone
	make -s -C clone install PREFIX="$PWD/prefix"
	rm -r clone
	run -0 env -i prefix/bin/tuckbox image import "$IMAGES/python.sqsh" python
	run env -i prefix/bin/tuckbox run python 'print(6 * 7)'
	env -i prefix/bin/tuckbox stop
	assert_output 42
}

@test "everyone can read what is installed, whatever the umask" {
	assert_equal "$(find "$INSTALLED" ! -type l ! -perm -o+r)" ""
}

@test "uninstall removes all that install put under DESTDIR, and spares a real docker" {
	mkdir -p root/usr/local/bin
	echo real >root/usr/local/bin/docker
	make -s -C "$CLONE" install DESTDIR="$PWD/root"
	assert_contains "$(root/usr/local/lib/tuckbox/bin/docker --version)" "Docker version"
	assert_contains "$(<root/usr/local/lib/systemd/user/tuckbox-serve.service)" \
		'ExecStart="/usr/local/bin/tuckbox" serve'
	make -s -C "$CLONE" uninstall DESTDIR="$PWD/root"
	assert_equal "$(find root ! -type d)" root/usr/local/bin/docker
	assert_equal "$(<root/usr/local/bin/docker)" real
}

@test "bash completes commands, options and images" {
	assert_equal "$(complete_in_bash tuckbox doct)" doctor
	assert_equal "$(complete_in_bash tuckbox image im)" import
	assert_equal "$(complete_in_bash tuckbox run python code --cpu-)" "--cpu-shares --cpu-time"
	assert_equal "$(complete_in_bash tuckbox exec pyt)" python
	assert_equal "$(complete_in_bash tuckbox exec python -- ls --cpu-)" ""
}

@test "zsh completes commands, options and images" {
	assert_equal "$(complete_in_zsh 'tuckbox image im')" "tuckbox image import"
	assert_equal "$(complete_in_zsh 'tuckbox run python --cpu-t')" "tuckbox run python --cpu-time"
	assert_equal "$(complete_in_zsh 'tuckbox exec pyt')" "tuckbox exec python"
}

@test "every program is built with PIE, full RELRO, a stack protector and fortification" {
	local program facts
	[[ -z ${TUCKBOX_TEST_SANITIZED-} ]] || skip "a sanitizer takes the place of fortification"
	for program in "$BUILD"/tuckbox*; do
		[[ $program != *.so ]] || continue # it has no C library, and runs only inside a sandbox
		echo "$program"
		facts=$(readelf --wide --dynamic --program-headers --dyn-syms "$program")
		grep -q 'Flags:.* NOW.* PIE' <<<"$facts"
		grep -q GNU_RELRO <<<"$facts"
		grep -q 'GNU_STACK.* RW ' <<<"$facts"
		grep -q __stack_chk_fail <<<"$facts"
		grep -q 'printf_chk' <<<"$facts"
	done
}

@test "the Debian package is whole, clean under lintian, and grants no privilege" {
	local package part
	package=$(DEBFULLNAME="Test Build" DEBEMAIL=test@build.example "$CLONE/tools/deb" --output .)
	run -0 dpkg-deb --contents "$package"
	for part in man1/tuckbox.1.gz completions/tuckbox vendor-completions/_tuckbox tuckbox/apparmor \
		user/tuckbox-serve.service user/tuckbox-docker.service examples/delegate.conf; do
		assert_contains "$output" "$part"
	done
	refute_contains "$output" " ./usr/bin/docker"
	assert_equal "$(grep -E '^.{3}[sS]|^.{6}[sS]' <<<"$output")" ""
	dpkg-deb --ctrl-tarfile "$package" | tar -xO >control
	refute_contains "$(<control)" setcap
	run -0 lintian --fail-on error,warning "$package"
}
