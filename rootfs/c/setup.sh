# shellcheck shell=bash
# A tool for GCC's own developers, and as large as the compiler.
rm -f usr/bin/*lto-dump*
