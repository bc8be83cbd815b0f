# What a program finds inside a sandbox.

load common

# bats test_tags=kernel,board
@test "the program is uid 1000 with a name and no capabilities, and is not pid 1" {
	run -0 tuckbox run bash 'id; echo ~; grep -c "^Cap.*0\{16\}$" /proc/self/status; (($$ > 1))'
	assert_output $'uid=1000(sandbox) gid=1000(sandbox) groups=1000(sandbox)\n/home/sandbox\n5'
}

@test "the working directory is a /workspace with only the script, in every run" {
	tuckbox run bash 'touch left /tmp/left ~/left /dev/shm/left'
	run -0 tuckbox run bash 'pwd; find /workspace /tmp ~ /dev/shm -mindepth 1'
	assert_output $'/workspace\n/workspace/main.sh'
}

# bats test_tags=board,extra
@test "five places are writable and allow exec, and the rest is read-only" {
	run -0 tuckbox run bash 'for dir in /workspace /tmp /var/tmp /dev/shm ~; do
			cp /bin/echo "$dir" && "$dir/echo" ran
		done
		for dir in / /etc /usr/bin /dev/script /dev /sys; do
			touch "$dir/new" 2>/dev/null && echo "wrote $dir"
		done
		echo >>"$0"'
	assert_output $'ran\nran\nran\nran\nran'
}

# bats test_tags=kernel,extra
@test "--writable changes the image for one run" {
	run -0 tuckbox run bash 'echo new >/etc/made && rm -r /usr/share/zoneinfo/Asia &&
		mkdir /opt/a && mv /opt/a /opt/b && cat /etc/made' --writable
	assert_output new
	tuckbox run bash '[[ ! -e /etc/made && -d /usr/share/zoneinfo/Asia ]]' --writable
}

@test "no file, variable, descriptor or process of the host is visible" {
	echo secret >secret
	SECRET=hunter2 run -0 tuckbox run bash "ls $PWD $TUCKBOX_HOME 2>/dev/null"'
		grep -ls hunter2 /proc/[0-9]*/environ
		ls /proc/self/fd
		processes=(/proc/[0-9]*); ((${#processes[@]} <= 2))' 7<secret
	assert_output $'0\n1\n2\n3'
}

@test "the caller's own descriptors never enter" {
	echo text >in
	tuckbox run bash 'readlink /proc/$$/fd/{0,1,2} | cut -d: -f1' <in >out 2>err
	assert_equal "$(<out)" $'pipe\npipe\npipe'
}

# bats test_tags=user-only
@test "the environment is the documented one" {
	run -0 tuckbox exec bash --cpus 1 -- env
	assert_equal "$(sort <<<"$output")" "HOME=/home/sandbox
LANG=C.UTF-8
LOGNAME=sandbox
PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
USER=sandbox"
}

# bats test_tags=board,extra
@test "localhost, the host name, time zones, /dev/fd and /dev/stdout work" {
	run -0 tuckbox run bash 'getent ahosts localhost | grep -q 127.0.0.1 && echo localhost
		getent hosts "$HOSTNAME" >/dev/null && echo named
		TZ=Asia/Tokyo date -d @0 +%H%Z
		cat <(echo substituted) /dev/stdin >/dev/stdout' <<<fed
	assert_output $'localhost\nnamed\n09JST\nsubstituted\nfed'
}

@test "a program can open ptys of its own" {
	run -0 tuckbox run python 'import os; m, s = os.openpty(); print(os.ttyname(s))'
	assert_output /dev/pts/0
}

# bats test_tags=user-only
@test "code of any length and any bytes arrives verbatim, whatever the disk limit" {
	{
		echo 'exec sha256sum <"$0"'
		head -c 5000000 /dev/urandom
	} >big.sh
	run -0 tuckbox run --file big.sh --disk 1
	assert_output "$(sha256sum <big.sh)"
}

# bats test_tags=board,extra
@test "the run ends with its main process, and takes the others with it" {
	mkdir shared
	touch shared/lock
	run -0 tuckbox run bash 'exec 9</shared/lock; flock 9; setsid sleep 1000 & echo launched' \
		--bind shared:/shared
	assert_output launched
	flock --nonblock shared/lock true
}

# bats test_tags=user-only
@test "what was printed survives a kill, in each interpreter and under exec" {
	run -137 tuckbox run python 'import os; print("kept", end=""); os.kill(os.getpid(), 9)'
	assert_output kept
	run -137 tuckbox exec python -- python3 -c 'import os; print("kept"); os.kill(os.getpid(), 9)'
	assert_output kept
	run -137 tuckbox run ruby 'print "kept"; Process.kill(9, $$); sleep' --env RUBYOPT=-W0
	assert_output kept
	run -137 tuckbox exec ruby -- ruby -e 'print "kept"; Process.kill(9, $$); sleep'
	assert_output kept
	local flood='process.stdout.write("x".repeat(3e6)); process.kill(process.pid, 9)'
	assert_equal "$(tuckbox run node "$flood" | wc -c)" 3000000
}
