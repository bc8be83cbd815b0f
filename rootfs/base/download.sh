#!/bin/sh
# Downloads Debian packages with what they depend on. Runs on the host, as any user.
#
#     download.sh SUITE ARCH LISTS STATUS DIR PACKAGE...
#
# LISTS is a directory that keeps apt's lists between calls. STATUS is a dpkg status file of what is
# installed already; if it is "", the essential packages are added. DIR is empty and private, and
# ends up holding the .deb files and
#
#     essential   if STATUS is "", the names of the packages that dpkg itself needs
#     plan        the order in which apt would install the others: "Inst NAME..." unpacks, and
#                 "Conf NAME..." configures
#
# Lines that begin with "E: " are the reason for a failure.
set -eu
export LC_ALL=C

suite=$1 arch=$2 lists=$3 status=$4 dir=$5
shift 5
work=$dir/work
keyring=/usr/share/keyrings/debian-archive-keyring.gpg

fail() {
	echo "E: $*"
	exit 1
}

# Prints the address of the archive with this label in the host's sources, if there is one.
host_mirror() {
	# shellcheck disable=SC2016
	apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' "Label: $1" | head -n 1
}

# The same before the host's first `apt-get update`, when no archive has a label yet.
# shellcheck disable=SC1091,SC2016
unlabelled_mirror() (
	. /etc/os-release
	[ "${ID-}" = debian ] || exit 0
	apt-get indextargets --no-release-info --format '$(REPO_URI)' 'Component: main' \
		"Release: ${VERSION_CODENAME-}" | head -n 1
)

# A host such as Ubuntu follows no Debian archive; mmdebstrap knows Debian's own.
default_sources() {
	command -v mmdebstrap >/dev/null ||
		fail "this host's apt follows no Debian archive; run: sudo apt-get install mmdebstrap"
	TMPDIR=$work mmdebstrap --quiet --mode=chrootless --variant=extract --keyring="$keyring" \
		--skip=check/chrootless,update --setup-hook=false "$suite" "$work/probe" 2>/dev/null || true
	sed 's/\[.*\] //' "$work/probe/etc/apt/sources.list"
}

sources() {
	mirror=${TUCKBOX_DEBIAN_MIRROR:-$(host_mirror Debian)}
	mirror=${mirror:-$(unlabelled_mirror)}
	if [ -z "$mirror" ]; then
		default_sources
		return
	fi
	echo "deb $mirror $suite main"
	security=$(host_mirror Debian-Security)
	case $suite in sid | unstable) return ;; esac
	if [ -n "$security" ] && [ -z "${TUCKBOX_DEBIAN_MIRROR-}" ]; then
		echo "deb $security $suite-security main"
	fi
}

# An apt of its own. Of the host's settings it takes the way to the mirror: proxies, certificates,
# passwords, keys and the dates of a frozen archive. It takes no hook and no pin.
settings() {
	apt-config dump Acquire::http Acquire::https Acquire::ForceIPv4 Acquire::ForceIPv6 \
		Acquire::Check-Valid-Until Acquire::Check-Date
	cat <<-END
		Dir::Etc { Main "/dev/null"; Parts "$work/none"; SourceParts "$work/none";
		  Preferences "/dev/null"; PreferencesParts "$work/none";
		  SourceList "$work/sources.list"; Trusted "$keyring"; };
		Dir::State "$work"; Dir::State::Lists "$lists"; Dir::State::status "$work/status";
		Dir::Cache "$work"; Dir::Cache::archives "$work/debs"; Dir::Log "$work";
		APT { Architecture "$arch"; Architectures { "$arch"; }; Install-Recommends "false";
		  Cmd::Pattern-Only "true"; Sandbox::User "$(id -un 2>/dev/null || true)"; };
		Acquire { Languages "none"; Retries "2" { Delay "false"; }; };
		Debug::NoLocking "true";
		pkgCacheGen::ForceEssential ",";
	END
}

# Lists that are less than an hour old serve at first, so that five builds fetch them twice.
update() {
	rm -f "$lists/sources"
	apt-get -q --error-on=any update && cp "$work/sources.list" "$lists/sources"
}

are_lists_fresh() {
	cmp -s "$work/sources.list" "$lists/sources" && [ -n "$(find "$lists/sources" -mmin -60)" ]
}

download() {
	apt-get -q --yes --download-only --no-remove --allow-downgrades install -- "$@"
}

simulate() {
	apt-get -qq --simulate --no-remove --allow-downgrades -o APT::Immediate-Configure=false \
		install -- "$@" >"$work/steps"
}

# Joins the steps that follow each other with the same action.
print_plan() {
	awk 'FILENAME == ARGV[1] { essential[$1]; next }
		$1 ~ /^(Inst|Conf)$/ && !($2 in essential) {
			printf "%s %s", $1 == action ? "" : "\n" $1, $2
			action = $1
		}
		END { print "" }' "$1" "$work/steps"
}

if ! command -v apt-get >/dev/null; then
	fail "this host has no apt; use \`image build --from-host\`, \`image pull\` or \`image import\`"
fi
[ -r "$keyring" ] || fail "Debian's keys are missing; run: sudo apt-get install debian-archive-keyring"

trap 'rm -rf "$work"' EXIT
mkdir -p "$work/none" "$work/debs/partial" "$lists/partial"
cp "${status:-/dev/null}" "$work/status"
sources >"$work/sources.list"
settings >"$work/apt.conf"
export APT_CONFIG="$work/apt.conf"

# Without usr-is-merged, a suite that has it would bring all of Perl to merge /usr once more.
essential='?or(?essential,?exact-name(usr-is-merged),?exact-name(mawk))'
[ -n "$status" ] || set -- "$essential" "$@"

exec 9<"$lists"
flock 9
if ! are_lists_fresh || ! download "$@" 2>/dev/null; then
	update || fail "check the suite's name and the way to the mirror"
	download "$@"
fi
first=/dev/null
if [ -z "$status" ]; then
	first=$dir/essential
	simulate "$essential"
	awk '$1 == "Inst" { print $2 }' "$work/steps" >"$first"
fi
simulate "$@"
print_plan "$first" >"$dir/plan"
find "$work/debs" -maxdepth 1 -name '*.deb' -exec mv -t "$dir" {} +
