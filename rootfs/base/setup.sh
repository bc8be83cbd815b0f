# shellcheck shell=bash
# Finishes and trims what every image has.

# shellcheck source=rootfs/base/configure-foreign.sh
[ "$PWD" = / ] || . "$RECIPE/configure-foreign.sh"
ln -sf ../proc/self/mounts etc/mtab
chmod 1777 var/tmp

# Each program then opens one file for its locale, and not a dozen.
localedef --quiet --prefix "$PWD" --add-to-archive usr/lib/locale/C.*

# Licences stay; what only a person at a terminal would read goes.
find usr/share/doc -type f ! -name copyright -delete
find usr/share/doc -xtype l -delete
find usr/share/doc -type d -empty -delete
find usr/share/man ! -type d -delete
rm -rf usr/share/info usr/share/locale usr/share/lintian usr/share/ri
