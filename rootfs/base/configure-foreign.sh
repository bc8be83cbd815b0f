# shellcheck shell=bash
# What the maintainer scripts of the base packages would have done, had this machine been able to
# run them.

cp usr/share/base-passwd/passwd.master etc/passwd
cp usr/share/base-passwd/group.master etc/group
cp usr/share/base-files/profile etc/profile
cp usr/share/libc-bin/nsswitch.conf etc/nsswitch.conf
printf '%s\n' /bin/sh /bin/bash /usr/bin/sh /usr/bin/bash >etc/shells
ln -sf /usr/share/zoneinfo/Etc/UTC etc/localtime
echo Etc/UTC >etc/timezone

mkdir -p opt srv media run/lock var/mail var/opt
for dir in bin sbin lib share include etc src; do
	mkdir -p "usr/local/$dir"
done
rm -rf var/run var/lock
ln -s ../run var/run
ln -s ../run/lock var/lock

# OpenSSL finds an authority in the bundle, or by a link named after the hash of its subject.
mkdir -p etc/ssl/certs
for file in usr/share/ca-certificates/mozilla/*.crt; do
	ln -sf "../../../$file" "etc/ssl/certs/$(basename "$file" .crt).pem"
done
openssl rehash etc/ssl/certs
awk 1 usr/share/ca-certificates/mozilla/*.crt >etc/ssl/certs/ca-certificates.crt

perl "$RECIPE/library-cache.pl" "$ARCH" >etc/ld.so.cache
