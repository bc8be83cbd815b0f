# Which tests run where. tests/README explains the tags.

# tags_wanted TIER root|user: an argument for bats --filter-tags.
tags_wanted() {
	local brief=',!extra,!slow'
	[[ -z ${TUCKBOX_TEST_EXTRA-} ]] || brief=
	case $1-$2 in
	host-root) echo "!vm-only,!user-only$brief" ;;
	host-user) echo "!vm-only,!root-only${brief:+,!slow}" ;;
	*-root) echo "$1,root-only$brief" ;;
	*-user) echo "$1,!root-only$brief" ;;
	esac
}

# tags_may_match TIER root|user FILE: false if that would only start bats to run nothing.
tags_may_match() {
	local tag lines
	lines=$(grep '^# bats .*tags=' "$3")
	for tag in $(tags_wanted "$1" "$2" | tr , ' '); do
		case $tag in
		!*)
			! grep -q "file_tags=.*${tag#!}" <<<"$lines" || return
			lines=$(grep -v -- "${tag#!}" <<<"$lines")
			[[ $1 == host || $lines ]] || return
			;;
		*) lines=$(grep -- "$tag" <<<"$lines") || return ;;
		esac
	done
}
