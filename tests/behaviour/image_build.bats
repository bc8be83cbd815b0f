# Recipes, and what the images that they made hold.
# shellcheck disable=SC2016

load common
load image

# bats test_tags=user-only,slow
@test "the user's own recipe builds, with a setup script that sees nothing of the host" {
	mkdir mine && echo carried >mine/note
	printf '%s\n' '[recipe]' 'from = bash' 'packages = hello' 'setup = setup.sh' \
		'[environment]' 'FLAVOUR = plain' >mine/recipe.ini
	cat >mine/setup.sh <<-END
		cp "\$RECIPE/note" opt/note
		echo "\$FLAVOUR \${SECRET-unset} \$(hostname) \$(grep -c : /proc/net/dev)" >>opt/note
		test ! -e '$PWD'
		if touch "\$RECIPE/written"; then exit 1; fi
		if echo lost >/dev/null; then echo redirected >>opt/note; fi
		grep '^Seccomp:' /proc/self/status >>opt/note
		ulimit -n >>opt/note
		chmod u+s opt/note
		test ! -u opt/note
		test -z "\$(dpkg --audit)"
		update-alternatives --query awk | grep -x 'Value: /usr/bin/mawk'
		test "\$(su -s /bin/sh nobody -c 'id -u')" = 65534
	END
	sed -i 's/$/\r/' mine/setup.sh
	SECRET=x run -0 --separate-stderr tuckbox image build ./mine --json
	assert_json '.[0] | .name == "mine" and .language == "bash" and (.version | startswith("5."))'
	# shellcheck disable=SC2154
	assert_contains "$stderr" "fetching the packages"
	run -0 tuckbox run bash --image mine 'hello; cat /opt/note; echo $FLAVOUR'
	assert_output $'Hello, world!\ncarried\nplain unset tuckbox 1\nredirected\nSeccomp:\t2\n1024\nplain'

	sed -i s/hello/no-such-package/ mine/recipe.ini
	run -125 tuckbox image build ./mine
	assert_contains "$output" "Unable to locate package no-such-package"
	tuckbox image verify mine
}

@test "a recipe in /etc/tuckbox is found, as a language there is" {
	mkdir -p etc/tuckbox/rootfs/site
	printf '%s\n' '[recipe]' 'pakages = hello' >etc/tuckbox/rootfs/site/recipe.ini
	with_etc() {
		unshare --map-root-user --mount sh -c 'mount --bind etc /etc && exec "$@"' sh "$@"
	}
	run -125 with_etc tuckbox exec site -- true
	assert_contains "$output" "build it with: tuckbox image build site"
	run -125 with_etc tuckbox image build site
	assert_contains "$output" "/etc/tuckbox/rootfs/site/recipe.ini:2: unknown key 'pakages'"
}

# bats test_tags=user-only
@test "a mistake in a recipe shows before anything is fetched" {
	refused "did you mean 'python'" build bash pyton
	refused "unknown architecture 'vax'" build --arch vax bash
	printf '[recipe]\npackages = jq --force\n' >bad.ini
	refused "bad.ini:2" build bad.ini
	printf '[recipe]\nsetup = absent.sh\n' >bad.ini
	refused "absent.sh: No such file" build bad.ini
	mkdir -p "$TUCKBOX_HOME"/rootfs/{a,b}
	printf '[recipe]\nfrom = b\n' >"$TUCKBOX_HOME/rootfs/a/recipe.ini"
	printf '[recipe]\nfrom = a\n' >"$TUCKBOX_HOME/rootfs/b/recipe.ini"
	refused "in a circle" build a
}

# bats test_tags=extra
@test "--from-host takes what is named, and leaves private files and the home's path behind" {
	mkdir -p mine kit/{bin,lib/site-packages}
	cp /usr/bin/jq kit/bin/tool
	echo public >kit/lib/data
	echo private | tee kit/lib/site-packages/mine kit/lib/npmrc kit/unnamed >secret
	ln -s "$PWD/secret" kit/lib/link
	printf '[recipe]\nfrom = bash\nhost = host.sh\n' >mine/recipe.ini
	printf 'relocate %q /usr/local; take_as tool "$prefix/bin/tool"; take "$prefix/lib" /etc/shadow\n' \
		"$PWD/kit" >mine/host.sh
	tuckbox image build --from-host ./mine
	run -0 tuckbox run bash --image mine 'tool -n 6*7 | awk 1; cat /usr/local/lib/data
		TZ=Asia/Tokyo date -d @0 +%H; grep -rlx private /usr/local /etc; ls /etc/shadow 2>/dev/null; true'
	assert_output $'42\npublic\n09'
	refute_contains "$(files_of mine)" "${PWD#/}"
}

# bats test_tags=user-only
@test "the shipped images hold what programs expect, and nothing of the host" {
	fresh_home
	for image in bash python node ruby go; do
		run -0 tuckbox exec $image -- bash -ec '
			type awk sed grep find tar gzip xz ps which >/dev/null
			TZ=US/Eastern date -d @0 +%H; getent services https; locale charmap
			test -k /var/tmp -a -s /etc/mime.types -a -s /etc/ssl/certs/ca-certificates.crt; ldconfig -p | grep -q libz'
		assert_equal "${lines[0]} ${lines[1]##* } ${lines[2]}" "19 443/tcp UTF-8"
		run -0 unsquashfs -l "$(blob_of $image)" etc/resolv.conf etc/hostname 'etc/apt/sources*' 'etc/apt/auth*' var/lib/apt
		assert_equal "$(grep -E 'resolv|hostname|sources|auth|lib/apt' <<<"$output")" ''
	done
	tuckbox exec python -- pip --version
	tuckbox exec node -- npm --version
	run -1 tuckbox run node 'require("lodash")'
	tuckbox exec ruby -- gem --version
}
