# shellcheck shell=bash
need javac

jdk=$(realpath "$(command -v javac)")
jdk=${jdk%/bin/javac}
[[ -f $jdk/release ]] || fail "this machine's javac is not in a JDK's bin directory; put that on PATH"
relocate "$jdk" /usr/local/java
take "$jdk"/{bin,conf,lib,release}
take_as java "$jdk/bin/java"
take_as javac "$jdk/bin/javac"
# Debian keeps these in /etc, and the JVM does not start without them.
take "$jdk"/lib/jvm.cfg "$jdk"/conf/{*.properties,security/java.security} "$jdk"/lib/security/*.policy
version "$(sed -n 's/^JAVA_VERSION="\(.*\)"/\1/p' "$jdk/release")"
