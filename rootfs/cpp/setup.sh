# shellcheck shell=bash
# Precompiles bits/stdc++.h, which is most of the time that a small program takes to compile. GCC
# uses the result only with the options of language.ini, and only the target's own GCC can make it.

if [ "$PWD" = / ]; then
	for header in usr/include/*/c++/*/bits/stdc++.h; do
		g++ -std=gnu++20 -O2 -pthread -x c++-header -o "$header.gch" "$header"
	done
fi
