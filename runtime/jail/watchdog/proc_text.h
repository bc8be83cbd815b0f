/* proc_text.h - parsing the files of /proc that the watchdog reads.
 *
 * A program chooses its own name and the names of its mappings and sockets, so none of those is
 * trusted to end a field. Each parser returns -1 for text that is cut short or lacks a field. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Times are in clock ticks. */
struct proc_stat {
	char state;
	pid_t parent;
	bool forked;     /* and has not called exec since */
	uint64_t faults; /* its own and those of the children that it has waited for */
	uint64_t user, system, children_user, children_system, threads, start;
	uint64_t resident_pages;
};

int proc_parse_stat(const char *text, struct proc_stat *out);

/* The sizes are 0 for a thread that has exited. */
struct proc_status {
	uint64_t anon_bytes; /* in memory or in swap */
	uint64_t file_bytes; /* mapped pages of files and of shared memory */
	uint64_t page_table_bytes, descriptor_slots, seccomp_filters;
};

int proc_parse_status(const char *text, struct proc_status *out);

/* From smaps_rollup: its share of the anonymous pages that it has, in memory or in swap. */
int proc_parse_anon_share(const char *text, uint64_t *bytes);

enum mapping_kind {
	MAPPING_OTHER,
	MAPPING_REGION, /* anonymous shared memory */
	MAPPING_MEMFD,
	MAPPING_VDSO,
};

struct mapping {
	enum mapping_kind kind;
	uint64_t start, length, offset, inode;
};

/* One line of maps. `shmem_device` is that of the kernel's own tmpfs, which a memfd shows. */
int proc_parse_mapping(const char *line, dev_t shmem_device, struct mapping *out);

struct fdinfo {
	uint64_t mount_id, inode;
	uint64_t in_flight; /* descriptors that wait in a unix socket */
	uint64_t epoll_items, inotify_watches, locks;
	bool complete;
};

/* Adds one line of fdinfo to `sum`, which starts zeroed. */
void proc_add_fdinfo(const char *line, struct fdinfo *sum);

/* From net/protocols: how many unix sockets exist, closed ones that a peer still refers to too. */
int proc_parse_unix_count(const char *text, uint64_t *count);

/* Whether a line of net/unix is a connection that has not been accepted yet. */
bool proc_is_pending_connection(const char *line);

/* For a line of net/tcp or net/tcp6: whether no descriptor has the socket, and what it holds. */
bool proc_parse_tcp_orphan(const char *line, uint64_t *queued_bytes);
