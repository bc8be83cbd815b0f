# Debian 12 trees for the cross-builds and the VMs, fetched once into $debian_cache.

debian_cache=${TUCKBOX_TEST_CACHE:-$PWD/build/debian}

# What a build with MINIMAL=1 needs.
debian_minimal_sysroot=libc6-dev,libgcc-12-dev,libcap-dev,libfuse3-dev,libinih-dev,libmnl-dev
debian_minimal_sysroot+=,libseccomp-dev,libsquashfuse-dev

# The mirror from which apt takes Debian here. With none, mmdebstrap uses its own default.
debian_mirror() {
	# shellcheck disable=SC2016 # apt expands this
	apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | head -n 1
}

# debian_strap DIR MMDEBSTRAP_OPTION...; $debian_become may name a command such as sudo.
debian_strap() {
	local log mirror
	mirror=$(debian_mirror)
	log=$(${debian_become-} mmdebstrap --verbose "${@:2}" --aptopt='Acquire::Retries "3"' \
		--aptopt='Acquire::Languages "none"' bookworm "$1" ${mirror:+"$mirror"} 2>&1) && return
	tail -n 30 <<<"$log" >&2
	return 1
}

# debian_extract DIR ARCH PACKAGES [MMDEBSTRAP_OPTION...]: needs no root, and runs none of it.
debian_extract() {
	local link
	# shellcheck disable=SC2016 # mmdebstrap's shell expands this
	debian_strap "$1" --mode=chrootless --variant=extract --arch="$2" --include="$3" \
		--dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
		--skip=check/chrootless --skip=check/qemu "${@:4}" \
		--setup-hook='for d in bin sbin lib; do mkdir -p "$1/usr/$d"; ln -s usr/$d "$1/$d"; done' ||
		return
	# A linker would follow an absolute link out of the tree.
	find "$1/usr/lib" -type l -lname '/*' | while read -r link; do
		ln -sfnr "$1$(readlink "$link")" "$link"
	done
}

# debian_cached NAME FUNCTION [ARG...]: calls FUNCTION DIR ARG... unless NAME is there already.
debian_cached() {
	local dir=$debian_cache/$1
	mkdir -p "$debian_cache"
	{
		flock 9
		[[ ! -e $dir ]] || return 0
		rm -rf "$dir.part"
		"$2" "$dir.part" "${@:3}" 9>&-
		mv "$dir.part" "$dir"
	} 9>"$dir.lock"
}

# debian_apt DIR SUITE ARCH APT_GET_ARGUMENT...: apt-get in DIR, which also holds its state. It needs
# no root and leaves the host's lists alone. `debian_apt DIR SUITE ARCH update` comes first.
debian_apt() {
	local state=$1/apt keyring=/usr/share/keyrings/debian-archive-keyring.gpg mirror
	if [[ ! -d $state ]]; then
		mirror=${TUCKBOX_DEBIAN_MIRROR:-$(debian_mirror)}
		[[ $mirror ]] || { echo "apt here knows no Debian mirror; set TUCKBOX_DEBIAN_MIRROR" >&2 && return 1; }
		mkdir -p "$state"/{lists,sources.list.d}
		touch "$state/status"
		printf "%s [signed-by=$keyring] %s $2 main\n" deb "$mirror" deb-src "$mirror" >"$state/sources.list"
	fi
	(cd "$1" && apt-get -qq -o Dir::Etc::SourceList="$state/sources.list" -o Dir::State="$state" \
		-o Dir::Etc::SourceParts="$state/sources.list.d" -o Dir::State::Status="$state/status" \
		-o Dir::Cache="$state" -o APT::Architecture="$3" -o APT::Architectures="$3" \
		-o APT::Sandbox::User="$(id -un)" -o Acquire::Languages=none -o Acquire::Retries=3 "${@:4}")
}

# debian_unpack DIR SUITE ARCH PACKAGE...: just those packages, without what they depend on.
debian_unpack() {
	local package
	debian_apt "${@:1:3}" update
	debian_apt "${@:1:3}" download "${@:4}"
	for package in "$1"/*.deb; do
		dpkg-deb --extract "$package" "$1"
	done
}
