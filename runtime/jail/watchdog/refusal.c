/* refusal.c - the profile's answer to a system call, and the line that would change it. */
#include "jail/watchdog/refusal.h"

#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

/* What the kernel would have made of the profile's own program, which it has verified.
 * Sets a bit for each 32-bit word of the call that it looked at. */
static uint32_t interpret(const struct filter *filter, const struct seccomp_data *call,
                          uint32_t *words_read)
{
	uint32_t value = 0;

	for (uint32_t at = 0; at < filter->length; at++) {
		const struct sock_filter *step = &filter->program[at];
		switch (step->code) {
		case BPF_LD | BPF_W | BPF_ABS:
			memcpy(&value, (const char *)call + step->k, sizeof(value));
			*words_read |= 1U << step->k / sizeof(value);
			break;
		case BPF_ALU | BPF_AND | BPF_K:
			value &= step->k;
			break;
		case BPF_JMP | BPF_JA:
			at += step->k;
			break;
		case BPF_JMP | BPF_JEQ | BPF_K:
			at += value == step->k ? step->jt : step->jf;
			break;
		case BPF_JMP | BPF_JGE | BPF_K:
			at += value >= step->k ? step->jt : step->jf;
			break;
		case BPF_JMP | BPF_JGT | BPF_K:
			at += value > step->k ? step->jt : step->jf;
			break;
		case BPF_JMP | BPF_JSET | BPF_K:
			at += value & step->k ? step->jt : step->jf;
			break;
		default:
			return step->code == (BPF_RET | BPF_K) ? step->k : SECCOMP_RET_KILL_PROCESS;
		}
	}
	return SECCOMP_RET_KILL_PROCESS;
}

static const char *call_name(const struct filter *filter, int number)
{
	for (uint32_t i = 0; i < filter->call_count; i++)
		if (filter->calls[i].number == number)
			return filter->calls[i].name;
	return NULL;
}

/* Names the arguments that the refusal rests on, so that the line allows no more than this call. */
static void write_line(const char *name, const struct seccomp_data *call, uint32_t words_read,
                       struct denial *out)
{
	AUTO_BUFFER struct buffer tests = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(call->args); i++) {
		uint32_t halves =
			words_read >> (offsetof(struct seccomp_data, args) / 4 + 2 * i) & 3;
		uint64_t value = halves == 3 ? call->args[i] : (uint32_t)call->args[i];
		if (halves)
			buffer_format(&tests,
			              value < 256 ? "%sarg%zu == %" PRIu64
			                          : "%sarg%zu == %#" PRIx64,
			              tests.size ? ", " : "(", i, value);
	}
	buffer_add_text(&tests, tests.size ? ")" : "");
	snprintf(out->allow, sizeof(out->allow), "allow = %s%s", name, tests.data);
}

uint32_t refusal_judge(const struct filter *filter, const struct seccomp_data *call,
                       struct denial *out)
{
	uint32_t words_read = 0, action = interpret(filter, call, &words_read);
	const char *name = call->arch == filter->arch ? call_name(filter, call->nr) : NULL;

	*out = (struct denial){ .kind = DENIED_SYSCALL, .count = 1 };
	snprintf(out->name, sizeof(out->name), "%s",
	         name ? name : "a call of another architecture");
	if (!name)
		strcpy(out->allow, "none: build the program for this host's architecture");
	else if (action & FILTER_GUARD)
		strcpy(out->allow,
		       "none: no setuid or setgid file may be made while a bind is writable");
	else
		write_line(name, call, words_read, out);
	return action;
}

bool refusal_allows(const struct filter *filter, int number)
{
	const struct seccomp_data call = { .nr = number, .arch = filter->arch };

	return interpret(filter, &call, &(uint32_t){ 0 }) == SECCOMP_RET_ALLOW;
}
