# Dockerfiles, through the link, `tuckbox image build`, Docker's own client and docker-py.
# shellcheck disable=SC2016 # the scripts expand inside

load common
load docker

setup_file() {
	docker_setup_file
	serve "$HOME/docker.sock"
	export DOCKER_BUILDKIT=0
}

# lines_to FILE LINE...
lines_to() {
	printf '%s\n' "${@:2}" >"$1"
}

# Packing an image is slow, so a build that is only to show something ends in a RUN that fails.
# shown LINE...: the output of the RUN steps in a Dockerfile of these lines.
shown() {
	lines_to Dockerfile "$@" 'RUN exit 9'
	docker build --network none . >log 2>errors || true
	grep -q 'non-zero code: 9' errors || cat errors
	grep -v '^Step \|^ ---> ' log || true
}

# bats test_tags=extra
@test "a Dockerfile in the shape of LiteFlow's installs with apt, and its container serves the calls" {
	mkdir root
	lines_to root/recipe.ini '[recipe]' 'from = python' 'packages = apt bc passwd'
	tuckbox image build ./root --name debian-root
	"$BATS_TEST_DIRNAME/packages/make-debs"
	port=$(free_port)
	background python3 -u -m http.server --bind 127.0.0.1 "$port" >requests 2>&1
	wait_until grep -q Serving requests
	options=(--pull --tag agent --network host --build-arg "MIRROR=http://127.0.0.1:$port" "$DATA/agent")

	docker build "${options[@]}"
	id=$(field agent .Id)
	mkdir work
	docker run -d --name agent --network none --cap-drop ALL -v "$PWD/work:/workspace" agent
	run -0 docker exec agent sh -c 'story; id -un; pwd; cat /usr/share/agent/*; echo hi >made
		python3 -c "import sys; print(sys.prefix)"; test ! -e /usr/bin/bc'
	assert_output $'once upon a time\nagent\n/workspace\nbe brief\n/opt/agent venv'
	assert_equal "$(<work/made)" hi
	docker rm -f agent

	need_real_docker
	assert_equal "$(real_docker build -q "${options[@]}" 2>/dev/null)" "$id"
	assert_equal "$(grep -c 'GET /pool/book' requests)" 1
}

# bats test_tags=extra
@test "docker-py builds, serves a WebSocket from the image, and hears of failures" {
	/usr/bin/python3 -B "$DATA/builds.py" kernels sandboxes failures
}

@test "SWE-ReX's stages come from stdin, and only the id goes to stdout" {
	lines_to stages 'ARG BASE_IMAGE' 'FROM --platform=$BUILDPLATFORM $BASE_IMAGE AS Builder' \
		'RUN mkdir /out && echo built >/out/a && ln /out/a /out/b && chmod 0 /out/a' \
		'FROM missing AS unused' 'FROM $BASE_IMAGE' 'COPY --from=builder /out /opt/' \
		'COPY --from=0 /out/? /srv/' 'ENTRYPOINT ["cat", "/opt/b", "/srv/a"]'
	id=$(docker build -q --build-arg BASE_IMAGE=bash - <stages)
	[[ $id =~ ^sha256:[0-9a-f]{64}$ ]]
	assert_equal "$(docker run --rm --network none "$id")" $'built\nbuilt'
	need_real_docker
	assert_equal "$(real_docker build -q --build-arg BASE_IMAGE=bash - <stages 2>/dev/null)" "$id"
	echo why >reason
	run -4 real_docker build -f - . <<<$'FROM bash\nCOPY reason /\nRUN cat /reason; exit 4'
	assert_contains "$output" $'why\nDockerfile: line 3: '
	docker rmi "$id"
}

@test "more steps than a sandbox has layers keep their deletions and replacements" {
	steps=('FROM bash' 'RUN rm -r /usr/share/zoneinfo /usr/bin/bc' 'RUN mkdir /usr/share/zoneinfo')
	for i in {1..16}; do
		steps+=("RUN echo $i >>/count; touch /usr/share/zoneinfo/$i; rm -f /usr/share/zoneinfo/$((i - 1))")
	done
	run -0 shown "${steps[@]}" 'RUN xargs </count; ls /usr/share/zoneinfo; test ! -e /usr/bin/bc'
	assert_output "$(echo {1..16})"$'\n16'
	run -0 shown "${steps[@]}" 'RUN wc -l </count; ls /usr/share/zoneinfo'
	assert_output $'16\n16'
}

# bats test_tags=user-only
@test "variables, quotes, shells and here-documents follow Docker's reference" {
	run -0 shown 'ARG G=global' 'FROM bash' 'ARG G' 'ARG A=arg B=${A}2' 'ENV A=env C=$A' \
		"ENV D='\$A' E=\"a b\" F=\${NONE:-\$B} H=\\\$A" 'ENV OLD the old form' 'WORKDIR /a' 'WORKDIR b' \
		'RUN echo "$G $A $B $C $D $E $F $H $OLD $PWD"' 'RUN ["echo", "$A"]' \
		'COPY <<one <<-"two" ./' '"$A" \$A' one $'\t$A' $'\ttwo' \
		'RUN <<END' '# no comment of the Dockerfile' 'cat one two' END \
		'RUN <<END' '#!/usr/bin/env bash' 'echo "${BASH_VERSION:+bash}"' END \
		'RUN cat << END | tr a-z A-Z' '$A' END \
		'SHELL ["bash", "-c"]' 'USER nobody' 'RUN echo {1..2} $UID $HOME; ls -A / | grep here || :'
	assert_output 'global env arg2 arg $A a b arg2 $A the old form /a/b
$A
"env" $A
$A
bash
ENV
1 2 65534 /nonexistent'
}

@test "an image keeps its SHELL" {
	printf '%s\n' 'FROM bash' 'SHELL ["env", "WRAPPED=yes", "sh", "-c"]' | docker build -q -t wrapped -
	run -0 docker image inspect -f '{{json .Config.Shell}}' wrapped
	assert_output '["env","WRAPPED=yes","sh","-c"]'
	run -0 shown 'FROM wrapped' 'RUN echo $WRAPPED'
	assert_output yes
}

@test "COPY and ADD take patterns, modes and archives, and respect .dockerignore" {
	mkdir -p src/{deep,skip} inner
	touch src/{a.txt,b.txt,c.o,deep/d.o,deep/e,skip/f,skip/keep} inner/packed
	ln -s a.txt src/link
	tar -czf archive inner
	lines_to .dockerignore '# objects' '**/*.[!o]' ' /src/skip/ ' '!src/skip/keep'
	run -0 shown 'FROM bash' 'WORKDIR /w' 'RUN chmod 555 .' 'COPY src all' 'COPY src/[!ab].txt none* two/' \
		'COPY --chmod=751 --chown=nobody:0 src/link file' 'ADD archive src/a.txt added/' \
		'COPY ["archive", "with space"]' 'COPY src/b.txt added' \
		'RUN find . ! -type d -printf "%P:%y " | tr " " "\n" | sort | xargs; stat -c %a file'
	assert_output 'added/a.txt:f added/b.txt:f added/inner/packed:f all/a.txt:f all/b.txt:f all/deep/e:f all/link:l all/skip/keep:f file:f space:f two/a.txt:f two/b.txt:f with
751'
}

# bats test_tags=user-only
@test "a whole root can be added or copied, and links at the destination are followed" {
	mkdir -p root/{dev/pts,proc,bin,etc}
	touch root/{dev/console,proc/left,bin/tool} file
	tar -cf root.tar -C root . -C / --transform s/dev/opt/ dev/null
	run -0 shown 'FROM bash' 'ADD root.tar /' 'COPY root /' 'WORKDIR /proc' 'WORKDIR /w' \
		'RUN ln -s real/file link; ln -s /w/new/../dir nowhere; ln -s work here' \
		'COPY file link' 'COPY file nowhere/' 'WORKDIR here' \
		'RUN readlink /bin; ls /usr/bin/tool; cd /w; find * -printf "%p:%y\n" | sort | xargs'
	assert_output 'usr/bin
/usr/bin/tool
dir/file:f dir:d here:l link:l nowhere:l real/file:f real:d work:d'
	assert_contains "$(shown 'FROM bash' 'RUN touch /opt/etc' 'COPY root /opt')" 'Not a directory'
}

# bats test_tags=user-only
@test "a file that changes during its COPY, as a log does, does not fail the build" {
	mkfifo never
	background bash -c 'while echo >>growing; do read -rt 0.001 <>never; done'
	wait_until test -s growing
	run -0 shown 'FROM bash' 'COPY growing /' 'RUN ls /growing'
	assert_output /growing
}

# bats test_tags=user-only
@test "a VOLUME may be relative" {
	docker build -q -t relative - <<<$'FROM scratch\nVOLUME data\nCMD none'
	run -0 field "$(docker create relative)" '(index .Mounts 0).Destination'
	assert_output /data
}

# bats test_tags=user-only
@test "--chmod takes symbolic modes, and the platform's arguments are all set" {
	mkdir -p tree/dir
	install -m 640 /dev/null tree/plain
	install -m 700 /dev/null tree/tool
	run -0 shown 'FROM bash AS named' 'ARG TARGETVARIANT TARGETSTAGE' 'COPY --chmod=u=rwX,go=rX tree /a' \
		'COPY --chmod=+x,g-r+w,o=u tree/plain /b' \
		'RUN set -u; : $TARGETVARIANT; echo $TARGETSTAGE $(stat -c %a /a/* /b)'
	assert_output 'named 755 644 755 737'
}

@test "nothing outside the context, and nothing ignored, is copied by a link or by .." {
	echo secret >outside
	mkdir context && cd context
	echo inside >file
	echo secret >hidden
	lines_to .dockerignore hidden
	ln -s ../outside up
	ln -s "${PWD%/*}" absolute
	ln -s hidden alias
	ln -s /file rooted
	for source in ../outside up absolute/outside "${PWD%/*}/outside" hidden alias; do
		assert_contains "$(shown 'FROM bash' "COPY $source /got")" "line 2: COPY failed: $source: not found"
	done
	run -0 shown 'FROM bash' 'COPY rooted ../file u* a*/* /got/' 'RUN cat /got/*'
	assert_output $'inside\ninside'
	run -0 shown 'FROM bash' "RUN ln -s $PWD /trap" 'COPY file /trap/written'
	[[ ! -e written ]]
}

# bats test_tags=user-only
@test "steps are cached by content, until --no-cache or a prune" {
	echo 1 >input
	steps=('FROM bash' 'RUN echo first; date +%N >/stamp' 'COPY input /' 'RUN cat /input')
	assert_equal "$(shown "${steps[@]}")" $'first\n1'
	touch -d yesterday input
	assert_equal "$(shown "${steps[@]}")" ''
	echo 2 >input
	assert_equal "$(shown "${steps[@]}")" 2
	chmod +x input
	assert_equal "$(shown "${steps[@]}")" 2
	lines_to Dockerfile "${steps[@]:0:2}" 'RUN false'
	run -1 docker build --no-cache --network none .
	assert_equal "$(shown "${steps[@]}")" 2
	docker builder prune -f
	assert_equal "$(shown "${steps[@]}")" $'first\n2'
	tuckbox image prune
	assert_equal "$(ls "$TUCKBOX_HOME/images/steps")" ''

	truncate -s 3G "$TUCKBOX_HOME"/images/steps/{old,new}
	touch -a -d yesterday "$TUCKBOX_HOME/images/steps/old"
	shown 'FROM bash'
	assert_equal "$(ls "$TUCKBOX_HOME/images/steps")" new
}

# bats test_tags=user-only
@test "an image from scratch has its configuration, and a failed or interrupted build leaves its tag" {
	mkdir Tiny
	cp "$BUILD/tuckbox" Tiny/program
	printf '\xef\xbb\xbf' >Tiny/Dockerfile
	printf '%s\r\n' 'from scratch as first' "  copy \\  " '' ' program /bin/' 'label a="b c"' 'expose 80 53/udp' \
		'volume /data' 'stopsignal SIGINT' 'cmd ["x"]' 'FROM first' 'LABEL later=1' >>Tiny/Dockerfile
	run -0 --separate-stderr tuckbox image build Tiny --target first --json
	assert_json '.[0].name == "tiny"'
	id=$(field tiny .Id)
	run -0 field tiny 'json .Config'
	assert_json '.Labels == {a: "b c"} and .Cmd == ["x"] and .StopSignal == "SIGINT"
		and (.ExposedPorts + .Volumes | keys) == ["/data", "53/udp", "80/tcp"]'
	assert_equal "$(tar -cz -C Tiny . | docker build -q --target first -)" "$id"
	assert_equal "$(docker build -q --target first -f - Tiny <Tiny/Dockerfile)" "$id"
	assert_equal "$(tar -c -C Tiny . | tuckbox image build -q --target first -t one -t two - 2>&1)" "$id"
	assert_equal "$(tuckbox image build -q --target first -f - Tiny <Tiny/Dockerfile) $(field two .Id)" "$id $id"
	run -1 docker build -t "tiny@$id" Tiny
	assert_contains "$output" 'cannot contain a digest'

	run -1 docker build -q -t tiny - <<<$'FROM bash\nRUN echo reason; false'
	assert_contains "$output" reason
	lines_to Dockerfile 'FROM bash' 'RUN echo begun; sleep 600'
	background docker build -t tiny . >log
	wait_until grep -qx begun log
	kill $!
	wait_until is_gone $!
	assert_equal "$(field tiny .Id) $(ls "$TUCKBOX_HOME/images/tmp")" "$id "
}

# bats test_tags=user-only
@test "what cannot be built is refused by name and line" {
	while IFS='|' read -r line message; do
		run -1 docker build - <<<$'FROM bash\n\n'"$line"
		assert_contains "$output" "line 3: $message"
	done <<-'END'
		HEALTHCHECK NONE|HEALTHCHECK is not supported
		onbuild RUN true|ONBUILD is not supported
		RUN --mount=type=cache,target=/a true|RUN --mount is not supported
		ADD https://example.invalid/a /|ADD from a URL is not supported
		COPY --chmod=u+q a b|--chmod takes a mode
		FROM --platform=linux/s390x bash|the platform linux/s390x
		RUN <<END|the here-document has no end
		ENV A="${B:?is needed}"|ENV: B: is needed
		RUM true|unknown instruction: RUM
	END
}
