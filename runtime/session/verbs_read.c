/* verbs_read.c - the subcommands that read snapshots: diff and export. */
#include <fcntl.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/json.h"
#include "contract/report.h"
#include "engine/monitor_client.h"
#include "session/lease.h"
#include "session/unsaved.h"
#include "session/verbs.h"
#include "snapshot/diff.h"
#include "snapshot/tar_export.h"

static bool is_only_in_memory(const struct paths *paths, const char *name)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct records monitors = { 0 };

	monitor_list(&arena, paths, true, &monitors, &(struct error){ 0 });
	for (size_t i = 0; i < monitors.count; i++)
		if (monitors.items[i].unsaved && strcmp(monitors.items[i].name, name) == 0)
			return true;
	return false;
}

static int open_session(const struct invocation *invocation, struct store *store,
                        struct history *history, struct error *err)
{
	const struct settings *settings = invocation->settings;
	const char *name = invocation->words[0];

	if (lease_browse(settings, store, err) < 0 ||
	    history_open(store, &settings->sessions, name, false, history, err) < 0)
		return -1;
	if (unsaved_exists(&settings->paths, name) || is_only_in_memory(&settings->paths, name))
		report_line("this host has newer files than the store; `tuckbox session close` "
		            "saves them");
	return history_expect(history, err);
}

void verb_print_path(const char *path)
{
	AUTO_BUFFER struct buffer scratch = { 0 };
	bool is_text = emit_bytes(&scratch, NULL, path, strlen(path));

	for (const char *at = path; (at = strchr(at, '\xc2')); at++)
		is_text &= (unsigned char)at[1] >= 0xa0;
	for (const unsigned char *at = (const unsigned char *)path; *at; at++)
		if (*at < ' ' || *at == '\\' || *at == 0x7f || (*at > 0x7f && !is_text))
			printf("\\x%02x", *at);
		else
			putchar(*at);
}

static void print_change(void *context, enum change change, const struct buffer *path)
{
	(void)context;
	printf("%c ", "ADM"[change]);
	verb_print_path(path->data);
	putchar('\n');
}

static void emit_change(void *json, enum change change, const struct buffer *path)
{
	static const char *const names[] = { "added", "removed", "modified" };

	emit_open(json, NULL, '{');
	if (!emit_bytes(json, "path", path->data, path->size))
		emit_base64(json, "pathBase64", path->data, path->size);
	emit_text(json, "change", names[change]);
	emit_close(json, '}');
}

/* Revision 0 is the empty workspace that came before the first. */
static int open_revision(struct history *history, const char *number, struct reader *out,
                         struct error *err)
{
	if (strcmp(number, "0") == 0)
		return 0;

	const struct revision *revision = history_find(history, number, err);
	if (!revision)
		return -1;
	if (reader_open(&history->objects, &revision->snapshot, out, err) < 0)
		return history_blame(history, revision, err);
	return 0;
}

int verb_diff(const struct invocation *invocation, struct error *err)
{
	AUTO_STORE struct store store = { 0 };
	AUTO_HISTORY struct history history = { 0 };
	AUTO_READER struct reader from = { 0 }, to = { 0 };
	AUTO_BUFFER struct buffer json = { 0 };
	const char *const *numbers = invocation->words + 1;

	if (open_session(invocation, &store, &history, err) < 0)
		return -1;

	uint64_t last = head_newest(&history.head)->number;
	struct units_text newest = units_format(UNIT_COUNT, last);
	struct units_text previous = units_format(UNIT_COUNT, last - 1);
	if (open_revision(&history, numbers[0] ? numbers[0] : previous.text, &from, err) < 0 ||
	    open_revision(&history, numbers[0] && numbers[1] ? numbers[1] : newest.text, &to, err) <
	            0)
		return -1;
	if (!invocation->json)
		return diff_snapshots(&from, &to, print_change, NULL, err);
	emit_open(&json, NULL, '[');
	if (diff_snapshots(&from, &to, emit_change, &json, err) < 0)
		return -1;
	emit_close(&json, ']');
	return report_json(&json, err);
}

static int export_to(struct history *history, int fd, struct error *err)
{
	const struct revision *newest = head_newest(&history->head);

	if (isatty(fd))
		return error_set(err, ERROR_INVALID,
		                 "an archive is not for a terminal; name a file");
	setlocale(LC_CTYPE, "C.UTF-8");
	if (tar_export(&history->objects, &newest->snapshot, fd, err) < 0)
		return history_blame(history, newest, err);
	return 0;
}

/* A regular file appears whole or not at all, so a failure does not cost an earlier export. */
static int export_to_path(struct history *history, const char *path, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct stat stat;
	bool direct = lstat(path, &stat) == 0 && !S_ISREG(stat.st_mode);
	char *temporary = arena_format(&arena, "%s.XXXXXX", path);
	AUTO_CLOSE int fd = direct ? open(path, O_WRONLY | O_TRUNC | O_NOCTTY | O_CLOEXEC)
	                           : mkostemp(temporary, O_CLOEXEC);

	if (fd < 0)
		return error_errno(err, "create %s", path);

	int status = export_to(history, fd, err);
	if (direct)
		return status;
	if (status == 0 && (fsync(fd) < 0 || rename(temporary, path) < 0))
		status = error_errno(err, "write %s", path);
	if (status < 0)
		unlink(temporary);
	return status;
}

int verb_export(const struct invocation *invocation, struct error *err)
{
	AUTO_STORE struct store store = { 0 };
	AUTO_HISTORY struct history history = { 0 };
	const char *path = invocation->words[1];

	if (open_session(invocation, &store, &history, err) < 0)
		return -1;
	if (strcmp(path, "-") == 0)
		return export_to(&history, STDOUT_FILENO, err);
	if (export_to_path(&history, path, err) < 0)
		return -1;
	return invocation->json
	               ? verb_report(invocation, history.head.name, head_newest(&history.head), err)
	               : 0;
}
