# Volumes and `docker cp`, with containers and archives that set traps.
# shellcheck disable=SC2016 # the scripts expand inside

load common
load docker

listing() {
	(cd "$1" && find . -printf '%p %y %m %n %l\n' | sort)
}

@test "files written through a volume are the caller's, whoever wrote them, and never setuid" {
	once -u 1234 -v ./new/dir:/code -w /code/sub -- 'echo a >file; chown 5:5 file; chmod 4755 file; true'
	assert_equal "$(stat -c %u new/dir/sub new/dir/sub/file | xargs)" "$EUID $EUID"
	[[ ! -u new/dir/sub/file ]]
	run -1 once --mount "type=bind,src=$PWD/new,dst=/m,readonly" -- 'cat /m/dir/sub/file && touch /m/x'
	assert_contains "$output" $'a\ntouch: '
	run -125 once --mount "type=bind,src=$PWD/missing,dst=/m" -- true
	assert_contains "$output" "bind source path does not exist"
}

# bats test_tags=user-only
@test "a named volume outlasts its containers, and an anonymous one does not" {
	once -v data:/data -v /scratch --read-only -- 'echo kept >/data/file; touch /scratch/file'
	assert_equal "$(once --mount src=data,dst=/other -v /scratch -- 'cat /other/file; ls /scratch')" kept
	run -125 once -v 'a/b:/data' -- true
	assert_contains "$output" "invalid characters for a local volume name"
}

@test "a tree goes into a stopped container and comes out of a running one unchanged" {
	mkdir -p tree/a/empty tree/locked
	head -c 1M /dev/urandom >tree/a/noise
	ln tree/a/noise tree/twin
	ln -s /etc/passwd tree/link
	mkfifo tree/fifo
	touch -d 2001-01-01 tree/locked/$'caf\xe9' "tree/$(printf '%0200d' 0)"
	chmod 555 tree/locked
	docker create --name both --network none bash sleep infinity
	docker cp tree both:/copy
	docker start both
	docker exec both sh -c 'touch /copy/a/noise && mkdir /copy/a/d && rmdir /copy/a/d'
	docker cp both:/copy back
	assert_equal "$(listing back)" "$(listing tree)"
	cmp tree/a/noise back/a/noise
	assert_equal "$(stat -c %u:%Y back/locked/caf*)" "$EUID:$(date -d 2001-01-01 +%s)"
	chmod 755 tree/locked back/locked
}

@test "cp chooses the place as Docker does" {
	mkdir dir into volume
	echo one >dir/file
	idle places -v "$PWD/volume:/volume"
	docker cp dir/file places:/tmp
	docker cp dir/file places:/tmp/renamed
	docker cp dir places:tmp
	docker cp dir/. places:/volume
	docker exec places sh -c 'cat /tmp/file /tmp/renamed /tmp/dir/file; ln -s /tmp/file /link; chmod 0 /tmp/dir/file /tmp/dir'
	assert_equal "$(stat -c %u volume/file)" "$EUID"
	docker cp places:/link into
	docker cp -L places:/link into/followed
	assert_equal "$(readlink into/link) $(<into/followed)" "/tmp/file one"
	assert_equal "$(docker cp places:/tmp/dir - | tar -xO dir/file)" one
	docker cp places:/tmp/file - | docker exec -i places tar -xC /srv
	tar -czC dir file | docker cp - places:/opt
	docker exec places cmp /srv/file /opt/file

	run -1 docker cp places:/none .
	assert_output "Error response from daemon: Could not find the file /none in container places"
	run -1 docker cp dir places:/tmp/file
	assert_output "cannot copy directory"
	run -1 docker cp dir/file places:/none/
	assert_output "no such directory"
	idle sealed --read-only
	run -1 docker cp dir sealed:/tmp
	assert_contains "$output" "marked read-only"
}

@test "neither a container's links nor an archive's lead to the host" {
	mkdir outside out
	echo secret >outside/secret
	idle traps
	docker exec traps sh -c 'mkdir -p /t /trap "$0"; ln -s "$0" /trap/abs; ln -s "../../../../../../../..$0" /trap/up' "$PWD/outside"
	for way in abs up; do
		run -1 docker cp "traps:/trap/$way/secret" out
		echo planted >"$way"
		docker cp "$way" "traps:/trap/$way/"
	done
	assert_equal "$(docker exec traps ls "$PWD/outside" | xargs)" "abs up"

	assemble layer through.tar "l:door=$PWD/outside" f:door/new=x "l:file=$PWD/outside/secret" f:file=x x:setuid=x
	docker cp - traps:/t <through.tar
	docker exec traps test -f /t/file -a -f /t/door/new -a ! -u /t/setuid
	for entry in f:../up=x "h:hard=$PWD/outside/secret" c:device f:door/../x=x; do
		assemble layer bad.tar "$entry"
		run -1 docker cp - traps:/t <bad.tar
	done
	assert_equal "$(ls outside) $(<outside/secret)" "secret secret"
}

@test "a link that an earlier copy brought out is not written through by a later one" {
	mkdir home
	echo mine | tee home/profile >beside
	idle twice
	docker exec twice sh -c 'mkdir /out; ln -s .. /out/up; ln -s "$0" /result' "$PWD/beside"
	docker cp twice:/out home
	docker cp twice:/result home/result
	docker exec twice sh -c 'rm /out/up /result; mkdir /out/up; echo theirs | tee /out/up/profile /result'
	run -1 docker cp twice:/out home
	assert_contains "$output" "out/up: Not a directory"
	run -1 docker cp twice:/result home/result
	assert_contains "$output" "if you mean $PWD/beside"
	assert_equal "$(cat home/profile beside)" $'mine\nmine'
}

@test "a volume is not reached through a link that the container could have made" {
	local volumes=(-v "$PWD/work:/work" -v "$PWD/work/data:/data:ro")
	mkdir -p work/data private links
	once "${volumes[@]}" -- "rmdir /work/data; ln -s $PWD/private /work/data"
	run -125 once "${volumes[@]}" -- true
	assert_contains "$output" "if you mean $PWD/private"

	ln -s ../private links/own
	once -v "$PWD/work:/work" -v "$PWD/links/own:/data" -- true
}

@test "a cut archive replaces nothing, and /proc and huge files are refused" {
	idle limits
	echo whole >file
	docker cp file limits:/
	head -c 100k /dev/zero >file
	tar -c file | head -c 50k >cut.tar
	run -1 docker cp - limits:/ <cut.tar
	assert_contains "$output" "not a whole tar"
	assert_equal "$(docker exec limits sh -c 'cat /file; ls -A / | grep -c tuckbox-[0-9a-f]; true' | xargs)" "whole 0"

	run -1 docker cp limits:/proc/version .
	assert_contains "$output" "/proc cannot be copied"
	run -1 docker cp file limits:/proc
	assert_contains "$output" "/proc cannot be written"
	docker exec limits truncate -s 9G /dev/shm/hole
	run -1 docker cp limits:/dev/shm/hole .
	assert_contains "$output" "at most 8 GiB"
}
