/* proc_text.c - parsing the files of /proc that the watchdog reads. */
#include "jail/watchdog/proc_text.h"

#include <string.h>
#include <sys/sysmacros.h>

#include "base/file.h"

static bool starts_with(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0;
}

/* Reads a number and the one character of `ends` that must follow it. */
static bool take_number(const char **at, int base, const char *ends, uint64_t *out)
{
	char *end;

	*out = strtoull(*at, &end, base);
	if (end == *at || !*end || !strchr(ends, *end))
		return false;
	*at = end + 1;
	return true;
}

static const char *skip_words(const char *at, int count)
{
	while (count--) {
		at += strspn(at, " ");
		at += strcspn(at, " \n");
	}
	return at;
}

int proc_parse_stat(const char *text, struct proc_stat *out)
{
	/* As proc(5) numbers them. */
	enum { PARENT = 4, FLAGS = 9, MINOR, CHILD_MINOR, MAJOR, CHILD_MAJOR, USER };
	enum { SYSTEM = 15, CHILD_USER, CHILD_SYSTEM, THREADS = 20, START = 22, RESIDENT = 24 };
	enum { PF_FORKNOEXEC = 0x40 };
	const char *at = strrchr(text, ')');
	uint64_t field[RESIDENT + 1];

	if (!at || at[1] != ' ' || !at[2])
		return -1;
	char state = at[2];
	at += 3;
	for (int i = PARENT; i <= RESIDENT; i++)
		if (!take_number(&at, 10, " ", &field[i]))
			return -1;
	*out = (struct proc_stat){
		.state = state,
		.parent = (pid_t)field[PARENT],
		.forked = field[FLAGS] & PF_FORKNOEXEC,
		.faults = field[MINOR] + field[CHILD_MINOR] + field[MAJOR] + field[CHILD_MAJOR],
		.user = field[USER],
		.system = field[SYSTEM],
		.children_user = field[CHILD_USER],
		.children_system = field[CHILD_SYSTEM],
		.threads = field[THREADS],
		.start = field[START],
		.resident_pages = field[RESIDENT],
	};
	return 0;
}

static int sum_kib(const char *text, const char *key, const char *other_key, uint64_t *bytes)
{
	uint64_t first, second = 0;

	if (file_field(text, key, &first) < 0 ||
	    (other_key && file_field(text, other_key, &second) < 0))
		return -1;
	*bytes = (first + second) << 10;
	return 0;
}

int proc_parse_status(const char *text, struct proc_status *out)
{
	uint64_t size;

	*out = (struct proc_status){ 0 };
	/* Seccomp_filters follows all that is needed, so the text is whole if it has that. */
	if (file_field(text, "FDSize:", &out->descriptor_slots) < 0 ||
	    file_field(text, "Seccomp_filters:", &out->seccomp_filters) < 0)
		return -1;
	if (file_field(text, "VmSize:", &size) < 0)
		return 0;
	if (sum_kib(text, "RssAnon:", "VmSwap:", &out->anon_bytes) < 0 ||
	    sum_kib(text, "RssFile:", "RssShmem:", &out->file_bytes) < 0)
		return -1;
	return sum_kib(text, "VmPTE:", NULL, &out->page_table_bytes);
}

int proc_parse_anon_share(const char *text, uint64_t *bytes)
{
	return sum_kib(text, "Pss_Anon:", "SwapPss:", bytes);
}

/* A region is "/dev/zero (deleted)" or, from Linux 6.2, "[anon_shmem:ANY NAME]". So it is known as
 * whatever lies on the kernel's tmpfs and is neither a memfd nor a System V segment. */
static enum mapping_kind kind_of(const char *name, dev_t device, dev_t shmem_device)
{
	if (device != shmem_device)
		return !device && strcmp(name, "[vdso]\n") == 0 ? MAPPING_VDSO : MAPPING_OTHER;
	if (starts_with(name, "/memfd:"))
		return MAPPING_MEMFD;
	return starts_with(name, "/SYSV") ? MAPPING_OTHER : MAPPING_REGION;
}

/* "START-END PERMISSIONS OFFSET MAJOR:MINOR INODE NAME" */
int proc_parse_mapping(const char *line, dev_t shmem_device, struct mapping *out)
{
	uint64_t end, major_number, minor_number;
	const char *at = line;

	if (!strchr(line, '\n') || !take_number(&at, 16, "-", &out->start) ||
	    !take_number(&at, 16, " ", &end))
		return -1;
	at = skip_words(at, 1);
	if (!take_number(&at, 16, " ", &out->offset) || !take_number(&at, 16, ":", &major_number) ||
	    !take_number(&at, 16, " ", &minor_number) || !take_number(&at, 10, " \n", &out->inode))
		return -1;
	out->length = end - out->start;
	out->kind = kind_of(at + strspn(at, " "),
	                    makedev((unsigned)major_number, (unsigned)minor_number), shmem_device);
	return 0;
}

void proc_add_fdinfo(const char *line, struct fdinfo *sum)
{
	if (starts_with(line, "tfd:"))
		sum->epoll_items++;
	else if (starts_with(line, "inotify "))
		sum->inotify_watches++;
	else if (starts_with(line, "lock:"))
		sum->locks++;
	else if (!sum->complete && file_field(line, "ino:", &sum->inode) == 0)
		sum->complete = true;
	else if (file_field(line, "mnt_id:", &sum->mount_id) < 0)
		file_field(line, "scm_fds:", &sum->in_flight);
}

/* "NAME SIZE SOCKETS ...", for UNIX and, from Linux 5.15, for UNIX-STREAM. */
int proc_parse_unix_count(const char *text, uint64_t *count)
{
	*count = 0;
	if (!starts_with(text, "protocol"))
		return -1;
	for (const char *at = text; (at = strstr(at, "\nUNIX"));) {
		uint64_t sockets;
		at = skip_words(at + 1, 2);
		if (!take_number(&at, 10, " ", &sockets))
			return -1;
		*count += sockets;
	}
	return 0;
}

/* "ADDRESS: REFERENCES PROTOCOL FLAGS TYPE STATE INODE NAME" */
bool proc_is_pending_connection(const char *line)
{
	enum { SS_CONNECTING = 2 };
	const char *at = skip_words(line, 5);
	uint64_t state, inode;

	return take_number(&at, 16, " ", &state) && take_number(&at, 10, " \n", &inode) &&
	       state == SS_CONNECTING && !inode;
}

/* "SLOT: LOCAL REMOTE STATE SENT:RECEIVED TIMER RETRIES UID PROBES INODE ..." */
bool proc_parse_tcp_orphan(const char *line, uint64_t *queued_bytes)
{
	const char *at = skip_words(line, 4);
	uint64_t sent, received, inode;

	if (!take_number(&at, 16, ":", &sent) || !take_number(&at, 16, " ", &received))
		return false;
	at = skip_words(at, 4);
	*queued_bytes = sent + received;
	return take_number(&at, 10, " \n", &inode) && !inode;
}
