# image build --slim.
# bats file_tags=user-only
# shellcheck disable=SC2016 # the scripts expand inside

load common

# build_slim RECIPE MAX_MIB; every program that is left must still find its libraries.
build_slim() {
	tuckbox image build --slim "$1" --name slim >/dev/null
	tuckbox image export slim slim.sqsh >/dev/null
	(($(stat -c %s slim.sqsh) <= $2 << 20)) || fail "it has $(stat -c %s slim.sqsh) bytes"
	run -0 tuckbox exec slim -- bash -c 'loader=(/usr/lib/*/ld-linux*)
		find /usr/bin /usr/lib -type f \( -perm -u+x -o -name "*.cpython*.so" \) -exec $loader --list {} \; 2>&1 |
			grep "cannot open shared object"; true'
	assert_output ""
}

@test "slim bash fits in 5 MB, with the common tools and time zones" {
	build_slim bash 5
	run -0 tuckbox run bash --image slim 'word=é; echo ${#word} $(echo 2^9 | bc | awk 1 | sed s/5/6/)
		TZ=Asia/Tokyo date -d @0 +%H | gzip | zcat; ! command -v perl dpkg'
	assert_output $'1 612\n09'
	run -125 tuckbox image build --slim --from-host bash
	assert_contains "$output" "leave out one"
}

# bats test_tags=slow
@test "slim Python fits in 16 MB, with ssl, sqlite3, asyncio and time zones" {
	build_slim python 16
	run -0 tuckbox run python --image slim '
import asyncio, datetime, sqlite3, ssl, zoneinfo
print(ssl.create_default_context().cert_store_stats()["x509_ca"] > 50,
      sqlite3.connect(":memory:").execute("select 6 * 7").fetchone()[0],
      asyncio.run(asyncio.sleep(0, "slept")),
      datetime.datetime.fromtimestamp(0, zoneinfo.ZoneInfo("Asia/Tokyo")).hour)'
	assert_output "True 42 slept 9"
}
