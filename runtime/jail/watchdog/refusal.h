/* refusal.h - the profile's answer to a system call, and the line that would change it. */
#pragma once

#include <linux/seccomp.h>

#include "contract/filter.h"
#include "contract/result.h"

/* Returns the filter's SECCOMP_RET_ value. `out` is what to report if that is a refusal. */
uint32_t refusal_judge(const struct filter *filter, const struct seccomp_data *call,
                       struct denial *out);

/* For a call whose arguments are all 0. */
bool refusal_allows(const struct filter *filter, int number);

/* Whether the filter gives this answer by itself, with no report. */
static inline bool refusal_stays_in_kernel(uint32_t action)
{
	return action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_ERRNO ||
	       action == (SECCOMP_RET_ERRNO | ENOSYS);
}
