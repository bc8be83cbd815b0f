/* policy.c - tuckbox policy check. */
#include "doctor/policy.h"

#include <stdio.h>

#include "base/json.h"
#include "contract/report.h"
#include "seccomp/compile.h"
#include "settings/profile.h"
#include "settings/settings.h"

struct review {
	const char *name;
	struct strings mistakes, notes;
};

static void note_lowered_limits(struct arena *arena, const struct settings *settings,
                                const struct limits *limits, struct strings *notes)
{
	for (int i = 0; i < LIMIT_COUNT; i++)
		if (limits->value[i] > settings->ceilings.value[i])
			strings_add(
				arena, notes,
				arena_format(
					arena,
					"%s = %s is lowered to the ceiling of %s, which %s raises",
					limit_rows[i].key, limit_format(i, limits->value[i]).text,
					limit_format(i, settings->ceilings.value[i]).text,
					settings->ceiling_keys[i]));
}

static struct review review_profile(struct arena *arena, const struct settings *settings,
                                    const char *name)
{
	struct review review = { .name = name };
	struct profile profile;
	struct error err;

	if (profile_load(arena, &settings->paths, name, &profile, &err) < 0) {
		strings_add(arena, &review.mistakes, arena_text(arena, err.text));
		return review;
	}
	compile_find_mistakes(arena, &profile.rules, &review.mistakes);
	note_lowered_limits(arena, settings, &profile.limits, &review.notes);
	return review;
}

static void emit_list(struct buffer *json, const char *key, const struct strings *list)
{
	emit_open(json, key, '[');
	for (size_t i = 0; i < list->count; i++)
		emit_text(json, NULL, list->items[i]);
	emit_close(json, ']');
}

static void emit_review(struct buffer *json, const struct review *review)
{
	emit_open(json, NULL, '{');
	emit_text(json, "profile", review->name);
	emit_bool(json, "ok", !review->mistakes.count);
	emit_list(json, "mistakes", &review->mistakes);
	emit_list(json, "notes", &review->notes);
	emit_close(json, '}');
}

static void print_review(const struct review *review)
{
	for (size_t i = 0; i < review->mistakes.count; i++)
		report_line("%s", review->mistakes.items[i]);
	if (!review->mistakes.count)
		printf("%s: ok\n", review->name);
	for (size_t i = 0; i < review->notes.count; i++)
		printf("%s: %s\n", review->name, review->notes.items[i]);
	fflush(stdout);
}

int policy_check(struct arena *arena, const struct strings *names, bool json)
{
	AUTO_BUFFER struct buffer report = { 0 };
	struct settings settings;
	struct error err;
	size_t mistakes = 0;

	if (settings_load(arena, &settings, &err) < 0)
		return report_failure(&err, json);
	emit_open(&report, NULL, '{');
	emit_open(&report, "profiles", '[');
	for (size_t i = 0; i < names->count; i++) {
		struct review review = review_profile(arena, &settings, names->items[i]);
		mistakes += review.mistakes.count;
		if (json)
			emit_review(&report, &review);
		else
			print_review(&review);
	}
	emit_close(&report, ']');
	emit_bool(&report, "ok", !mistakes);
	emit_close(&report, '}');
	if (json && report_json(&report, &err) < 0)
		return report_failure(&err, false);
	return mistakes ? error_exit_code(&(struct error){ .kind = ERROR_INVALID }) : 0;
}
