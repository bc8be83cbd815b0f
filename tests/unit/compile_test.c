/* compile_test.c - a compiled filter decides each call as its rules say. */
#include <linux/audit.h>
#include <linux/netlink.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <sched.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/buffer.h"
#include "seccomp/compile.h"
#include "settings/profile.h"
#include "unit.h"

#define ALLOW SECCOMP_RET_ALLOW
#define KILL SECCOMP_RET_KILL_PROCESS
#define ERRNO(number) (SECCOMP_RET_ERRNO | (number))
#define DECIDE(number, ...)                                                                        \
	decide((struct seccomp_data){ number, seccomp_arch_native(), 0, { __VA_ARGS__ } })
#define assert_decides(action, ...) assert_int_equal(DECIDE(__VA_ARGS__), action)

static struct arena arena;
static struct rules rules;
static struct filter filter;
static struct error err;

static bool jump_holds(const struct sock_filter *step, uint32_t value)
{
	switch (BPF_OP(step->code)) {
	case BPF_JEQ:
		return value == step->k;
	case BPF_JGT:
		return value > step->k;
	default:
		assert_int_equal(step->code, BPF_JMP | BPF_JGE | BPF_K);
		return value >= step->k;
	}
}

static uint32_t decide(struct seccomp_data data)
{
	uint32_t value = 0;

	for (uint32_t at = 0;; at++) {
		assert_true(at < filter.length);
		const struct sock_filter *step = &filter.program[at];
		if (step->code == (BPF_RET | BPF_K))
			return step->k;
		if (step->code == (BPF_LD | BPF_W | BPF_ABS))
			memcpy(&value, (char *)&data + step->k, sizeof(value));
		else if (step->code == (BPF_ALU | BPF_AND | BPF_K))
			value &= step->k;
		else if (step->code == (BPF_JMP | BPF_JA))
			at += step->k;
		else
			at += jump_holds(step, value) ? step->jt : step->jf;
	}
}

static void start_from(const char *name)
{
	struct profile profile;

	assert_ok(profile_load(&arena, &(struct paths){ .config = "." }, name, &profile, &err));
	rules = profile.rules;
}

static void add(enum rule_action action, uint32_t errnum, const char *calls)
{
	*LIST_ADD(&arena, &rules) = (struct rule){ action, errnum, calls, "my.ini:7" };
}

static void build(void)
{
	assert_ok(compile_filter(&rules, &filter, &err));
}

static int setup(void **state)
{
	start_from("policy/default.ini");
	return 0;
}

static int teardown(void **state)
{
	arena_free(&arena);
	return 0;
}

static void default_keeps_the_dangerous_calls_out(void **state)
{
	static const int refused[] = {
		SYS_mount,       SYS_fsopen,          SYS_pivot_root,    SYS_bpf,
		SYS_keyctl,      SYS_add_key,         SYS_setns,         SYS_ptrace,
		SYS_userfaultfd, SYS_perf_event_open, SYS_io_uring_enter
	};

	build();
	for (size_t i = 0; i < ARRAY_SIZE(refused); i++)
		assert_decides(ERRNO(EPERM), refused[i], 0);
	assert_decides(ERRNO(ENOSYS), SYS_clone3, 0);
	assert_decides(ERRNO(ENOSYS), SYS_io_uring_setup, 0);
	assert_decides(ERRNO(EPERM), SYS_clone, CLONE_NEWUSER | SIGCHLD);
	assert_decides(ERRNO(EPERM), SYS_unshare, CLONE_NEWUSER | CLONE_FS);
	assert_decides(ALLOW, SYS_clone, SIGCHLD);
	assert_decides(ALLOW, SYS_unshare, CLONE_FS);
	assert_decides(ALLOW, SYS_read, 0);
}

static void default_allows_only_common_sockets(void **state)
{
	build();
	assert_decides(ALLOW, SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC);
	assert_decides(ALLOW, SYS_socket, AF_INET6, SOCK_STREAM | SOCK_NONBLOCK, IPPROTO_TCP);
	assert_decides(ALLOW, SYS_socket, AF_NETLINK, SOCK_RAW, NETLINK_ROUTE);
	assert_decides(ERRNO(EAFNOSUPPORT), SYS_socket, AF_VSOCK, SOCK_STREAM);
	assert_decides(ERRNO(EAFNOSUPPORT), SYS_socketpair, AF_TIPC, SOCK_STREAM);
	assert_decides(ERRNO(EPROTONOSUPPORT), SYS_socket, AF_NETLINK, SOCK_RAW, NETLINK_XFRM);
	assert_decides(ERRNO(EPROTONOSUPPORT), SYS_socket, AF_INET, SOCK_STREAM, IPPROTO_SCTP);
	assert_decides(ERRNO(EPROTONOSUPPORT), SYS_socket, AF_INET, SOCK_SEQPACKET);
}

static void upper_half_of_an_int_hides_nothing(void **state)
{
	add(RULE_KILL, 0, "lseek(arg1.high > 0)");
	build();
	assert_decides(ALLOW, SYS_ioctl, 0, TCGETS);
	assert_decides(ERRNO(EPERM), SYS_ioctl, 0, TIOCSTI | 1ULL << 32);
	assert_decides(KILL, SYS_lseek, 0, 1ULL << 32);
	assert_decides(ALLOW, SYS_lseek, 0, UINT32_MAX);
}

static void another_numbering_kills(void **state)
{
	build();
	assert_int_equal(decide((struct seccomp_data){ .arch = AUDIT_ARCH_I386, .nr = 20 }), KILL);
#ifdef __x86_64__
	assert_decides(KILL, SYS_getpid | __X32_SYSCALL_BIT, 0);
#endif
}

static bool is_known(int number)
{
	for (uint32_t i = 0; i < filter.call_count; i++)
		if (filter.calls[i].number == number)
			return true;
	return false;
}

static void unknown_numbers_get_enosys_even_if_all_is_allowed(void **state)
{
	add(RULE_ALLOW, 0, "*");
	build();
	for (int number = -1; number < 2048; number++)
		assert_decides(is_known(number) ? ALLOW : ERRNO(ENOSYS), number, 0);
}

static void the_line_that_a_denial_offers_allows_the_call(void **state)
{
	build();
	for (uint32_t i = 0; i < filter.call_count; i++)
		add(RULE_ALLOW, 0, arena_text(&arena, filter.calls[i].name));
	build();
	for (uint32_t i = 0; i < filter.call_count; i++)
		assert_decides(ALLOW, filter.calls[i].number, UINT64_MAX, TIOCSTI);
}

static void every_call_gets_its_own_action_in_a_search_of_any_size(void **state)
{
	static uint32_t wanted[FILTER_MAX_CALLS];
	uint64_t seed = 1;

	build();
	for (uint64_t density = 1; density < 500; density += 1 + density / 4) {
		rules = (struct rules){ 0 };
		add(RULE_ALLOW, 0, "*");
		for (uint32_t i = 0; i < filter.call_count; i++) {
			const char *name = arena_text(&arena, filter.calls[i].name);
			bool refuse = random_below(&seed, 400) < density &&
			              !strstr(FILTER_NEEDED_CALLS, name);
			wanted[i] = refuse ? ERRNO(i) : ALLOW;
			if (refuse)
				add(RULE_ERRNO, i, name);
		}
		build();
		for (uint32_t i = 0; i < filter.call_count; i++)
			assert_decides(wanted[i], filter.calls[i].number, 0);
	}
}

/* Adds a random rule on the first two arguments of kill, and applies it to `wanted` too. */
static void add_random_rule(uint64_t *seed, uint32_t wanted[4][4])
{
	static const char *const signs[] = { "==", "!=", "<", "<=", ">", ">=" };
	unsigned sign = random_below(seed, 6), value = random_below(seed, 4);
	unsigned mask = random_below(seed, 4), errnum = random_below(seed, 3);
	bool narrows = random_below(seed, 4) == 0;

	add(errnum ? RULE_ERRNO : RULE_ALLOW, errnum,
	    arena_format(&arena, "%skill(arg0 %s %u, arg1 & %u == 0)", narrows ? "if-allowed " : "",
	                 signs[sign], value, mask));
	for (unsigned a = 0; a < 4; a++)
		for (unsigned b = 0; b < 4; b++) {
			bool holds[] = { a == value, a != value,  (a < value),
				         a <= value, (a > value), a >= value };
			if (holds[sign] && !(b & mask) && (!narrows || wanted[a][b] == ALLOW))
				wanted[a][b] = errnum ? ERRNO(errnum) : ALLOW;
		}
}

static void later_tests_override_earlier_ones(void **state)
{
	for (uint64_t round = 0, seed = 2; round < 60; round++) {
		uint32_t wanted[4][4];
		for (unsigned i = 0; i < 16; i++)
			wanted[i / 4][i % 4] = ALLOW;
		rules = (struct rules){ 0 };
		add(RULE_ALLOW, 0, "*");
		for (int i = 0; i < 6; i++)
			add_random_rule(&seed, wanted);
		build();
		for (unsigned i = 0; i < 16; i++)
			assert_decides(wanted[i / 4][i % 4], SYS_kill, i / 4, i % 4);
	}
}

static void no_profile_lets_setuid_files_reach_the_host(void **state)
{
	add(RULE_ALLOW, 0, "*");
	add(RULE_KILL, 0, "mknodat");
	profile_guard_host_files(&arena, &rules);
	profile_notice_timeless_files(&arena, &rules);
	build();
	assert_decides(ALLOW, SYS_fchmod, 3, 01755);
	assert_decides(ERRNO(EPERM | FILTER_GUARD), SYS_fchmod, 3, 04755);
	assert_decides(ERRNO(EPERM | FILTER_GUARD), SYS_fchmodat, 3, 0, 02755);
	assert_decides(ERRNO(EPERM | FILTER_GUARD), SYS_openat, 3, 0, O_CREAT, 04755);
	assert_decides(ERRNO(EPERM | FILTER_GUARD), SYS_openat, 3, 0, O_TMPFILE | O_RDWR, 04755);
	assert_decides(ERRNO(EPERM | FILTER_GUARD), SYS_openat, 3, 0, O_CREAT | O_RDWR | O_NOATIME,
	               04755);
	assert_decides(ERRNO(FILTER_NOTICE), SYS_openat, 3, 0, O_CREAT | O_RDWR | O_NOATIME, 0755);
	assert_decides(ALLOW, SYS_openat, 3, 0, O_DIRECTORY, 04755);
	assert_decides(ERRNO(ENOSYS), SYS_openat2, 0);
	assert_decides(KILL, SYS_mknodat, 3, 0, S_IFREG | 04755);
}

static void dropping_setid_bits_keeps_the_owners_refusals(void **state)
{
	add(RULE_KILL, 0, "fchmodat(arg0 == 7)");
	profile_drop_setid_bits(&arena, &rules);
	profile_guard_host_files(&arena, &rules);
	build();
	assert_decides(ERRNO(FILTER_DROP_SETID), SYS_fchmodat, 3, 0, 04755);
	assert_decides(ALLOW, SYS_fchmodat, 3, 0, 0755);
	assert_decides(KILL, SYS_fchmodat, 7, 0, 04755);
}

static void foreign_and_recent_names_are_accepted(void **state)
{
	add(RULE_KILL, 0, "set_tls, ARCH_PRCTL s390_runtime_instr uprobe mseal");
	build();
	assert_decides(KILL, 462, 0);
}

static void mistakes_name_their_line(void **state)
{
	static const char *const mistakes[][2] = {
		{ "read moutn", "my.ini:7: unknown system call 'moutn'; did you mean 'mount'?" },
		{ "socket(arg0 == AF_INTE)", "write AF_INET" },
		{ "kill(arg0 == -1)", "negative" },
		{ "kill(arg0 == 4294967296)", "too large" },
		{ "kill(arg0 == 09)", "not a number" },
		{ "kill(arg6 == 1)", "arg0 to arg5" },
		{ "kill(arg0 = 1)", "expected ==" },
		{ "kill(arg0 == 1", "a comma or )" },
		{ "kill(arg0 & 1 == 2)", "never equal" },
		{ "setuid*", "write it alone" },
		{ "execve", "my.ini:7: no program can start without execve" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(mistakes); i++) {
		start_from("policy/default.ini");
		add(RULE_KILL, 0, mistakes[i][0]);
		assert_fails(compile_filter(&rules, &filter, &err), mistakes[i][1]);
	}
}

static void too_many_tests_are_refused(void **state)
{
	for (int i = 0; i < 900; i++)
		add(RULE_KILL, 0, "kill(arg0 == 1, arg1 == 2)");
	assert_fails(compile_filter(&rules, &filter, &err), "my.ini:7: the rules need more than");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, setup, teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(default_keeps_the_dangerous_calls_out),
		TEST(default_allows_only_common_sockets),
		TEST(upper_half_of_an_int_hides_nothing),
		TEST(another_numbering_kills),
		TEST(unknown_numbers_get_enosys_even_if_all_is_allowed),
		TEST(the_line_that_a_denial_offers_allows_the_call),
		TEST(every_call_gets_its_own_action_in_a_search_of_any_size),
		TEST(later_tests_override_earlier_ones),
		TEST(no_profile_lets_setuid_files_reach_the_host),
		TEST(dropping_setid_bits_keeps_the_owners_refusals),
		TEST(foreign_and_recent_names_are_accepted),
		TEST(mistakes_name_their_line),
		TEST(too_many_tests_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
