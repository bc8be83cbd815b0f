/* proc_text_test.c - the jail's parsers of kernel files, on what a hostile program makes of them.
 */
#include "unit.h"

#include <sys/sysmacros.h>

#include "base/buffer.h"
#include "jail/limits/cgroup.h"
#include "jail/watchdog/proc_text.h"

#define STAT_TAIL " S 7 9 9 0 -1 4194368 100 20 3 4 11 12 13 14 20 0 5 0 777 9000 50 \n"
#define STATUS_TAIL                                                                                \
	"VmSize:\t 9000 kB\nRssAnon:\t 100 kB\nRssFile:\t 20 kB\nRssShmem:\t 4 kB\n"               \
	"VmPTE:\t 8 kB\nVmSwap:\t 50 kB\nThreads:\t1\nSeccomp_filters:\t1\n"

static void stat_is_read_after_the_last_bracket(void **state)
{
	struct proc_stat stat;

	assert_int_equal(proc_parse_stat("9 (a) Z 1 (b\n)" STAT_TAIL, &stat), 0);
	assert_int_equal(stat.state, 'S');
	assert_int_equal(stat.parent, 7);
	assert_true(stat.forked);
	assert_int_equal(stat.faults, 127);
	assert_int_equal(stat.children_system, 14);
	assert_int_equal(stat.threads, 5);
	assert_int_equal(stat.start, 777);
}

static void no_start_of_stat_or_status_reads_as_less(void **state)
{
	const char stat_text[] = "9 (a)" STAT_TAIL, status_text[] = "FDSize:\t64\n" STATUS_TAIL;
	char part[512];

	for (size_t size = 0; size < sizeof(stat_text); size++) {
		struct proc_stat stat;
		*stpncpy(part, stat_text, size) = '\0';
		assert_true(proc_parse_stat(part, &stat) < 0 || stat.start == 777);
	}
	for (size_t size = 0; size < sizeof(status_text) - 1; size++) {
		struct proc_status status;
		*stpncpy(part, status_text, size) = '\0';
		assert_int_equal(proc_parse_status(part, &status), -1);
	}
}

static void status_is_read_past_many_groups(void **state)
{
	AUTO_BUFFER struct buffer text = { 0 };
	struct proc_status status;

	buffer_add_text(&text, "Name:\tRssAnon: 0 kB\nFDSize:\t256\nGroups:\t");
	for (int i = 0; i < 5000; i++)
		buffer_format(&text, "%d ", 100000 + i);
	buffer_add_text(&text, "\n" STATUS_TAIL);
	assert_int_equal(proc_parse_status(text.data, &status), 0);
	assert_int_equal(status.anon_bytes, 150 << 10);
	assert_int_equal(status.file_bytes, 24 << 10);
	assert_int_equal(status.page_table_bytes, 8 << 10);
	assert_int_equal(status.descriptor_slots, 256);

	assert_int_equal(proc_parse_status("FDSize:\t0\nSeccomp_filters:\t1\n", &status), 0);
	assert_int_equal(status.anon_bytes, 0);
}

static enum mapping_kind kind_of(const char *line)
{
	struct mapping mapping;

	assert_int_equal(proc_parse_mapping(line, makedev(0, 1), &mapping), 0);
	return mapping.kind;
}

static void a_region_is_known_by_its_device_under_any_name(void **state)
{
	struct mapping mapping;

	assert_int_equal(kind_of("1000-3000 rw-s 0 00:01 5     /dev/zero (deleted)\n"),
	                 MAPPING_REGION);
	assert_int_equal(kind_of("1000-3000 ---s 0 00:01 5     [anon_shmem:/SYSV00000000]\n"),
	                 MAPPING_REGION);
	assert_int_equal(kind_of("1000-3000 rw-s 0 00:01 5     [anon_shmem:/memfd:x]\n"),
	                 MAPPING_REGION);
	assert_int_equal(kind_of("1000-3000 rw-s 0 00:01 5     /SYSV00000000 (deleted)\n"),
	                 MAPPING_OTHER);
	assert_int_equal(kind_of("1000-3000 r--p 0 00:01 5     /memfd:/dev/zero (deleted)\n"),
	                 MAPPING_MEMFD);
	assert_int_equal(kind_of("1000-3000 rw-s 0 00:2a 5     /dev/zero (deleted)\n"),
	                 MAPPING_OTHER);
	assert_int_equal(kind_of("1000-3000 rw-p 0 00:00 0 \n"), MAPPING_OTHER);
	assert_int_equal(kind_of("1000-3000 r-xp 0 00:00 0     [vdso]\n"), MAPPING_VDSO);

	assert_int_equal(proc_parse_mapping("7f0000001000-7f0000004000 rw-s 0000a000 00:01 77 x\n",
	                                    makedev(0, 1), &mapping),
	                 0);
	assert_int_equal(mapping.length, 0x3000);
	assert_int_equal(mapping.offset, 0xa000);
	assert_int_equal(mapping.inode, 77);
	assert_int_equal(proc_parse_mapping("1000-3000 rw-s 0 00:01 5 /dev/ze", 1, &mapping), -1);
	assert_int_equal(proc_parse_mapping("Pss:   4 kB\n", 1, &mapping), -1);
}

static void fdinfo_lists_what_a_descriptor_holds(void **state)
{
	static const char *const lines[] = {
		"pos:\t0\n",
		"mnt_id:\t15\n",
		"ino:\t99\n",
		"scm_fds: 7\n",
		"tfd:        5 events:       19 data: 0  pos:0 ino:61 sdev:7\n",
		"tfd:        6 events: 1\n",
		"inotify wd:1 ino:2 sdev:3\n",
		"lock:\t1: POSIX  ADVISORY  WRITE 9 00:1f:3 0 0\n"
	};
	struct fdinfo info = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		proc_add_fdinfo(lines[i], &info);
	assert_true(info.complete);
	assert_int_equal(info.mount_id, 15);
	assert_int_equal(info.inode, 99);
	assert_int_equal(info.in_flight, 7);
	assert_int_equal(info.epoll_items, 2);
	assert_int_equal(info.inotify_watches + info.locks, 2);
}

static void sockets_that_no_descriptor_has_are_found(void **state)
{
	uint64_t count;

	assert_int_equal(
		proc_parse_unix_count("protocol  size sockets\nUNIX-STREAM 1024     12      -1\n"
	                              "UNIX      1024      3      -1\nTCP  2000  9  0\n",
	                              &count),
		0);
	assert_int_equal(count, 15);
	assert_int_equal(proc_parse_unix_count("", &count), -1);
	assert_int_equal(proc_parse_unix_count("protocol\nUNIX      1024      3", &count), -1);
	assert_true(proc_is_pending_connection(
		"00000000: 00000003 00000000 00000000 0001 02     0 @a\n"));
	assert_false(
		proc_is_pending_connection("00000000: 00000003 00000000 00000000 0001 03  4242\n"));
	assert_true(proc_parse_tcp_orphan("   1: 0100007F:9C40 0100007F:0050 04 00000100:00000020 "
	                                  "04:00000012 00000000  1000        0 0 3 0\n",
	                                  &count));
	assert_int_equal(count, 0x120);
	assert_false(proc_parse_tcp_orphan("   1: 0100007F:9C40 0100007F:0050 01 00000100:00000020 "
	                                   "04:00000012 00000000  1000        0 4242 3 0\n",
	                                   &count));
}

static void a_cgroups_memory_leaves_out_files_and_needs_every_field(void **state)
{
	struct error err;
	uint64_t bytes;

	assert_ok(cgroup_parse_memory(
		"anon 100\nfile 9000\nkernel 50\npagetables 8\nsock 7\nshmem 500\n"
		"slab_reclaimable 20\nslab 30\n",
		400, &bytes, &err));
	assert_int_equal(bytes, 100 + 7 + 30 + 100);
	assert_fails(cgroup_parse_memory("anon 100\nfile 9000\n", 0, &bytes, &err), "lacks sock");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(stat_is_read_after_the_last_bracket),
		cmocka_unit_test(no_start_of_stat_or_status_reads_as_less),
		cmocka_unit_test(status_is_read_past_many_groups),
		cmocka_unit_test(a_region_is_known_by_its_device_under_any_name),
		cmocka_unit_test(fdinfo_lists_what_a_descriptor_holds),
		cmocka_unit_test(sockets_that_no_descriptor_has_are_found),
		cmocka_unit_test(a_cgroups_memory_leaves_out_files_and_needs_every_field),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
