#!/bin/sh
# Unpacks the .deb files in DIR below ROOT, and does what they need of dpkg without running their
# maintainer scripts: lists them as installed, and makes the links, such as awk and libblas.so.3,
# that they would register with update-alternatives.
#
#     unpack.sh ROOT DIR [LIST]
#
# With the file LIST, it takes only the packages named there: enough for dpkg to install the rest.
set -eu
umask 022
export LC_ALL=C
unset TAR_OPTIONS

root=$(realpath "$1")
debs=$2 list=${3-}
set --
for deb in "$debs"/*.deb; do
	name=${deb##*/}
	if [ -z "$list" ] || grep -qxF "${name%%_*}" "$list"; then
		set -- "$@" "$deb"
	fi
done

# Prints "PRIORITY LINK TARGET" for each alternative that a maintainer script spells out.
alternatives() {
	sed -e :join -e '/\\$/{N;s/\\\n/ /;bjoin' -e '}' | tr -d "\"';" | awk '
		$1 !~ /^#/ && /update-alternatives/ {
			for (i = 1; i <= NF; i++) {
				if ($i == "--install")
					priority = $(i + 4)
				if ($i ~ /^--(install|slave)$/ && $(i + 1) $(i + 3) !~ /[$`]/)
					print priority + 0, $(i + 1), $(i + 3)
			}
		}'
}

exists() {
	[ -e "$1" ] || [ -L "$1" ]
}

add_link() {
	# An absolute link on the way would lead to a directory of the host.
	parent=$(realpath -m "$root/$(dirname "$1")")
	case $parent/ in "$root"/*) ;; *) return ;; esac
	if exists "$root/$2" && ! exists "$root/$1"; then
		mkdir -p "$parent"
		ln -s "$2" "$root/$1"
	fi
}

for dir in bin sbin lib; do
	mkdir -p "$root/usr/$dir"
	exists "$root/$dir" || ln -s "usr/$dir" "$root/$dir"
done

mkdir -p "$root/var/lib/dpkg/info"
# shellcheck disable=SC2016
printf '%s\0' "$@" | xargs -0 -n 1 -P "$(nproc)" bash -o pipefail -c '
	echo "${1##*/}"
	name=${1##*/}
	dpkg-deb --fsys-tarfile "$1" | tar -xv --index-file="$0/var/lib/dpkg/info/${name%%_*}.list" \
		-C "$0" --keep-directory-symlink --no-same-owner --no-same-permissions' "$root"
# dpkg will write its own lists.
[ -z "$list" ] || rm "$root"/var/lib/dpkg/info/*.list

# Only some architectures have it.
if [ -d "$root/lib64" ] && [ ! -L "$root/lib64" ]; then
	mv -T "$root/lib64" "$root/usr/lib64"
	ln -s usr/lib64 "$root/lib64"
fi

for deb; do
	dpkg-deb --field "$deb"
	printf 'Status: install ok installed\n\n'
done >>"$root/var/lib/dpkg/status"

for deb; do
	dpkg-deb --info "$deb" postinst 2>/dev/null || true
done | alternatives | sort -rn | while read -r _ link target; do
	add_link "$link" "$target"
done
