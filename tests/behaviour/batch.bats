# tuckbox batch. serve/graders.mjs has the same over HTTP.
# bats file_tags=user-only

load common

# assert_results FILTER: the jq filter is true of the list of lines in $output.
assert_results() {
	assert_json --slurp "$1"
}

@test "results come in order, and are judged but for white space at the ends" {
	cat >cases <<-'END'
		{"args": ["0.3"], "stdin": "\n a \t\r\nb\n\n", "expect": "a\nb"}
		{"args": ["0"], "stdin": "a b", "expect": "a  b"}
		{"args": ["0"], "stdin": "a\n\nb", "expect": "a\nb"}
		{"args": ["0"], "stdin": "a\n b", "expect": "a\nb"}
		{"args": ["0"], "stdin": "a", "expect": "a\nb"}
		{"args": ["0"], "stdin": "a\u0000b", "expect": "a\u0000c"}
		{"args": ["0"], "expect": "\n"}
		{"args": ["bad"], "stdin": "a", "expect": "a"}
		{"args": ["0"]}
	END
	run -1 tuckbox batch bash 'cat; sleep "$1"' --cases cases --jobs 3
	assert_results 'map(.case) == [range(9)] and map(.passed) == [true, false, false, false, false, false, true, false, null]'
	run -0 tuckbox batch bash 'cat; sleep "$1"' --cases - < <(sed -n '1p;$p' cases)
}

@test "limits apply to each case, and a case without expect must still be ok" {
	printf '{"args": ["%s"]}\n' 100 0 >cases
	run -1 tuckbox batch bash 'sleep "$1"' --cases cases --timeout 3
	assert_results 'map(.status) == ["timeout", "ok"]'
}

@test "cases run side by side, and --fail-fast ends those that are left" {
	printf '{"args": ["%s"]}\n' 0 bad 200 200 200 >cases
	run -1 timeout 100 tuckbox batch bash 'sleep "$1"' --cases cases --timeout 250 --jobs 4 --fail-fast
	assert_results 'map(.status) == ["ok", "exit"]'

	three_run() { [[ $(tuckbox status --json | jq .running) == 3 ]]; }
	none_runs() { [[ $(tuckbox status --json | jq .running) == 0 ]]; }
	sed -i 1,2d cases
	background tuckbox batch bash 'sleep "$1"' --cases cases --timeout 250 --jobs 3
	wait_until three_run
	kill $!
	wait_until none_runs
}

@test "no case sees another, or changes the program" {
	cat >vandal.c <<-'END'
		#include <stdio.h>
		#include <stdlib.h>
		int main(int argc, char **argv) {
			return !!system("set -e; cat data; for d in . /tmp /dev/shm ~ /run/program; do mkdir $d/mark; done;"
			                "rm /run/program/main vandal.c; echo changed >data");
		}
	END
	echo original >data
	printf '{"expect": "original"}\n%.0s' {1..6} >cases
	run -0 tuckbox batch --file vandal.c --copy data --cases cases
	assert_results 'length == 6 and (map(.compile.durationMs) | unique | length) == 1'

	for shared in "--bind=$PWD:/data:rw" --net=host --session=s --out=out --publish=80; do
		run -125 tuckbox batch bash true --cases cases "$shared"
		assert_contains "$output" "share nothing"
	done
	run -0 tuckbox batch bash 'cat /data' --cases cases --bind data:/data
}

@test "a program that does not compile fails every case" {
	printf '{}\n{"expect": ""}\n' >cases
	run -1 tuckbox batch c nonsense --cases cases
	assert_results 'map([.status, .passed]) == [["compile_error", null], ["compile_error", false]]'
}

@test "cases read as people save them, and a mistake is named before anything runs" {
	printf '\xef\xbb\xbf{"expect": "1"}\r\n\r\n  {"stdin": null}' >cases
	run -0 tuckbox batch bash 'echo 1' --cases cases
	assert_results 'length == 2'

	refused() {
		run -125 tuckbox batch bash true --cases - "${@:3}" <<<"$1"
		assert_contains "$output" "$2"
		refute_contains "$output" '"case"'
	}
	refused $'{}\n{"expected": ""}' "line 2: unknown field 'expected'"
	refused '[{}]' "must be a JSON object"
	refused '{' "invalid JSON"
	refused '' "no cases"
	refused '{}' "--jobs must be" --jobs 0
}
