# Languages with a compile step. C runs in the image of C++.
# bats file_tags=user-only

load common

HELLO_C='#include <stdio.h>
int main(void) { puts("hello"); }'

# bats test_tags=kernel,extra
@test "C compiles outside the run's limits and figures" {
	local began=${EPOCHREALTIME/./}
	run -0 tuckbox run c "$HELLO_C" --memory 4M --pids 1 --disk 1M --compile-timeout 5m --json
	assert_json --argjson us $((${EPOCHREALTIME/./} - began)) '.durationMs + .compile.durationMs < $us / 1000'
	assert_json '.stdout == "hello\n" and .peakMemoryBytes < 4194304 and .compile.exitCode == 0
		and .limits.compileTimeout.value == 300000'
}

@test "a C program gets its input, arguments, headers and libm, and leaves no file" {
	printf '#define BASE 2\n' >base.h
	cat >power.c <<-'END'
		#include <math.h>
		#include <stdio.h>
		#include <stdlib.h>
		#include "base.h"
		#warning careful
		int main(int argc, char **argv) { int n; scanf("%d", &n); printf("%.0f\n", pow(BASE, n)); return atoi(argv[1]); }
	END
	run -7 tuckbox run --file power.c --copy base.h --out out --json -- 7 <<<10
	assert_json '.status == "exit" and .stdout == "1024\n" and .stderr == "" and (.compile.stderr | test("careful"))'
	assert_equal "$(ls -A out)" base.h
	run -139 tuckbox run c 'int main(void) { return *(volatile int *)0; }' --json
	assert_json '.status == "signal" and .signal == 11'
}

@test "the compiler sees a session's files, and the session keeps only what the program wrote" {
	tuckbox run c '#include <stdio.h>
		int main(void) { fputs("#define N 42\n", fopen("n.h", "w")); }' --session s
	for lifecycle in per-call idle idle; do
		run -42 tuckbox run cpp '#include "n.h"
			int main() { return N; }' --session s --lifecycle "$lifecycle"
	done
	run -0 tuckbox exec cpp --session s -- ls -A
	assert_output n.h

	id=$(tuckbox run c 'int main(void) { return 7; }' --session s --detach)
	run -0 tuckbox run bash 'ls /run/program' --image cpp --session s
	assert_output main
	run -7 tuckbox session wait s "$id"
	run -125 tuckbox run c nonsense --session s --detach
	assert_contains "$output" "does not compile"
}

@test "a failed compilation is compile_error, and nothing runs" {
	for language in c go; do
		run -1 tuckbox run "$language" 'nonsense' --json
		assert_json '.status == "compile_error" and .exitCode == 1 and .stdout == "" and .durationMs == 0
			and .compile.exitCode > 0 and (.compile.stderr | test("main.*:1:1")) and .stderr == .compile.stderr'
	done
	run -1 --separate-stderr tuckbox run c "$(printf 'int f%d(void) { return é; }\n' {1..200})"
	# shellcheck disable=SC2154
	assert_contains "$stderr" f200
	run -1 tuckbox run c "$(printf 'int f%d(void) { return é; }\n' {1..200})" --json
	assert_json '.compile.stderr | endswith("left out]\n") and (contains("\ufffd") | not)'
}

@test "a copied source compiles under a name that its compiler would not take" {
	echo 'int main(void) { return 7; }' >answer.txt
	run -7 tuckbox run c --file answer.txt --copy answer.txt
	run -7 tuckbox run cpp --file answer.txt --copy answer.txt
	mkdir -p project/part
	echo 'module project' >project/go.mod
	echo 'package part' >project/part/part.go
	echo 'package main; import "project/part"; func main() { part.Absent() }' >project/_answer.go
	run -1 tuckbox run --file project/_answer.go --copy project
	assert_contains "$output" "undefined: part.Absent"
}

@test "a program that is larger than the disk gets a verdict" {
	run -1 tuckbox run c 'char table[2 << 20] = { 1 }; int main(void) {}' --disk 1M --json
	assert_json '.status == "compile_error" and (.stderr | test("disk limit of 1M"))'
}

@test "a compiler that never ends is stopped by --compile-timeout" {
	mkfifo never.h
	run -1 tuckbox run c '#include "never.h"' --copy . --compile-timeout 300ms --json
	assert_json '.status == "compile_error" and .compile.status == "timeout" and (.stderr | test("compile-timeout limit of 300ms"))'
	run -125 tuckbox run c "$HELLO_C" --compile-timeout 1h
	assert_contains "$output" ceiling
}

@test "C++ uses the precompiled bits/stdc++.h" {
	run -0 tuckbox run c++ '#include <bits/stdc++.h>
		int main() { std::thread([] { std::cout << std::popcount(7u); }).join(); }'
	assert_output 3

	# With -H, GCC marks a precompiled header that it takes with a "!".
	read -ra words < <(sed -n 's/^compile = \(.*\) -o .*/\1/p' "$PROJECT/rootfs/cpp/language.ini")
	run -0 tuckbox exec cpp --memory 1G -- "${words[@]}" -H -fsyntax-only -x c++ - <<<'#include <bits/stdc++.h>'
	assert_contains "${lines[0]}" "! /usr/include"
}

@test "Java takes any class name" {
	run -0 tuckbox run java 'package a.b;
		// public class Wrong {
		class First { public static void main(String[] args) {} }
		public class Solution {
			public static void main(String[] args) { System.out.println(new int[40_000_000].length + args[0]); }
		}' -- é
	assert_output 40000000é

	mkdir -p src/a/b
	echo 'package a.b; class Helper { static int n = 3; }' >src/a/b/Helper.java
	echo 'package a.b; class Other {}
		class Start { public static void main(String... a) { System.exit(Helper.n); } }' >src/a/b/any-name.java
	run -3 tuckbox run --file src/a/b/any-name.java --copy src
	run -1 tuckbox run java 'class Idle {}' --json
	assert_json '.status == "compile_error" and (.stderr | test("no class has"))'
}

@test "Rust" {
	[[ -e $IMAGES/rust.sqsh ]] || skip "tools/test extra builds its image"
	echo 'pub const N: i32 = 42;' >answer.rs
	echo 'mod answer; fn main() { println!("{}", answer::N); panic!() }' >1.two.rs
	run -101 tuckbox run --file 1.two.rs --copy answer.rs --json
	assert_json '.stdout == "42\n"'
	run -1 tuckbox run rust 'fn main() { x }' --json
	assert_json '.status == "compile_error"'
}
