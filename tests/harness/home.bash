# The variables that tests see, and homes that hold the staged images.
# shellcheck disable=SC2034 # the tests read these

PROJECT=${BASH_SOURCE[0]%/tests/*}
BUILD=${TUCKBOX_TEST_BUILD:-$PROJECT/build}
PROGRAMS=$PROJECT/build/programs
IMAGES=$PROJECT/images
TIER=${TUCKBOX_TEST_TIER:?run this through tests/run}
TIME_SCALE=${TUCKBOX_TEST_TIME_SCALE:-1}
[[ $PATH == *"$BUILD":* ]] || PATH=$BUILD:/usr/bin:/usr/sbin:/usr/local/bin:$PATH
export LANG=C.UTF-8

# Imports the images once for each user, whichever file asks first.
fill_catalog() {
	local file name
	[[ ! -e $1/filled ]] || return 0
	for file in "$IMAGES"/*.sqsh; do
		[[ -f $file ]] || continue
		name=${file##*/}
		TUCKBOX_HOME=$1 tuckbox image import "$file" "${name%.sqsh}" >/dev/null || return
	done
	mkdir -p "$1/images"
	# With no FUSE every home would unpack its image, which takes a minute under emulation.
	[[ $TIER != board ]] || { TUCKBOX_HOME=$1 tuckbox exec bash -- true && stop_home "$1"; } || return
	touch "$1/filled"
}

make_home() {
	local catalog=$PROJECT/tmp/catalog-$EUID
	{ flock 9 && fill_catalog "$catalog"; } 9>"$catalog.lock" || return
	install -d -m 700 "$1"
	cp -al "$catalog/images" "$1"
	[[ -z ${TUCKBOX_TEST_FORK-} ]] || printf '[keeper]\nfork = tenant\n' >"$1/config.ini"
	[[ $TIER != board ]] || { mkdir "$1/cache" && ln -s "$catalog/cache/unpacked" "$1/cache"; }
}

stop_home() {
	[[ ! -d $1/run ]] || TUCKBOX_HOME=$1 tuckbox stop >/dev/null
}
