/* scan.h - the full scan: all memory that no cheap counter shows.
 *
 * A scan takes locks that a program can hold, and its cost is the program's to choose. So it runs
 * in a thread of its own, on a copy of the table of processes, and the first thread can pause a
 * sandbox that would run ahead of it. Only one thread at a time touches a struct scanner. */
#pragma once

#include <semaphore.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"
#include "jail/watchdog/messages.h"

struct process_weight {
	uint64_t mappings, vdso_start, vdso_length;
	uint64_t cpu_at_maps_us; /* its CPU time when those were read */
	bool maps_shared_memory;
	uint64_t anon_share_bytes; /* if the scan was asked for it */
	uint64_t kernel_bytes;     /* behind its mappings, descriptors and seccomp filters */
	uint64_t hoarded[HOARD_COUNT];
};

struct scanned_process {
	pid_t pid, thread, parent;
	bool borrows; /* see struct process */
	uint64_t cpu_us;
	struct process_weight weight;
};

/* One object of anonymous shared memory. It keeps all its pages while any part of it is mapped. */
struct region {
	uint64_t inode;
	uint64_t seen_bytes;  /* up to the furthest byte that was ever seen mapped */
	uint64_t worst_bytes; /* the most that it can have been made with */
};

struct region_mapping {
	uint64_t inode, offset, start, length;
	pid_t pid, thread;
};

/* The lengths of the regions that programs have asked for. */
struct region_requests {
	uint64_t total_bytes, largest_bytes;
};

struct scan {
	/* What to do */
	struct buffer processes; /* of struct scanned_process */
	bool paused;             /* the sandbox is, so its sockets may be peeked into */
	bool weighs_memory, weighs_anon, own_network;
	bool has_memfds;
	struct region_requests requests; /* since the last scan */
	uint64_t send_buffer_bytes;
	struct buffer host_mounts; /* of uint64_t */

	/* What was found */
	int status;
	struct error error;
	uint64_t cost_us;
	uint64_t ownerless_bytes; /* in regions' inodes, and sockets that no descriptor has */
	uint64_t unlinked_bytes;
	bool missed_descriptors; /* some are in flight where they cannot be peeked at */
	uint64_t region_size_bytes, region_mapped_bytes;
	struct buffer region_mappings; /* of struct region_mapping, by inode and offset */
	struct buffer memfd_inodes;    /* of uint64_t: those that are open, mapped or in flight */
};

/* What the scanning thread learns once about this kernel. */
struct kernel_facts {
	bool known;
	dev_t shmem_device;
	uint64_t shmem_mount, pipe_mount, anon_mount; /* as fdinfo numbers them */
	uint64_t max_pipe_bytes, send_buffer_bytes;
	uint64_t shares[HOARD_COUNT]; /* the most that one sandbox may hold */
	uint64_t own_filters;         /* the seccomp filters that tuckbox itself runs under */
};

struct scanner {
	int proc_fd;
	int done_fd; /* readable once the scan that was started is complete */
	sem_t start;
	struct scan scan;
	struct kernel_facts kernel;
	struct buffer regions;              /* of struct region, by inode */
	uint64_t unseen_region_bytes;       /* the most by which all regions exceed what was seen */
	struct region_requests unexplained; /* by the regions that the last scan found */
};

/* Starts the thread. */
int scanner_open(struct scanner *scanner, int proc_fd, struct error *err);

/* Hands scanner->scan to the thread, and takes it back once done_fd is readable. */
void scanner_start(struct scanner *scanner);
void scanner_finish(struct scanner *scanner);
