# Importing tar files, directories, OCI layouts and the output of `docker save`.

load common
load image

@test "layers merge by their whiteouts and links, in both container formats" {
	assemble layer 1.tar busybox f:app/gone=1 f:app/kept=old h:app/twin=app/kept f:app/dir/deep=1 \
		f:opaque/old=1 f:opaque/sub/old=1 f:becomes-file/x=1 f:becomes-dir=1
	assemble layer 2.tar f:app/.wh.gone f:app/.wh.dir f:app/kept=new f:.wh.never-there \
		f:opaque/sub/early=1 f:opaque/.wh..wh..opq f:opaque/late=1 f:app/own=1 f:app/.wh.own \
		f:becomes-file=1 d:becomes-dir f:var/run/through=1 h:app/third=app/twin x:app/setuid=1 f:app/naïve=1
	container saved saved.tar 1.tar 2.tar
	container oci layout 1.tar 2.tar
	tar -C layout -cJf layout.tar.xz .
	tuckbox image import saved.tar a
	tuckbox image import layout b
	tuckbox image import layout.tar.xz c
	assert_equal "$(digest_of b) $(digest_of c)" "$(digest_of a) $(digest_of a)"

	run -0 tuckbox exec a -- sh -c 'cd /; echo $(find app opaque becomes-* run/through | sort)
		cat app/kept app/twin; stat -c " %h %a %Y" app/third app/setuid; test -d becomes-dir'
	assert_equal "${lines[0]}" "app app/kept app/naïve app/own app/setuid app/third app/twin \
becomes-dir becomes-file opaque opaque/late opaque/sub opaque/sub/early run/through"
	assert_equal "${lines[1]}${lines[2]}" "newold 2 755 1700000000 1 755 1700000000"
}

@test "an image's environment, directory, user, entry point and command hold" {
	assemble layer 1.tar busybox d:srv
	# shellcheck disable=SC2016
	container saved saved.tar --tag docker.io/team/app:1 --tag app:latest 1.tar --config '{
		"Env": ["PATH=/bin", "GREETING=hello", "HOST_SECRET"], "WorkingDir": "/srv", "User": "guest",
		"Entrypoint": ["sh", "-c", "echo $GREETING $0 $PWD $(id -u) $HOST_SECRET"], "Cmd": ["world"]}'
	run -0 tuckbox image import --json - < <(gzip -1 <saved.tar)
	assert_json 'map(.name) == ["team/app:1", "app"] and .[0].created == 1704164645'
	HOST_SECRET=leaked run -0 tuckbox docker run --rm --network none team/app:1
	assert_output "hello world /srv 405"
}

@test "a directory and its tar give the same image" {
	mkdir -p tree/usr/bin
	echo text >tree/usr/bin/python3.12
	ln tree/usr/bin/python3.12 tree/twin
	ln -s python3.12 tree/usr/bin/python3
	ln -s "$PWD/secret" tree/pointer && echo secret >secret
	tar -C tree -cf tree.tar .
	run -0 tuckbox image import tree/ from-directory --json
	assert_json '.[0] | .language == "python" and .version == "3.12" and .arch == null'
	tuckbox image import tree.tar from-tar
	assert_equal "$(digest_of from-tar)" "$(digest_of from-directory)"
	assert_equal "$(files_of from-tar)" "pointer twin usr usr/bin usr/bin/python3 usr/bin/python3.12"
	assert_equal "$(ls -Am tree)" "pointer, twin, usr"
}

# bats test_tags=user-only
@test "each digest is verified" {
	assemble layer 1.tar f:text=genuine
	container oci layout 1.tar
	for blob in layout/blobs/sha256/*; do
		flip "$blob" 20
		refused "does not match its digest" import layout x
		flip "$blob" 20
	done
	container saved saved.tar --config '{"User": "nobody"}' 1.tar
	for word in genuine nobody; do
		sed "s/$word/${word^}/" saved.tar >altered.tar
		refused "does not match its digest" import altered.tar x
	done
	tuckbox image import layout x
	tuckbox image import saved.tar x
}

# bats test_tags=user-only
@test "a wrong architecture is named, and can be kept for export" {
	assemble layer 1.tar busybox
	assemble saved saved.tar --arch s390x 1.tar
	assemble oci layout --arch s390x 1.tar
	mkdir -p tree/bin
	{ printf '\177ELF\2\2' && head -c 12 /dev/zero && printf '\0\26' && head -c 44 /dev/zero; } >tree/bin/sh
	for source in saved.tar layout tree; do
		refused "wrong architecture: it is for s390x, and this machine is $(native_arch)" import $source x
	done
	tuckbox image import --arch s390x layout far
	tuckbox image export far far.sqsh
	run -125 tuckbox exec far -- true
	assert_contains "$output" "is for the s390x architecture"
	tuckbox image rm far
	refused "it is for s390x" import far.sqsh x

	assemble oci both --arch "s390x,$(native_arch)" 1.tar
	run -0 tuckbox image import both x --json
	assert_json --arg arch "$(native_arch)" '.[0].arch == $arch'
}

# hostile TEXT ENTRY...: refused as a root file system and as a layer, and `outside` is as it was.
hostile() {
	assemble layer bad.tar "${@:2}"
	refused "$1" import bad.tar x
	container saved saved.tar bad.tar
	refused "$1" import saved.tar x
	assert_equal "$(ls outside) $(cat outside/file) $(stat -c %h outside/file)" "file safe 1"
}

@test "an archive that reaches outside is refused" {
	mkdir outside && echo safe >outside/file
	up=../../../../../../../../../../../..$PWD/outside
	hostile "with '..'" "f:a/$up/new=x"
	hostile "leads outside the image" "l:link=$PWD/outside" f:link/file=x
	hostile "leads outside the image" "l:link=$up" f:link/file=x
	hostile "no file of the destination" "h:link=$up/file"
	hostile "no file of the destination" "l:link=$PWD/outside" h:twin=link/file
	hostile "a whiteout must name a file" f:a/.wh...
	hostile "more than 128 directories deep" "f:$(printf 'd/%.0s' {1..128})file=x"
}

@test "absolute names, devices and links that climb too far are taken as Docker takes them" {
	mkdir outside && echo safe >outside/file
	assemble layer 1.tar busybox f:was-file=1
	assemble layer 2.tar d:/ d:/ko-app f:/ko-app/main=main h:/ko-app/twin=/ko-app/main \
		c:dev/sda h:dev/alias=dev/sda c:was-file l:ko-app/up=../../ko-app/main \
		h:ko-app/third=../ko-app/main l:top=../.. f:top/through=through l:abs=/ko-app f:abs/more=more \
		"f:$PWD/outside/new=inside" "f:top$PWD/outside/.wh.file"
	container saved saved.tar 1.tar 2.tar
	tuckbox image import saved.tar x
	run -0 tuckbox exec x -- sh -c 'cd /ko-app; cat twin up third /through more; test ! -e /was-file'
	assert_output mainmainmainthroughmore
	refute_contains "$(files_of x)" sda
	assert_contains "$(files_of x)" "${PWD#/}/outside/new"
	assert_equal "$(ls outside) $(<outside/file)" "file safe"
}

# chosen ARGUMENT...: the platform and tag of the image that such an import takes.
chosen() {
	tuckbox image import "$@" >/dev/null
	unsquashfs -cat "$(blob_of "$2")" platform
}

# bats test_tags=user-only
@test "a layout's image is chosen by variant and by tag, and its SBOMs are passed over" {
	assemble layer 1.tar f:text=1
	assemble oci arm --label --arch arm/v5,arm/v6,arm/v7,arm/v8 1.tar
	assert_equal "$(chosen arm a --arch armhf), $(chosen arm b --arch linux/arm/v6)" \
		"arm/v7 latest, arm/v6 latest"
	assemble oci flat --label --flat --arch arm/v5,arm/v6 1.tar
	assert_equal "$(chosen flat c --arch armhf)" "arm/v6 latest"

	container oci sbom --label --sbom --tag team/app:1 1.tar
	run -0 tuckbox image import sbom --json
	assert_json 'map(.name) == ["team/app:1"]'

	container oci tags --label --tag 3.1 --tag latest --tag edge 1.tar
	assert_equal "$(chosen tags app:3.1), $(chosen tags app), $(chosen tags edge)" \
		"$(native_arch) 3.1, $(native_arch) latest, $(native_arch) edge"
	run -125 tuckbox image import tags app:4
	assert_contains "$output" "3 images (3.1, latest, edge)"
}

@test "a link in an earlier layer never leads a later one outside" {
	mkdir outside && echo safe >outside/file
	assemble layer 1.tar "l:link=$PWD/outside" "l:file=$PWD/outside/file" c:dev/null p:fifo
	assemble layer through.tar f:link/file=x
	container saved saved.tar 1.tar through.tar
	refused "leads outside the image" import saved.tar x
	assemble layer over.tar f:file=x d:link f:link/.wh..wh..opq
	container saved saved.tar 1.tar over.tar
	tuckbox image import saved.tar x
	assert_equal "$(files_of x) $(cat outside/file)" "fifo file link safe"
}

# bats test_tags=user-only
@test "an enormous expansion is refused before it is written" {
	truncate -s 100G huge && tar -cSf sparse.tar huge
	refused "expands past its limit of 512M" import sparse.tar x
	assemble layer zeros.tar.gz z:a=3000000 z:b=3000000
	refused "raise that with --max-size" import zeros.tar.gz x --max-size 5M
	refused "goes on past its limit of 1M" import <(head -c 2M /dev/zero) x --max-size 1M
	assemble layer 1.tar f:text=x
	mapfile -t layers < <(yes 1.tar | head -n 513)
	container oci layout "${layers[@]}"
	refused "limit of 512 layers" import layout x
	tuckbox image import zeros.tar.gz x --max-size 6M
}

# bats test_tags=user-only
@test "what is no image gets the cause and the remedy" {
	echo text >text && : >empty
	assemble layer good.tar.gz busybox
	head -c 100000 good.tar.gz >cut.tar.gz
	refused "neither a squashfs nor a tar file" import text x
	refused "it is empty" import empty x
	refused "cut short or damaged" import cut.tar.gz x
	refused "No such file" import absent x
	refused "a terminal or a device" import /dev/zero x
	refused "tuckbox image import FILE NAME" import good.tar.gz
	refused "did you mean 'import'" imprt
}
