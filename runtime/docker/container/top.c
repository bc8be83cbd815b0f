/* top.c - the table of `docker top`, with the columns that ps(1) has. */
#include "docker/container/top.h"

#include <ctype.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <time.h>

#include "base/file.h"
#include "docker/container/control.h"
#include "docker/container/fields.h"

#define FULL_COLUMNS "UID PID PPID C STIME TTY TIME CMD"
#define USER_COLUMNS "USER PID %CPU %MEM VSZ RSS TTY STAT START TIME COMMAND"

enum { TEXT_BYTES = 4096, PTS_MAJOR = 136 };

/* The fields of /proc/PID/stat that follow the name. */
enum {
	AT_STATE,
	AT_PARENT,
	AT_TERMINAL = 4,
	AT_USER_TICKS = 11,
	AT_SYSTEM_TICKS,
	AT_START_TICKS = 19,
	AT_SIZE_BYTES,
	AT_RESIDENT_PAGES,
	AT_COUNT,
};

struct listed {
	const char *pid, *user, *command;
	struct strings fields;
};

/* The start of a file of /proc/PID, with no character that a terminal would act on. */
static char *read_text(struct arena *arena, int proc_fd, const char *pid, const char *name)
{
	AUTO_CLOSE int fd =
		file_open_beneath(proc_fd, arena_format(arena, "%s/%s", pid, name), O_RDONLY, 0);
	char *text = arena_alloc(arena, TEXT_BYTES);
	ssize_t size = fd < 0 ? 0 : read(fd, text, TEXT_BYTES - 1);

	while (size > 0 && !text[size - 1])
		size--;
	for (ssize_t i = 0; i < size; i++)
		if (!text[i] || text[i] == '\n')
			text[i] = ' ';
		else if (iscntrl((unsigned char)text[i]) && text[i] != '\t')
			text[i] = '?';
	return text;
}

static bool read_process(struct arena *arena, int proc_fd, const char *pid, struct listed *out)
{
	char *stat = read_text(arena, proc_fd, pid, "stat");
	char *name = strchr(stat, '('), *name_end = strrchr(stat, ')');
	const char *ids = strstr(read_text(arena, proc_fd, pid, "status"), " Uid:\t");

	if (!name || !name_end || !ids)
		return false;

	uid_t uid = (uid_t)strtoul(ids + strlen(" Uid:\t"), NULL, 10);
	const struct passwd *account = getpwuid(uid);
	*out = (struct listed){ pid, arena_format(arena, "%u", uid),
		                .command = read_text(arena, proc_fd, pid, "cmdline") };
	if (account)
		out->user = arena_text(arena, account->pw_name);
	if (!*out->command)
		out->command = arena_format(arena, "[%.*s]", (int)(name_end - name - 1), name + 1);
	strings_split(arena, &out->fields, name_end + 1, " ");
	return out->fields.count >= AT_COUNT;
}

static double number_at(const struct listed *process, size_t field)
{
	return strtod(process->fields.items[field], NULL);
}

static json_t *row_of(struct arena *arena, const struct listed *process, bool is_full)
{
	double hertz = (double)sysconf(_SC_CLK_TCK), pages = number_at(process, AT_RESIDENT_PAGES);
	double cpu_s =
		(number_at(process, AT_USER_TICKS) + number_at(process, AT_SYSTEM_TICKS)) / hertz;
	dev_t device = (dev_t)number_at(process, AT_TERMINAL);
	const char *terminal =
		major(device) == PTS_MAJOR ? arena_format(arena, "pts/%u", minor(device)) : "?";
	struct timespec up;
	char started[8];

	clock_gettime(CLOCK_BOOTTIME, &up);

	double age_s = (double)up.tv_sec + 1 - number_at(process, AT_START_TICKS) / hertz;
	time_t start = time(NULL) - (time_t)age_s;
	long whole_s = (long)cpu_s;
	strftime(started, sizeof(started), "%H:%M", localtime(&start));
	if (is_full)
		return json_pack("[o s s o s s o o]", document_string(process->user), process->pid,
		                 process->fields.items[AT_PARENT],
		                 json_sprintf("%.0f", 100 * cpu_s / age_s), started, terminal,
		                 json_sprintf("%02ld:%02ld:%02ld", whole_s / 3600,
		                              whole_s / 60 % 60, whole_s % 60),
		                 document_string(process->command));
	return json_pack("[o s o o o o s s s o o]", document_string(process->user), process->pid,
	                 json_sprintf("%.1f", 100 * cpu_s / age_s),
	                 json_sprintf("%.1f", 100 * pages / (double)sysconf(_SC_PHYS_PAGES)),
	                 json_sprintf("%.0f", number_at(process, AT_SIZE_BYTES) / 1024),
	                 json_sprintf("%.0f", pages * getpagesize() / 1024), terminal,
	                 process->fields.items[AT_STATE], started,
	                 json_sprintf("%ld:%02ld", whole_s / 60, whole_s % 60),
	                 document_string(process->command));
}

static json_t *list_processes(int root_fd, bool is_full, struct error *err)
{
	AUTO_CLOSEDIR DIR *proc = file_open_dir(root_fd, "proc");

	if (!proc) {
		error_errno(err, "open the container's /proc");
		return NULL;
	}
	json_t *rows = json_array();
	for (const struct dirent *entry; (entry = file_next_entry(proc));) {
		AUTO_ARENA struct arena arena = { 0 };
		struct listed process;

		/* Pid 1 is tuckbox's own init. */
		if (strtoul(entry->d_name, NULL, 10) > 1 &&
		    read_process(&arena, dirfd(proc), entry->d_name, &process))
			json_array_append_new(rows, row_of(&arena, &process, is_full));
	}
	return rows;
}

json_t *top_list(const struct container *container, const char *ps_args, struct error *err)
{
	AUTO_CLOSE int monitor = -1; /* declared first, so that it is closed last */
	AUTO_SANDBOX struct sandbox sandbox = SANDBOX_NONE;
	bool is_full = !*ps_args || strcmp(ps_args, "-ef") == 0;
	struct strings titles = { 0 };
	struct command main;

	if (!is_full && !words_have("aux -aux waux auxw auxww", ps_args)) {
		fields_refuse(err, "top with '%.64s', and with any ps option but -ef and aux,",
		              ps_args);
		return NULL;
	}
	monitor = control_borrow(container, false, &sandbox, &main, err);

	json_t *rows = monitor < 0 ? NULL : list_processes(sandbox.root_fd, is_full, err);
	if (!rows)
		return NULL;
	strings_split(&container->store->arena, &titles, is_full ? FULL_COLUMNS : USER_COLUMNS,
	              " ");
	return json_pack("{so so}", "Processes", rows, "Titles", document_list(&titles));
}
