/* program.c - writing the BPF program of a filter.
 *
 * libseccomp writes the check of the architecture and a binary search for the call. It cannot
 * express a test of arguments that overrides an earlier one, or a range of numbers. For those it is
 * given a placeholder action, which is then patched into a jump to appended code. Calls that are
 * simply allowed go by range, which halves the time that the kernel takes to load the filter. */
#include "seccomp/program.h"

#include <linux/seccomp.h>
#include <seccomp.h>
#include <sys/mman.h>

#define PLACEHOLDER(call) SCMP_ACT_TRACE(call)
#define PLACEHOLDER_UNLISTED PLACEHOLDER(FILTER_MAX_CALLS)

enum { API_WITH_KILL_PROCESS = 3 };

int program_too_long(struct error *err)
{
	return error_set(
		err, ERROR_INVALID,
		"the rules need more than the kernel's %d instructions; test fewer arguments",
		BPF_MAXINSNS);
}

/* libseccomp also takes no errno from 4095 on, where the jail's own flags lie. */
static bool needs_placeholder(const struct branches *call)
{
	return call->count > 1 || (call->items[0].action & SECCOMP_RET_DATA) >= 4095;
}

/* Returns a negative errno, as libseccomp does. */
static int export_search(const struct filter *filter, const struct branches *calls,
                         scmp_filter_ctx context, int fd)
{
	int failure = seccomp_attr_set(context, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS);
	bool listed = false;

	for (uint32_t i = 0; !failure && i < filter->call_count; i++) {
		uint32_t action =
			needs_placeholder(&calls[i]) ? PLACEHOLDER(i) : calls[i].items[0].action;
		if (action == SCMP_ACT_ALLOW)
			continue;
		failure = seccomp_rule_add_exact(context, action, filter->calls[i].number, 0);
		listed = true;
	}
	/* libseccomp 2.5 fails to build a search tree with no rules. */
	if (!failure && listed)
		failure = seccomp_attr_set(context, SCMP_FLTATR_CTL_OPTIMIZE, 2);
	return failure ? failure : seccomp_export_bpf(context, fd);
}

static int write_search(struct filter *filter, const struct branches *calls, struct error *err)
{
	AUTO_CLOSE int fd = memfd_create("filter", MFD_CLOEXEC);

	if (fd < 0)
		return error_errno(err, "create a file for the seccomp filter");
	/* Else libseccomp asks the kernel which actions it has, although nothing is loaded here. */
	seccomp_api_set(API_WITH_KILL_PROCESS);
	scmp_filter_ctx context = seccomp_init(PLACEHOLDER_UNLISTED);
	int failure = context ? export_search(filter, calls, context, fd) : -ENOMEM;
	seccomp_release(context);

	errno = -failure;
	ssize_t size = failure ? -1 : pread(fd, filter->program, sizeof(filter->program), 0);
	if (size <= 0)
		return error_errno(err, "build the seccomp filter");
	filter->length = (uint32_t)((size_t)size / sizeof(*filter->program));
	return 0;
}

/* Makes each return of `placeholder` a jump to the instruction that is written next. */
static void patch_placeholder(struct filter *filter, uint32_t placeholder)
{
	for (uint32_t i = 0; i < filter->length; i++) {
		struct sock_filter *step = &filter->program[i];
		if (step->code == (BPF_RET | BPF_K) && step->k == placeholder)
			*step = (struct sock_filter){ BPF_JMP | BPF_JA, 0, 0,
				                      filter->length - i - 1 };
	}
}

static uint32_t branch_length(const struct branch *branch)
{
	uint32_t length = 1;

	for (size_t i = 0; i < branch->tests.count; i++)
		length += 2 + (branch->tests.items[i].mask != UINT32_MAX);
	return length;
}

static void put(struct filter *filter, uint16_t code, uint32_t value, uint8_t if_so, uint8_t if_not)
{
	filter->program[filter->length++] = (struct sock_filter){ code, if_so, if_not, value };
}

static int write_branch(struct filter *filter, const struct branch *branch, struct error *err)
{
	uint32_t end = filter->length + branch_length(branch);

	if (end > BPF_MAXINSNS)
		return program_too_long(err);
	for (size_t i = 0; i < branch->tests.count; i++) {
		const struct test *test = &branch->tests.items[i];
		put(filter, BPF_LD | BPF_W | BPF_ABS, test->offset, 0, 0);
		if (test->mask != UINT32_MAX)
			put(filter, BPF_ALU | BPF_AND | BPF_K, test->mask, 0, 0);
		uint8_t past = (uint8_t)(end - filter->length - 1);
		put(filter, BPF_JMP | BPF_K | test->jump, test->value, test->negated ? past : 0,
		    test->negated ? 0 : past);
	}
	put(filter, BPF_RET | BPF_K, branch->action, 0, 0);
	return 0;
}

/* A call that the search did not find is allowed if it is known. The numbers ascend. */
static int write_ranges(struct filter *filter, struct error *err)
{
	const struct filter_call *call = filter->calls, *end = call + filter->call_count;

	if (filter->length + 4 * filter->call_count + 2 > BPF_MAXINSNS)
		return program_too_long(err);
	patch_placeholder(filter, PLACEHOLDER_UNLISTED);
	put(filter, BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr), 0, 0);
	for (; call < end; call++) {
		uint32_t first = (uint32_t)call->number;
		while (call + 1 < end && call[1].number == call->number + 1)
			call++;
		put(filter, BPF_JMP | BPF_K | BPF_JGT, (uint32_t)call->number, 3, 0);
		put(filter, BPF_JMP | BPF_K | BPF_JGE, first, 0, 1);
		put(filter, BPF_RET | BPF_K, SCMP_ACT_ALLOW, 0, 0);
		put(filter, BPF_RET | BPF_K, SCMP_ACT_ERRNO(ENOSYS), 0, 0);
	}
	put(filter, BPF_RET | BPF_K, SCMP_ACT_ERRNO(ENOSYS), 0, 0);
	return 0;
}

int program_write(struct filter *filter, const struct branches *calls, struct error *err)
{
	if (write_search(filter, calls, err) < 0 || write_ranges(filter, err) < 0)
		return -1;
	for (uint32_t i = 0; i < filter->call_count; i++) {
		const struct branches *call = &calls[i];
		if (!needs_placeholder(call))
			continue;
		patch_placeholder(filter, PLACEHOLDER(i));
		for (size_t latest = call->count; latest-- > 0;)
			if (write_branch(filter, &call->items[latest], err) < 0)
				return error_wrap(err, "%s", call->items[call->count - 1].origin);
	}
	return 0;
}
