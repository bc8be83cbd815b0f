# Readying a Debian or Ubuntu machine to build and run tuckbox, as root or through sudo.

host_as_root() {
	if ((EUID == 0)); then
		"$@"
	elif command -v sudo >/dev/null; then
		sudo "$@"
	else
		echo "this needs root, and there is no sudo: $*" >&2
		return 1
	fi
}

# host_missing LIST...: the packages of those lists that nothing installed is or provides.
host_missing() {
	# shellcheck disable=SC2016 # dpkg-query expands these
	comm -23 <(sed 's/#.*//' "$@" | xargs -n 1 | sort -u) <(
		dpkg-query -W -f '${db:Status-Status} ${Package} ${Provides}\n' |
			sed -n 's/ ([^)]*)//g; s/^installed //p' | tr -s ' ,' '\n' | sort -u
	)
}

# host_install LIST...
host_install() {
	local missing
	if ! command -v dpkg-query >/dev/null; then
		echo "this is not Debian or Ubuntu; see tools/packages/other-systems, and run make" >&2
		return 1
	fi
	mapfile -t missing < <(host_missing "$@")
	((${#missing[@]})) || return 0
	echo "Installing ${missing[*]}"
	host_as_root tools/install-packages "${missing[@]}"
}

# Ubuntu 24.04 gives user namespaces only to programs with an AppArmor profile.
host_allow_namespaces() {
	((EUID != 0)) || return 0
	grep -qs 1 /proc/sys/kernel/apparmor_restrict_unprivileged_userns || return 0
	echo "Letting $PWD/build/tuckbox use user namespaces, until the next boot"
	local profile
	profile=$(<tools/share/apparmor)
	profile=${profile/profile tuckbox /profile tuckbox-build }
	host_as_root apparmor_parser --replace <<<"${profile/@PREFIX@\/lib\/tuckbox/"$PWD/build"}"
}
