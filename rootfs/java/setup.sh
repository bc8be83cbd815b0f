# shellcheck shell=bash
# Compiles Compile.java, and archives the classes that it loads, which halves its time.

# The modules of jlink: a quarter of the image, and of use to no program.
rm -rf usr/lib/jvm/*/jmods

# Where packages are only unpacked, nothing has put the JDK's programs on PATH.
for program in usr/lib/jvm/java-21-openjdk-*/bin/*; do
	[ -L "usr/bin/${program##*/}" ] || ln -s "/$program" usr/bin/
done
PATH=$(echo /usr/lib/jvm/java-21-openjdk-*/bin):$PATH

mkdir -p opt/tuckbox
javac -d /tmp/classes "$RECIPE/Compile.java"
jar --create --file opt/tuckbox/compile.jar -C /tmp/classes .

# Only the target's own JVM can archive classes.
if [ "$PWD" = / ]; then
	java -Xshare:dump >/dev/null
	java -XX:+UseSerialGC -XX:ArchiveClassesAtExit=/opt/tuckbox/compile.jsa \
		-cp /opt/tuckbox/compile.jar Compile "$RECIPE/Compile.java" /tmp/classes
fi
