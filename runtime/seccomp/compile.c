/* compile.c - deciding from a profile's rules what becomes of each system call. */
#include "seccomp/compile.h"

#include <seccomp.h>
#include <string.h>
#include <sys/resource.h>

#include "seccomp/program.h"

enum { MAX_BRANCHES = 1024 };

struct compiler {
	struct arena arena;
	struct filter *filter;
	struct branches *calls; /* beside filter->calls */
	struct error *err;
};

static uint32_t action_of(const struct rule *rule)
{
	if (rule->action == RULE_ALLOW)
		return SCMP_ACT_ALLOW;
	return rule->action == RULE_ERRNO ? SCMP_ACT_ERRNO(rule->errnum) : SCMP_ACT_KILL_PROCESS;
}

static int add_branch(struct compiler *compiler, struct branches *call, struct branch branch)
{
	if (!branch.tests.count)
		call->count = 0;
	if (call->count == MAX_BRANCHES || branch.tests.count > BRANCH_MAX_TESTS)
		return program_too_long(compiler->err);
	*LIST_ADD(&compiler->arena, call) = branch;
	return 0;
}

/* Puts `narrow` after each branch that allows, with that branch's tests added to its own. */
static int narrow_branches(struct compiler *compiler, struct branches *call, struct branch narrow)
{
	struct branches before = *call;

	*call = (struct branches){ 0 };
	for (const struct branch *old = before.items; old < before.items + before.count; old++) {
		if (add_branch(compiler, call, *old) < 0)
			return -1;
		if (old->action != SCMP_ACT_ALLOW)
			continue;
		struct branch both = { .action = narrow.action, .origin = narrow.origin };
		for (size_t i = 0; i < narrow.tests.count; i++)
			*LIST_ADD(&compiler->arena, &both.tests) = narrow.tests.items[i];
		for (size_t i = 0; i < old->tests.count; i++)
			*LIST_ADD(&compiler->arena, &both.tests) = old->tests.items[i];
		/* The new branch has the same tests, so it replaces the old one. */
		if (!narrow.tests.count && old->tests.count)
			call->count--;
		if (add_branch(compiler, call, both) < 0)
			return -1;
	}
	return 0;
}

static int apply_pattern(struct compiler *compiler, const struct rule *rule,
                         const struct pattern *pattern, bool if_allowed)
{
	struct branch branch = { pattern->tests, action_of(rule), rule->origin };
	struct branches *call = compiler->calls, *end = call + compiler->filter->call_count;

	if (pattern->call != PATTERN_ANY_CALL) {
		call += pattern->call;
		end = call + 1;
	}
	for (; call < end; call++)
		if ((if_allowed ? narrow_branches : add_branch)(compiler, call, branch) < 0)
			return -1;
	return 0;
}

static int apply_rule(struct compiler *compiler, const struct rule *rule)
{
	struct patterns patterns;

	if (patterns_parse(&compiler->arena, compiler->filter, rule->calls, &patterns,
	                   compiler->err) < 0)
		return -1;
	for (size_t i = 0; i < patterns.count; i++)
		if (apply_pattern(compiler, rule, &patterns.items[i], patterns.if_allowed) < 0)
			return -1;
	return 0;
}

static bool is_ever_allowed(const struct branches *call)
{
	for (size_t i = 0; i < call->count; i++)
		if (call->items[i].action == SCMP_ACT_ALLOW)
			return true;
	return false;
}

static int refuse_without(const char *name, const struct branches *call, const struct rules *rules,
                          struct error *err)
{
	error_set(err, ERROR_INVALID, "no program can start without %s; write 'allow = %s'", name,
	          FILTER_NEEDED_CALLS);
	if (call->items[0].origin)
		return error_wrap(err, "%s", call->items[0].origin);
	error_remedy(err, "or 'inherit = default' under [profile]");
	return rules->count ? error_wrap(err, "%s", rules->items[0].origin) : -1;
}

static int check_needed_calls(struct compiler *compiler, const struct rules *rules)
{
	const struct filter *filter = compiler->filter;
	struct patterns needed;

	if (patterns_parse(&compiler->arena, filter, FILTER_NEEDED_CALLS, &needed, compiler->err) <
	    0)
		return -1;
	for (size_t i = 0; i < needed.count; i++) {
		int call = needed.items[i].call;
		if (!is_ever_allowed(&compiler->calls[call]))
			return refuse_without(filter->calls[call].name, &compiler->calls[call],
			                      rules, compiler->err);
	}
	return 0;
}

static int allow_own_call(struct compiler *compiler)
{
	const char *call =
		arena_format(&compiler->arena, "prlimit64(arg4 == %d, arg0 == 0, arg1 == %d)",
	                     FILTER_OWN_CALL, RLIMIT_NOFILE);

	return apply_rule(compiler, &(struct rule){ RULE_ALLOW, 0, call, "tuckbox" });
}

static int compile(struct compiler *compiler, const struct rules *rules)
{
	uint32_t count = compiler->filter->call_count;

	compiler->calls = arena_alloc(&compiler->arena, count * sizeof(*compiler->calls));
	for (uint32_t i = 0; i < count; i++)
		LIST_ADD(&compiler->arena, &compiler->calls[i])->action = SCMP_ACT_ERRNO(EPERM);
	for (size_t i = 0; i < rules->count; i++)
		if (apply_rule(compiler, &rules->items[i]) < 0)
			return error_wrap(compiler->err, "%s", rules->items[i].origin);
	if (check_needed_calls(compiler, rules) < 0 || allow_own_call(compiler) < 0)
		return -1;
	return program_write(compiler->filter, compiler->calls, compiler->err);
}

int compile_filter(const struct rules *rules, struct filter *out, struct error *err)
{
	struct compiler compiler = { .filter = out, .err = err };

	memset(out, 0, sizeof(*out));
	syscalls_list(out);
	int outcome = compile(&compiler, rules);
	arena_free(&compiler.arena);
	return outcome;
}

void compile_find_mistakes(struct arena *arena, const struct rules *rules, struct strings *out)
{
	struct filter *filter = arena_alloc(arena, sizeof(*filter));
	size_t before = out->count;
	struct error err;

	syscalls_list(filter);
	for (const struct rule *rule = rules->items; rule < rules->items + rules->count; rule++) {
		struct patterns patterns;
		if (patterns_parse(arena, filter, rule->calls, &patterns, &err) < 0)
			strings_add(arena, out,
			            arena_format(arena, "%s: %s", rule->origin, err.text));
	}
	if (out->count == before && compile_filter(rules, filter, &err) < 0)
		strings_add(arena, out, arena_text(arena, err.text));
}
