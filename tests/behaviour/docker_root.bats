#!/usr/bin/env bats
# Root in a container: its capabilities, and the ids that it changes to.

load common
load docker

in_python() {
	docker run --rm --network none "${@:1:$#-1}" python python3 -c "${*: -1}"
}

@test "file modes do not bind root, unless it drops that capability or is another user" {
	local script='mkdir -p /t/d; echo a >/t/d/f; chmod -R a= /t; echo b >>/t/d/f && cat /t/d/f && rm -r /t'
	run -0 once -- "$script"
	assert_contains "$output" $'a\nb'
	run -0 once --cap-drop ALL --cap-add cap_dac_override -- "$script"
	run -2 once --cap-drop DAC_OVERRIDE -- "$script"
	run -2 once -u 1000 -- "$script"
}

@test "root has Docker's default capabilities, and the filter still holds" {
	run -0 once -- 'grep -E "Cap(Eff|Bnd)" /proc/self/status | cut -f 2 | uniq'
	assert_output 00000000a80425fb
	run -0 once -v .:/host -- 'grep CapEff /proc/self/status | cut -f 2'
	assert_output 00000000280425fb
	run -0 once --cap-drop ALL -- 'grep ^Cap /proc/self/status | cut -f 2 | uniq'
	assert_output 0000000000000000
	run -0 once -- '! unshare -U true && ! chroot / true && ! mknod /n c 1 3 && ! renice 5 1 && ! cat /proc/1/environ'
	run -125 once --cap-add ALL -- true
	assert_contains "$output" "--cap-add ALL"
	run -125 once --cap-drop FLYING -- true
	assert_contains "$output" 'unknown capability: "FLYING"'
}

@test "a process that drops root is that user, with its children, and its parent stays root" {
	run -0 once -- 'setpriv --reuid 33 --regid 44 --groups 5,6 sh -c "
		id -u; (id -G); setpriv --reuid 0 true 2>/dev/null || echo stays"; id -u'
	assert_output $'33\n44 5 6\nstays\n0'
}

# bats test_tags=user-only
@test "real, effective and saved ids follow the kernel's rules, in every thread" {
	run -0 in_python '
import os, resource, threading
done = threading.Event()
thread = threading.Thread(target=lambda: (done.wait(), print(os.getresuid())))
thread.start()
os.seteuid(7); print(os.getresuid())
os.seteuid(0); os.setreuid(8, 9); print(os.getresuid())
os.setuid(8); print(os.getresuid())
resource.setrlimit(10, (-1, -1))
for change in (lambda: os.setuid(0), lambda: os.setgid(3), lambda: os.setgroups([])):
    try: change()
    except PermissionError: print("refused")
done.set()'
	assert_output $'(0, 7, 0)\n(8, 9, 9)\n(8, 8, 9)\nrefused\nrefused\nrefused\n(8, 8, 9)'
}

# bats test_tags=user-only
@test "without the capability, a change of owner or id is EPERM, and a change to one's own is none" {
	local code='
import os
open("/tmp/f", "w").close()
os.chown("/tmp/f", os.getuid(), -1); os.setuid(os.getuid()); os.setresgid(-1, os.getgid(), -1)
for change in (lambda: os.chown("/tmp/f", 5, -1), lambda: os.lchown("/tmp/f", -1, 5),
               lambda: os.setuid(5), lambda: os.setresgid(-1, -1, 5)):
    try: change()
    except OSError as error: print(error.errno, end="")'
	run -0 tuckbox run python "$code"
	assert_output 1111
	run -0 in_python --cap-drop ALL "$code"
	assert_output 1111
	run -0 in_python -u 1000 "$code"
	assert_output 1111
}

@test "chmod sets the rest of a setuid mode, in a volume and in a root that is kept" {
	mkdir volume
	run -0 docker run --name kept --network none -v ./volume:/v bash sh -ec '
		touch /v/a /b; chmod 4750 /v/a; cd /; chmod 2711 b; install -m 6755 /b /v/c
		stat -c %a /v/a /b /v/c; ! chmod 4755 /missing 2>/dev/null'
	assert_output $'750\n711\n755'
	assert_equal "$(find volume "$TUCKBOX_HOME" -type f -perm /6000 2>/dev/null)" ""
}

# bats test_tags=user-only
@test "no signal makes a call that init answers fail" {
	local how
	cp "$PROGRAMS/interrupted" .
	run -0 tuckbox exec bash --copy interrupted --timeout 120 -- ./interrupted timer
	assert_output '0 wrong'
	run -0 tuckbox exec bash --copy interrupted --timeout 120 --writable -- ./interrupted child
	assert_output '0 wrong'
	run -0 tuckbox exec bash --writable -- grep TracerPid /proc/self/status
	assert_output $'TracerPid:\t1'
	for how in timer child 'child 7' ignored; do
		run -0 once -v .:/host:ro -- "/host/interrupted $how"
		assert_output '0 wrong'
	done
}
