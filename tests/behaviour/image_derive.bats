# A derived image takes its base's files as they are stored, and nothing of those that are gone.
# bats file_tags=user-only

load common
load image

# Every kind of file and of table: holes, equal files, long lists of blocks and of names.
make_tree() {
	mkdir -p tree/{many,empty,deep/er,gone}
	(cd tree/many && seq -f 'a-name-that-fills-the-listing-%g' 600 | split -l 1 -a 4 - file-with-a-long-name-)
	head -c 300000 /dev/urandom >tree/random
	cp tree/random tree/copy
	seq 100000 >tree/numbers
	ln tree/numbers tree/deep/numbers
	truncate -s 150M tree/sparse
	echo end >>tree/sparse
	truncate -s 128K tree/hole
	touch tree/nothing
	ln -s deep/er tree/link
	mkfifo -m 600 tree/fifo
	echo nested >tree/deep/.tuckbox-image
	echo old >tree/replaced
	head -c 200000 /dev/urandom >tree/gone/large
	chmod 751 tree/copy
	find tree -type f -exec touch -d @1600000000 {} +
}

# listing DIRECTORY: what must survive, content aside.
listing() {
	(cd "$1" && find . ! -path ./.tuckbox-image ! -type d ! -type l ! -type p -printf '%p %m %n %s %Ts\n' -o ! -type f -printf '%p %y %l\n' | sort)
}

# derive NAME BASE LAYER...: leaves NAME.sqsh.
derive() {
	tuckbox image export "$2" "$2.sqsh"
	unsquashfs -cat "$2.sqsh" .tuckbox-image >description
	tuckbox image derive --tag "$1" "$2" description "${@:3}"
	tuckbox image export "$1" "$1.sqsh"
}

@test "a derived image, and one derived from that, hold exactly the base's files and the changes" {
	make_tree
	tuckbox image import tree base
	mkdir -p layer/deep
	touch layer/.wh.gone
	echo new >layer/replaced
	head -c 100000 /dev/urandom >layer/deep/added
	derive first base layer
	assemble layer second.tar h:third=random
	derive second first second.tar

	rm -r tree/gone
	cp -p layer/replaced tree
	cp -p layer/deep/added tree/deep
	ln tree/random tree/third
	unsquashfs -q -n -d unpacked second.sqsh
	assert_equal "$(listing unpacked)" "$(listing tree)"
	diff -r --no-dereference -x fifo -x .tuckbox-image tree unpacked
	assert_equal "$(<unpacked/deep/.tuckbox-image)" nested
	# The equal files still share their blocks, and the removed file's are gone.
	(($(stat -c %s second.sqsh) < $(stat -c %s base.sqsh) - 50000))
	tuckbox image import second.sqsh checked
}

@test "a small file that a layer removes is in no block of the derived image" {
	mkdir tree layer
	# Random bytes are stored as they are, so a search of the image finds them.
	for name in kept secret; do
		{ head -c 9000 /dev/urandom && echo "the $name text" && head -c 9000 /dev/urandom; } >tree/$name
	done
	tuckbox image import tree base
	touch layer/.wh.secret
	derive derived base layer
	grep -q 'the secret text' base.sqsh
	grep -q 'the kept text' derived.sqsh
	run -1 grep -q 'the secret text' derived.sqsh
	unsquashfs -cat derived.sqsh kept | cmp - tree/kept
}

@test "a sandbox finds every name of a large directory in a derived image, whatever its base's blocks" {
	make_tree
	assemble layer busybox.tar busybox
	tuckbox image import tree usual
	tuckbox image export usual usual.sqsh
	unsquashfs -cat usual.sqsh .tuckbox-image >tree/.tuckbox-image
	mksquashfs tree other.sqsh -quiet -no-progress -comp gzip -b 128K
	tuckbox image import other.sqsh other
	for base in usual other; do
		derive "from-$base" $base busybox.tar
		tuckbox exec "from-$base" -- sh -c 'cat /many/* /numbers' >seen
		cat tree/many/* tree/numbers | cmp - seen
	done
}
