# Where the code lies, and what it leaves behind.

load common

# A project whose every language finds the number 42 in a neighbouring file.
make_project() {
	mkdir -p src/node_modules/answer
	echo 'N = 42' | tee src/main.py >src/helper.rb
	echo 'exports.N = 21' | tee src/main.js >src/node_modules/answer/index.js
	echo 'export const M = 21' >src/helper.mjs
}

@test "the script is a real file in the working directory" {
	mkdir -p data/deep && touch data/deep/a.csv
	run -0 tuckbox run python --copy data 'import os, pathlib, unittest
class Sums(unittest.TestCase):
    def test_add(self): pass
if __name__ == "__main__":
    here = pathlib.Path(__file__).resolve().parent
    (here / "log").write_text("")
    print(here, [name for _, _, names in os.walk(here) for name in sorted(names)])
    print(unittest.defaultTestLoader.discover(".", "main.py").countTestCases(), os.path.exists("/code"))'
	assert_output $'/workspace [\'log\', \'main.py\', \'a.csv\']\n1 False'
	run -0 tuckbox run bash 'echo "$0"; test -O "$0"' --workdir new/dir
	assert_output /workspace/new/dir/main.sh
	run -0 tuckbox run bash 'echo "$0"' --workdir /etc --writable
	assert_output /etc/main.sh
}

# bats test_tags=user-only
@test "modules that it wrote can be imported" {
	run -0 tuckbox run node 'require("fs").writeFileSync("made.mjs", "console.log(42)"); import("./made.mjs")'
	assert_output 42
	run -0 tuckbox run ruby 'File.write("made.rb", "p 42"); require_relative "made"'
	assert_output 42
}

# bats test_tags=user-only
@test "it replaces no file, and comes out only if the program changed it" {
	echo mine | tee main.sh >main_2.sh
	run -0 tuckbox run bash 'echo "$0"; cat main.sh' --copy main.sh --copy main_2.sh --out kept
	assert_output $'/workspace/main_3.sh\nmine'
	assert_equal "$(echo kept/* && cat kept/*)" $'kept/main.sh kept/main_2.sh\nmine\nmine'

	tuckbox run bash 'echo "#" >>"$0"' --out changed
	tuckbox run bash 'mv "$0" moved.sh' --out changed
	tuckbox run bash 'cp -p "$0" copied.sh' --out changed
	tuckbox run bash 'ln "$0" linked.sh' --out changed
	assert_equal "$(cd changed && echo *)" 'copied.sh linked.sh main.sh moved.sh'
}

@test "a session saves no script, even of a caller that was killed" {
	local lifecycle
	for lifecycle in per-call idle; do
		set -- --session "$lifecycle" --lifecycle "$lifecycle"
		tuckbox run bash 'touch kept' "$@"
		assert_equal "$(tuckbox run bash 'echo *' "$@")" 'kept main.sh'
		assert_equal "$(tuckbox session log "$lifecycle" --json | jq length)" 1
		background tuckbox run bash 'touch more; echo started; sleep 60' "$@" >started
		wait_until grep -q started started
		kill -KILL $!
		tuckbox exec bash "$@" -- true
		tuckbox stop
		assert_equal "$(tuckbox exec bash "$@" -- ls | xargs)" 'kept more'
	done
}

# bats test_tags=user-only
@test "code still runs on a full disk" {
	set -- --session full --lifecycle idle --disk 1M
	tuckbox exec bash "$@" -- sh -c 'cat /dev/zero >big || true'
	run -0 tuckbox run bash 'rm big; echo "$0" *' "$@"
	assert_contains "$output" '/dev/script/main.sh *'
}

@test "a bind gets no script, and imports resolve from it all the same" {
	local mode before
	make_project
	before=$(ls -lAR --full-time src)
	for mode in ro rw; do
		answers() { assert_equal "$(tuckbox run "$@" --bind "src:/src:$mode" --workdir /src)" 42; }
		answers python 'import main; print(main.N)' --env PYTHONDONTWRITEBYTECODE=1
		answers bash 'ls *.sh 2>/dev/null || echo 42'
	done
	answers node 'if (require.main === module) console.log(require("./main").N + require("answer").N)'
	answers node 'import { M } from "./helper.mjs"; import { N } from "answer"; console.log(await M + N)'
	answers node 'if (import.meta.url === `file://${process.argv[1]}`) console.log(42)'
	answers ruby $'require_relative "helper"; p N * DATA.read.to_i if $0 == __FILE__\n__END__\n1'
	assert_equal "$(ls -lAR --full-time src)" "$before"
}

# bats test_tags=user-only
@test "a file that was copied or bound runs where it lies" {
	make_project
	mkdir src/tools
	echo 'import main, near; print(__file__, main.N)' >src/tools/_show.py
	touch src/tools/near.py
	run -0 tuckbox run --file src/tools/_show.py --copy src/.
	assert_output '/workspace/tools/_show.py 42'
	run -0 tuckbox run --file src/tools/_show.py --copy src --workdir src
	assert_output '/workspace/src/tools/_show.py 42'
	run -0 tuckbox run --file src/tools/_show.py --bind src:/src --workdir /src
	assert_output '/src/tools/_show.py 42'
	echo 'echo "$0" *' >one.sh
	run -0 tuckbox run --file one.sh --copy one.sh:two.sh --out out
	assert_output '/workspace/two.sh two.sh'
	cmp one.sh out/two.sh
}

# bats test_tags=kernel
@test "where it lies, a CRLF file runs as a clean one and stays as it is" {
	local how
	mkdir src
	printf '\xef\xbb\xbfcd /tmp\r\necho "$0 $PWD"\r\n' | tee saved >src/dos.sh
	for how in '--copy src --out .' '--bind src:/workspace/src' '--bind src:/workspace/src:rw'; do
		# shellcheck disable=SC2086
		run -0 tuckbox run --file src/dos.sh $how
		assert_output '/workspace/src/dos.sh /tmp'
		cmp saved src/dos.sh
	done
	set -- --session dos --lifecycle idle --bind src:/src
	tuckbox run --file src/dos.sh "$@"
	tuckbox exec bash "$@" -- cat /src/dos.sh | cmp saved
}

# bats test_tags=user-only
@test "calls at once in one session each run their own script, and leave none" {
	local lifecycle i pids
	for lifecycle in per-call idle; do
		set -- --session "crowd-$lifecycle" --lifecycle "$lifecycle"
		pids=()
		for i in 1 2 3 4; do
			tuckbox run bash "touch made$i; grep -o 'made[0-9]' \"\$0\"" "$@" >"said$i" 3>&- &
			pids+=($!)
		done
		for i in "${pids[@]}"; do wait "$i"; done
		assert_equal "$(cat said? | xargs)" 'made1 made2 made3 made4'
		assert_equal "$(tuckbox exec bash "$@" -- ls -A | xargs)" 'made1 made2 made3 made4'
	done
}
