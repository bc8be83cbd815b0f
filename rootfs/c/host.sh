# shellcheck shell=bash disable=SC2154
need gcc

machine=$(gcc -dumpmachine)
libraries=$(dirname "$(gcc -print-file-name=crt1.o)")
take_programs gcc cc as ld make
take /usr/include "$(dirname "$(gcc -print-libgcc-file-name)")" "/usr/libexec/gcc/$machine"
take "$libraries"/{*crt?.o,libc.so,libc_nonshared.a,lib{m,mvec}.so*,lib{pthread,dl,rt,util}.a}
version "$(gcc -dumpfullversion)"
