# shellcheck shell=bash
need rustc

sysroot=$(rustc --print sysroot)
relocate "$sysroot" /usr/local/rust
take_as rustc "$sysroot/bin/rustc"
take "$(dirname "$(rustc --print target-libdir)")"
version "$(rustc --version | cut -d ' ' -f 2)"
