# The README and the manual tell the truth, and all of it.
# bats file_tags=user-only

load common

run_examples() {
	fresh_home
	cd "$(mktemp -d)" || return
	[[ $1 != */README ]] || ln -s "$BUILD" build
	PYTHONPATH=$PROJECT/tools/python PYTHONDONTWRITEBYTECODE=1 \
		python3 "$BATS_TEST_DIRNAME/manual/examples.py" "$1" 3>&-
}

manual_text() {
	mandoc -T ascii -O width=1000 "$PROJECT"/man/*.[1-8] | sed 's/.\x08//g'
}

# Prints each line of stdin that the manual lacks as a word.
undocumented() {
	local text word
	text=$(manual_text)
	sort -u | while read -r word; do
		grep -qE -- "(^|[^[:alnum:]_-])$word([^[:alnum:]_-]|$)" <<<"$text" || echo "$word"
	done
}

# Prints `tuckbox WORD...` for each command below the one given. docker's are Docker's.
list_commands() {
	local word
	for word in $("$@" --help | sed -En '/^(Example|Option)/q; s/^  ([a-z][a-z-]*) .*/\1/p'); do
		[[ $word != tuckbox ]] || continue
		echo "$* $word"
		[[ $word == docker || $# -gt 1 ]] || list_commands "$@" "$word"
	done
}

@test "an example that says something else is caught" {
	printf '%s\n' '.Bd -literal' '$ echo one two' 'one ...' '$ echo three' 'four' .Ed >page.1
	run -1 run_examples "$PWD/page.1"
	assert_contains "$output" "2 examples, 1 wrong"
}

@test "the README's examples give what it says" {
	run -0 run_examples "$PROJECT/README"
	refute_contains "$output" " 0 examples"
}

@test "the guide's examples give what it says" {
	run -0 run_examples "$PROJECT/man/tuckbox-guide.7"
	refute_contains "$output" " 0 examples"
}

@test "the other pages' examples give what they say" {
	local page wrong=0
	for page in "$PROJECT"/man/*.[1-8]; do
		[[ $page == */tuckbox-guide.7 ]] || run_examples "$page" || wrong=1
	done
	((wrong == 0))
}

@test "every command has --help, and the manual has it and each of its options" {
	local command
	list_commands tuckbox >commands
	assert_contains "$(<commands)" "tuckbox image build"
	while read -ra command; do
		echo "${command[-1]}" >>words
		"${command[@]}" --help >help.txt </dev/null
		[[ ${command[1]} == docker ]] || grep -Eo -- '^ +(-., )?--[a-z-]+' help.txt |
			sed 's/.* //' >>words || true
	done <commands
	assert_contains "$(<words)" --cpu-shares
	assert_equal "$(undocumented <words)" ""
}

@test "the source files that tuckbox(7) names exist" {
	local file
	grep -oE '^\.Pa [a-z]+/[a-z/_]+\.c\b' "$PROJECT/man/tuckbox.7" | cut -c5- >files
	assert_contains "$(<files)" jail/child.c
	while read -r file; do
		[[ -f $PROJECT/runtime/$file ]] || fail "there is no runtime/$file"
	done <files
}

@test "the manual has every INI key" {
	cat "$PROJECT"/runtime/*/*.c | sed -n '/struct inifile_key .*\[\] = {$/,/^};/p' |
		sed -n 's/^\t{ "\([a-z0-9_]*\)".*/\1/p' >keys
	assert_contains "$(<keys)" max_runs_per_hour
	assert_equal "$(undocumented <keys)" ""
}

@test "the README lists every page, and every tuckbox page that is referred to exists" {
	local page name section
	for page in "$PROJECT"/man/*.[1-8]; do
		page=${page##*/}
		assert_contains "$(<"$PROJECT/README")" "${page%.*}(${page##*.})"
	done
	grep -ho 'Xr tuckbox[a-z.-]* [1-8]' "$PROJECT"/man/* | sort -u >references
	while read -r _ name section; do
		[[ -f $PROJECT/man/$name.$section ]] || fail "there is no $name($section)"
	done <references
}
