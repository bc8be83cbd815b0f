/* squash_test.c - reading and unpacking images, sound and hostile. */
#include <endian.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/spawn.h"
#include "squash/listing.h"
#include "squash/unpack.h"
#include "unit.h"

static struct volume volume;

static void shell(const char *script)
{
	struct error err;

	assert_ok(spawn_run(&(struct spawn){ .argv = (const char *[]){ "sh", "-ec", script, NULL },
	                                     .fds = (const int[]){ -1, 1, 2 },
	                                     .fd_count = 3 },
	                    &err));
}

/* Runs `script` in the new directory "in", and packs that with its metadata uncompressed. */
static struct buffer pack(const char *script)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct buffer image = { 0 };
	struct error err;

	shell(arena_format(
		&arena,
		"rm -rf in; mkdir in; (cd in; %s); mksquashfs in image -b 4K -noI -nopad "
		"-noappend -no-xattrs -quiet -no-progress",
		script));
	assert_ok(file_read(AT_FDCWD, "image", 64 << 20, &image, &err));
	return image;
}

static void patch(struct buffer *image, const char *old, const char *new)
{
	char *place = memmem(image->data, image->size, old, strlen(old));

	assert_non_null(place);
	memcpy(place, new, strlen(old));
}

/* Into the new directory "out". */
static int unpack(const struct buffer *image, struct error *err)
{
	AUTO_CLOSE int fd = memfd_create("image", MFD_CLOEXEC);

	shell("rm -rf out; mkdir out");
	AUTO_CLOSE int dir_fd = open("out", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	assert_int_equal(file_write_fd(fd, image->data, image->size), 0);
	if (volume_validate(fd, err) < 0 || volume_open(fd, &volume, err) < 0)
		return -1;

	int status = unpack_check(&volume, err) < 0 ? -1 : unpack_into(&volume, dir_fd, err);
	volume_close(&volume);
	return status;
}

static void content_modes_times_and_links_are_kept(void **state)
{
	AUTO_BUFFER struct buffer image = pack(
		"mkdir -p a/b; seq 30000 >a/long; truncate -s 9M hole; echo end >>hole; : >empty;"
		"ln a/long z; ln -s /nowhere a/b/link; chmod 1750 a/b;"
		"chmod 400 z; touch -h -d @1000 a/b/link z a/b .");
	struct error err;

	assert_ok(unpack(&image, &err));
	shell("diff -r --no-dereference in out; [ out/z -ef out/a/long ];"
	      "list() { (cd $1; find . -printf '%p %y %m %n %Ts\\n' | sort); };"
	      "list in >wanted; list out | diff wanted -");
}

static void special_files_and_setuid_bits_are_left_out(void **state)
{
	AUTO_BUFFER struct buffer image = pack("mkfifo fifo; : >program; chmod 6755 program");
	struct error err;

	assert_ok(unpack(&image, &err));
	shell("[ \"$(ls -A out) $(stat -c %a out/program)\" = 'program 755' ]");
}

static void a_whiteout_is_kept(void **state)
{
	AUTO_BUFFER struct buffer image = pack("mknod deleted c 0 0");
	struct error err;

	assert_ok(unpack(&image, &err));
	shell("[ \"$(stat -c %F%t%T out/deleted)\" = 'character special file00' ]");
}

static void a_cut_or_foreign_file_is_named(void **state)
{
	AUTO_BUFFER struct buffer image = pack("seq 1000 >file");
	struct squashfs_super_block *super = (void *)image.data;
	struct error err;

	image.size--;
	assert_fails(unpack(&image, &err), "cut short");
	image.size++;
	image.data[sizeof(*super) + 20] ^= 1;
	assert_fails(unpack(&image, &err), "corrupt (bad data block)");
	super->block_size = 0;
	assert_fails(unpack(&image, &err), "bad superblock");
	super->s_major = htole16(5);
	assert_fails(unpack(&image, &err), "squashfs 5.0");
	super->s_magic = 0;
	assert_fails(unpack(&image, &err), "not a squashfs");
}

static void names_cannot_lead_outside(void **state)
{
	static const char *const rows[][4] = {
		{ "echo x >QQQQQQ", "QQQQQQ", "../esc", "file name" },
		{ "mkdir QQ; echo x >QQ/esc", "QQ", "..", "file name" },
		{ "ln -s .. QQQA; mkdir QQQB; echo x >QQQB/esc", "QQQB", "QQQA", "order of names" },
	};
	struct error err;

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		AUTO_BUFFER struct buffer image = pack(rows[i][0]);
		assert_ok(unpack(&image, &err));
		patch(&image, rows[i][1], rows[i][2]);
		assert_fails(unpack(&image, &err), rows[i][3]);
		assert_int_equal(access("esc", F_OK), -1);
	}
}

static void loops_depth_and_size_are_bounded(void **state)
{
	AUTO_BUFFER struct buffer loop = pack("mkdir QQQQ");
	AUTO_BUFFER struct buffer deep = pack("mkdir -p $(seq -s / 300)");
	AUTO_BUFFER struct buffer large = pack("truncate -s 4276803 file"); /* 0x414243 */
	const struct squashfs_super_block *super = (void *)loop.data;
	const uint16_t root = htole16((uint16_t)le64toh(super->root_inode));
	struct error err;

	memcpy((char *)memmem(loop.data, loop.size, "QQQQ", 4) - sizeof(struct squashfs_dir_entry),
	       &root, sizeof(root));
	assert_fails(unpack(&loop, &err), "directory tree");
	assert_fails(unpack(&deep, &err), "256 deep");
	((char *)memmem(large.data, large.size, "CBA", 3))[5] = 1;
	assert_fails(unpack(&large, &err), "expands to more than 32G");
}

static void a_large_directory_is_searched_and_resumed(void **state)
{
	AUTO_BUFFER struct buffer image =
		pack("seq -f 'a-rather-long-name-%04g' 0 2 2998 | xargs touch");
	AUTO_CLOSE int fd = open("image", O_RDONLY | O_CLOEXEC);
	struct listing listing = { 0 };
	struct entry entry;
	struct node root;
	struct error err;

	assert_ok(volume_open(fd, &volume, &err));
	assert_ok(node_get_root(&volume, &root, &err));
	assert_true(root.directory.index_count > 2);
	for (int i = 0; i < 3000; i++) {
		char name[32];
		snprintf(name, sizeof(name), "a-rather-long-name-%04d", i);
		assert_int_equal(listing_find(&volume, &root, name, &entry, &err), i % 2 == 0);
		if (i % 2)
			continue;
		assert_ok(listing_open(&volume, &root, listing.offset, &listing, &err));
		assert_int_equal(listing_next(&listing, &entry, &err), 1);
		assert_string_equal(entry.name, name);
	}
	assert_int_equal(listing_next(&listing, &entry, &err), 0);
	volume_close(&volume);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		unit_test_in_scratch(content_modes_times_and_links_are_kept),
		unit_test_in_scratch(a_whiteout_is_kept),
		unit_test_in_scratch(special_files_and_setuid_bits_are_left_out),
		unit_test_in_scratch(a_cut_or_foreign_file_is_named),
		unit_test_in_scratch(names_cannot_lead_outside),
		unit_test_in_scratch(loops_depth_and_size_are_bounded),
		unit_test_in_scratch(a_large_directory_is_searched_and_resumed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
