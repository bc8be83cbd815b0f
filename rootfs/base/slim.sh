# shellcheck shell=bash
# What --slim leaves out of every image. This runs last, and first lists what is to go.
shopt -s nullglob
export LC_ALL=C

# The files of the packages that match these patterns, below usr/ where they have a choice.
files_of() {
	local pattern lists=()
	for pattern; do
		# shellcheck disable=SC2206 # it is a pattern
		lists+=(var/lib/dpkg/info/${pattern%%[=/]*}{,:*}.lis[t])
	done
	sed -E 's,^\.?/,,; s,^(s?bin|lib)/,usr/&,' /dev/null "${lists[@]}" | sort -u
}

# What administers a system, and the rarer tools. Whatever a recipe other than the base names stays.
unwanted=(adduser apt base-passwd bsdutils bzip2 debconf debian-archive-keyring dpkg gpgv
	init-system-helpers libc-bin 'libpam-*' login ncurses-bin openssl passwd procps sysvinit-utils
	'util-linux*' xz-utils)
[[ -d usr/share/perl ]] || unwanted+=(perl-base)
rare=(usr/bin/{b2sum,base32,basenc,chcon,clear_console,csplit,diff3,dir,dircolors,factor,fmt,hostid}
	usr/bin/{ischroot,logname,mknod,numfmt,pathchk,pinky,pr,ptx,run-parts,runcon,sdiff,sha224sum}
	usr/bin/{sha384sum,shred,sum,tempfile,tsort,unexpand,users,vdir,who}
	usr/sbin/{*-shell*,chroot,installkernel,rmt*,tarcat,update-ca-certificates}
	usr/lib/*/{libmemusage.so,libpcprofile.so,libnss_{compat,hesiod}.*} usr/share/zoneinfo/tzdata.zi)

for package in procps bzip2 xz-utils; do
	PACKAGES=${PACKAGES/ $package/}
done
read -ra named <<<"$PACKAGES"
{
	files_of "${named[@]}" | grep -v '^usr/share/\(ca-certificates\|zoneinfo\)/'
	printf '%s\n' usr/bin/{flock,getent,getopt,rev,setsid,tput} usr/lib/ssl/{certs,cert.pem,openssl.cnf} \
		usr/share/doc/{ncurses-bin,util-linux}/copyright
} | sort -u >/tmp/wanted
{
	files_of "${unwanted[@]}" | grep -v '^etc/' | comm -23 - /tmp/wanted
	printf '%s\n' "${rare[@]}"
	# The locale is in its archive too, and the authorities are in their bundle.
	find usr/lib/*/{gcon[v],engines-*} usr/lib/locale/C.* usr/share/zoneinfo/{righ[t],posi[x]} \
		usr/share/{bash-completio[n],bu[g],ca-certificate[s]} var/{cache,log,lib/dpkg}
	find etc/ssl/certs -type l
} | sort -u >/tmp/gone
find etc opt usr var ! -type d | sort >/tmp/all

# A library stays if its name is in a file that stays, which also finds those that are opened by
# name while a program runs. lib/libz.so.1.2.13 and its links count as libz.so.
libraries='^usr/lib/[^/]*-linux-[^/]*/lib[^/]*\(\.so\.[0-9.]*\|[0-9]\.so\)$'
grep "$libraries" /tmp/all | grep -v '/libnss_\(dns\|files\)' | comm -23 - /tmp/wanted >/tmp/unused
comm -23 /tmp/all /tmp/gone | comm -23 - /tmp/unused | grep -v '^var/\|/ossl-modules/\|^etc/ld.so\|^usr/share/doc/' >/tmp/users
while [[ -s /tmp/users ]]; do
	while IFS= read -r file; do
		[[ -L $file ]] || printf '%s\0' "$file"
	done </tmp/users | xargs -0 grep -aohE 'lib[[:alnum:]_.+-]+\.so' /dev/null | sort -u | sed 's,^,/,' >/tmp/names
	grep -Ff /tmp/names /tmp/unused >/tmp/users || true
	comm -23 /tmp/unused /tmp/users >/tmp/rest
	mv /tmp/rest /tmp/unused
done

sort -u /tmp/gone /tmp/unused | comm -12 - /tmp/all | xargs -d '\n' rm -f --
# Links such as pager, whose program has gone. An absolute one starts from the image's top.
find etc/alternative[s] usr/bin usr/sbin -type l | while IFS= read -r link; do
	target=$link
	for _ in 1 2 3; do
		[[ -L $target ]] || break
		next=$(readlink "$target")
		[[ $next == /* ]] && target=${next#/} || target=${target%/*}/$next
	done
	[[ -e $target ]] || rm "$link"
done
find usr/lib usr/share -mindepth 1 -type d -empty -delete
