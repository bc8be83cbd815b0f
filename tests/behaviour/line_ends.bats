# Scripts and lists as editors on other systems save them.
# bats file_tags=user-only
# shellcheck disable=SC2016

load common
load docker

BOM=$'\xef\xbb\xbf'

@test "a shell script with CRLF line ends and a byte order mark runs as the clean one does" {
	printf '%s\r\n' "${BOM}mkdir out" 'cd out' 'cat >result <<END' 1 END >script.sh
	run -0 tuckbox run --file script.sh --out files
	assert_output ''
	assert_equal "$(cat files/out/result)" 1
	run -0 tuckbox run bash --session crlf "$(printf '%s\r\n' 'a=1' 'echo ${#a} done')"
	assert_output '1 done'
}

@test "a detached script runs clean, and the user's copy stays as it was" {
	local id
	mkdir src
	printf '%s\r\n' 'a=1' 'echo ${#a} "${0%/*}"' >src/script.sh
	id=$(tuckbox run --file src/script.sh --copy src --session detached --detach)
	tuckbox session wait detached "$id"
	assert_equal "$(tuckbox session logs detached "$id")" '1 /workspace/src'
	tuckbox session get detached src/script.sh - | cmp - src/script.sh
	assert_equal "$(tuckbox exec bash --session detached -- ls src)" script.sh
}

@test "once a detached script in a bind has ended, the session sees the host's file again" {
	local id options=(--bind "$PWD/src:/src" --session bound)
	mkdir src
	printf '%s\r\n' 'a=1' 'echo ${#a} "$0"' >src/script.sh
	id=$(tuckbox run --file src/script.sh "${options[@]}" --detach)
	tuckbox session wait bound "$id"
	assert_equal "$(tuckbox session logs bound "$id")" '1 /src/script.sh'
	echo edited >src/script.sh
	run -0 tuckbox run --file <(echo 'cat /src/script.sh; ls "${0%/*}"') bash "${options[@]}"
	assert_output $'edited\nmain.sh'
}

@test "every language sees the clean text of its script" {
	run -0 tuckbox run python "$BOM"$'text = open(__file__, "rb").read()\r\nprint(text[:4], 13 in text)\r\n'
	assert_output "b'text' False"
	run -0 tuckbox run ruby $'p DATA.read\r\n__END__\r\na\r\n'
	assert_output '"a\n"'
}

@test "a carriage return stays where it may be meant" {
	run -0 tuckbox run bash $'a="x\r\n"\necho ${#a}\n'
	assert_output 3
	run -0 tuckbox run bash $'a="x\ry"\r\necho ${#a}\r\n'
	assert_output 3
}

@test "code in UTF-16 is refused by name" {
	printf '\xff\xfel\0s\0' >script.sh
	run -125 tuckbox run --file script.sh
	assert_contains "$output" "UTF-16; save it as UTF-8"
}

@test "an env file with CR line ends gives each of its variables" {
	printf 'A=1\r# comment\r\rB=2\r' >variables
	run -0 docker run --rm --network none --env-file variables bash bash -c 'echo "$A|${B-unset}"'
	assert_output '1|2'
}
