/* ids.c - setuid(2), getuid(2) and their relatives, by the rules of credentials(7).
 *
 * Each distinct set of credentials gets a number. A process carries that in the soft value of
 * RLIMIT_LOCKS, which Linux no longer uses and which passes through fork and exec. Threads share
 * it, as POSIX has them share their ids; libc repeats a change in each, to the same effect. */
#include "jail/watchdog/ids.h"

#include <linux/capability.h>
#include <string.h>
#include <sys/resource.h>

#define UNCHANGED UINT32_MAX

enum { MAX_CREDENTIALS = 4096 };

static struct id_set *set_of(const struct id_call *kind, struct credentials *credentials)
{
	return kind->of_group ? &credentials->group : &credentials->user;
}

static uint32_t argument(const struct call *call, int index)
{
	return (uint32_t)call->notice.data.args[index];
}

/* setpriv(1) keeps its capabilities to set the groups after the user. Init does not see the exec
 * that would end that, so it never extends to the user. */
static bool is_privileged(const struct call *call, const struct id_call *kind,
                          const struct credentials *now)
{
	return call->task->order.capabilities >> (kind->of_group ? CAP_SETGID : CAP_SETUID) & 1 &&
	       (now->user.effective == 0 || (kind->of_group && now->keeps_capabilities));
}

static bool holds(const struct id_set *set, uint32_t id)
{
	return id == UNCHANGED || id == set->real || id == set->effective || id == set->saved;
}

static int change(const struct call *call, const struct id_call *kind, struct credentials *now,
                  struct id_set to)
{
	struct id_set *set = set_of(kind, now);

	if (!is_privileged(call, kind, now) &&
	    !(holds(set, to.real) && holds(set, to.effective) && holds(set, to.saved)))
		return EPERM;
	set->real = to.real == UNCHANGED ? set->real : to.real;
	set->effective = to.effective == UNCHANGED ? set->effective : to.effective;
	set->saved = to.saved == UNCHANGED ? set->saved : to.saved;
	set->files = set->effective;
	return CALL_SUCCEEDS;
}

static int set_one(struct call *call, const struct id_call *kind, struct credentials *now)
{
	uint32_t id = argument(call, 0), others = is_privileged(call, kind, now) ? id : UNCHANGED;

	if (id == UNCHANGED)
		return EINVAL;
	return change(call, kind, now, (struct id_set){ others, id, others, 0 });
}

static int set_two(struct call *call, const struct id_call *kind, struct credentials *now)
{
	const struct id_set *set = set_of(kind, now);
	struct id_set to = { argument(call, 0), argument(call, 1), UNCHANGED, 0 };

	if (to.real != UNCHANGED || (to.effective != UNCHANGED && to.effective != set->real))
		to.saved = to.effective == UNCHANGED ? set->effective : to.effective;
	return change(call, kind, now, to);
}

static int set_three(struct call *call, const struct id_call *kind, struct credentials *now)
{
	const struct id_set to = { argument(call, 0), argument(call, 1), argument(call, 2), 0 };

	return change(call, kind, now, to);
}

static int set_for_files(struct call *call, const struct id_call *kind, struct credentials *now)
{
	struct id_set *set = set_of(kind, now);
	uint32_t id = argument(call, 0);

	call->value = set->files;
	if (id != UNCHANGED && (is_privileged(call, kind, now) || holds(set, id)))
		set->files = id;
	return CALL_SUCCEEDS;
}

static int set_groups(struct call *call, const struct id_call *kind, struct credentials *now)
{
	uint32_t count = argument(call, 0);
	size_t size = count * sizeof(*now->groups);

	if (!is_privileged(call, kind, now))
		return EPERM;
	if (count > ARRAY_SIZE(now->groups))
		return EINVAL;
	memset(now->groups, 0, sizeof(now->groups));
	now->group_count = count;
	return call_read_memory(call, 1, now->groups, size) == (ssize_t)size ? CALL_SUCCEEDS
	                                                                     : EFAULT;
}

static int get_real(struct call *call, const struct id_call *kind, struct credentials *now)
{
	call->value = set_of(kind, now)->real;
	return CALL_SUCCEEDS;
}

static int get_effective(struct call *call, const struct id_call *kind, struct credentials *now)
{
	call->value = set_of(kind, now)->effective;
	return CALL_SUCCEEDS;
}

static int get_three(struct call *call, const struct id_call *kind, struct credentials *now)
{
	const struct id_set *set = set_of(kind, now);
	const uint32_t ids[] = { set->real, set->effective, set->saved };

	for (int i = 0; i < (int)ARRAY_SIZE(ids); i++)
		if (!call_write_memory(call, i, &ids[i], sizeof(*ids)))
			return EFAULT;
	return CALL_SUCCEEDS;
}

static int get_groups(struct call *call, const struct id_call *kind, struct credentials *now)
{
	int room = (int)argument(call, 0);

	(void)kind;
	call->value = now->group_count;
	if (room == 0)
		return CALL_SUCCEEDS;
	if (room < (int)now->group_count)
		return EINVAL;
	return call_write_memory(call, 1, now->groups, now->group_count * sizeof(*now->groups))
	               ? CALL_SUCCEEDS
	               : EFAULT;
}

static int note_keeping(struct call *call, const struct id_call *kind, struct credentials *now)
{
	(void)kind;
	now->keeps_capabilities =
		argument(call, 1) && (now->user.effective == 0 || now->keeps_capabilities);
	return CALL_GOES_ON;
}

const struct id_call id_calls[] = {
	{ ID_CALL(setuid), false, 1, set_one },
	{ ID_CALL(setgid), true, 1, set_one },
	{ ID_CALL(setreuid), false, 2, set_two },
	{ ID_CALL(setregid), true, 2, set_two },
	{ ID_CALL(setresuid), false, 3, set_three },
	{ ID_CALL(setresgid), true, 3, set_three },
	{ ID_CALL(setfsuid), false, 0, set_for_files },
	{ ID_CALL(setfsgid), true, 0, set_for_files },
	{ ID_CALL(setgroups), true, 0, set_groups },
	{ ID_CALL(getuid), false, 0, get_real },
	{ ID_CALL(getgid), true, 0, get_real },
	{ ID_CALL(geteuid), false, 0, get_effective },
	{ ID_CALL(getegid), true, 0, get_effective },
	{ ID_CALL(getresuid), false, 0, get_three },
	{ ID_CALL(getresgid), true, 0, get_three },
	{ ID_CALL(getgroups), true, 0, get_groups },
	{ 0 },
};

/* Numbers count down from here, starting with 1. Any other value stands for the task's own ids. */
static rlim_t first_mark(const struct rlimit *mark)
{
	return MIN(mark->rlim_max, INT32_MAX) - 1;
}

static struct credentials recall(const struct call *call, const struct rlimit *mark)
{
	const struct buffer *table = &call->watchdog->credentials;
	rlim_t index = first_mark(mark) - mark->rlim_cur;
	uint32_t gid = call->task->order.gid;

	if (index < table->size / sizeof(struct credentials))
		return ((const struct credentials *)table->data)[index];
	return (struct credentials){ .group = { gid, gid, gid, gid } };
}

static int remember(const struct call *call, const struct credentials *now, struct rlimit mark)
{
	struct buffer *table = &call->watchdog->credentials;
	size_t count = table->size / sizeof(*now), index = 0;

	while (index < count && memcmp(table->data + index * sizeof(*now), now, sizeof(*now)) != 0)
		index++;
	if (index == MAX_CREDENTIALS)
		return -1;
	if (index == count)
		buffer_add(table, now, sizeof(*now));
	mark.rlim_cur = first_mark(&mark) - index;
	return prlimit((pid_t)call->notice.pid, RLIMIT_LOCKS, &mark, NULL);
}

int ids_answer(struct call *call)
{
	static const struct id_call keeping = { SYS_prctl, false, 0, note_keeping };
	const struct id_call *kind = call->notice.data.nr == SYS_prctl ? &keeping : id_calls;
	struct rlimit mark;

	while (kind->answer && kind->number != call->notice.data.nr)
		kind++;
	if (!kind->answer)
		return CALL_GOES_ON;
	if (prlimit((pid_t)call->notice.pid, RLIMIT_LOCKS, NULL, &mark) < 0)
		return errno;

	const struct credentials before = recall(call, &mark);
	struct credentials now = before;
	int outcome = kind->answer(call, kind, &now);
	if (outcome <= 0 && memcmp(&before, &now, sizeof(now)) != 0 &&
	    remember(call, &now, mark) < 0)
		return EAGAIN;
	return outcome;
}
