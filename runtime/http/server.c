/* server.c - the server's life: setting up, serving on libmicrohttpd, and draining. */
#include "http/server.h"

#include <malloc.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>

#include "base/file.h"
#include "http/handler.h"
#include "http/idle.h"
#include "http/private.h"
#include "settings/cores.h"

enum {
	RUNS_PER_CORE = 8,
	MAX_ADMIN_CALLS = 8,
	BODIES_IN_MEMORY = 8,
	MAX_REPLY_BYTES = 128 << 20,
	SPARE_CONNECTIONS = 256, /* for those that are being ended, or told that there is no room */
	STACK_BYTES = 512 << 10,
};

/* As many as fit in memory at their default limit, and few enough that each gets some CPU. */
static uint64_t default_max_running(const struct settings *settings)
{
	uint64_t memory_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize();
	uint64_t each_bytes = settings->defaults.value[LIMIT_MEMORY];
	uint64_t fitting = limit_in_force(each_bytes) ? memory_bytes / each_bytes : UINT64_MAX;

	return MAX(MIN(fitting, RUNS_PER_CORE * cores_allowed()), 2);
}

int server_open(struct arena *arena, const char *address, struct server *server, struct error *err)
{
	struct serve_settings *serve = &server->settings.serve;

	if (settings_load(arena, &server->settings, err) < 0)
		return -1;
	if (server->is_private) {
		serve->net = "outbound";
		serve->packages = true;
		serve->tokens.count = 0;
		serve->runs_per_minute = 0;
	}
	server->good_build = build_stamp();
	server->grant = (struct grant){ "serve",         serve->net, serve->profiles,
		                        serve->packages, NULL,       server->is_private };
	server->connections = (struct connections){
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.max_count = serve->max_connections,
		.max_reply_bytes = MAX_REPLY_BYTES,
		.max_body_bytes = BODIES_IN_MEMORY * MAX(serve->max_body_bytes, TRANSFER_MAX_BYTES),
	};
	queue_start(&server->runs, serve->max_running ?: default_max_running(&server->settings),
	            serve->max_queue, serve->runs_per_minute);
	server->runs.cores = cores_available(&server->settings.pool);
	queue_start(&server->batches, server->runs.cores + 1, serve->max_queue, 0);
	queue_start(&server->admin, MAX_ADMIN_CALLS, serve->max_queue, 0);
	if (admit_check_grant(&server->grant, err) < 0 ||
	    tokens_load(arena, serve, &server->tokens, err) < 0)
		return -1;
	return listener_open(arena, address ?: serve->listen, server->tokens.count,
	                     &server->listener, err);
}

static void on_connection(void *context, struct MHD_Connection *mhd, void **connection,
                          enum MHD_ConnectionNotificationCode event)
{
	struct server *server = context;

	if (event == MHD_CONNECTION_NOTIFY_STARTED)
		*connection = connections_add(
			&server->connections,
			MHD_get_connection_info(mhd, MHD_CONNECTION_INFO_CONNECTION_FD)
				->connect_fd);
	else
		connections_remove(&server->connections, *connection);
}

/* A session's name may hold an encoded slash, so paths are decoded a segment at a time. */
static size_t keep_escapes(void *context, struct MHD_Connection *mhd, char *text)
{
	(void)context, (void)mhd;
	return strlen(text);
}

/* Hundreds of threads would otherwise each keep an arena, and the largest body ever seen. */
static void tune_process(void)
{
	pthread_attr_t attributes;

	mallopt(M_ARENA_MAX, 2);
	mallopt(M_MMAP_THRESHOLD, 256 << 10);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	pthread_setattr_default_np(&attributes);
	pthread_attr_destroy(&attributes);
	file_raise_limit();
	signal(SIGPIPE, SIG_IGN);
}

static struct MHD_Daemon *start_daemon(struct server *server)
{
	const unsigned flags =
		MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC;
	struct MHD_OptionItem options[] = {
		{ MHD_OPTION_LISTEN_SOCKET, server->listener.fd, NULL },
		{ MHD_OPTION_CONNECTION_LIMIT,
		  (intptr_t)server->connections.max_count + SPARE_CONNECTIONS, NULL },
		{ MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)on_connection, server },
		{ MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)handler_end, server },
		{ MHD_OPTION_UNESCAPE_CALLBACK, (intptr_t)keep_escapes, NULL },
		{ MHD_OPTION_END, 0, NULL },
	};

	return MHD_start_daemon(flags, 0, NULL, NULL, handler_step, server, MHD_OPTION_ARRAY,
	                        options, MHD_OPTION_END);
}

static bool await_signal(const sigset_t *signals, long timeout_ms)
{
	return sigtimedwait(signals, NULL, &(struct timespec){ .tv_nsec = timeout_ms * 1000000 }) >
	       0;
}

int server_run(struct server *server, struct error *err)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGINT);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	tune_process();
	if (idle_watch(&server->runs, err) < 0 ||
	    (server->is_private && private_watch_owner(err) < 0))
		return -1;

	struct MHD_Daemon *daemon = start_daemon(server);
	if (!daemon)
		return error_errno(err, "start the server");
	while (!await_signal(&signals, 999)) {
		connections_sweep(&server->connections);
		malloc_trim(0);
	}

	/* A refused connection tells a proxy that it may safely try another server. */
	server->draining = true;
	MHD_quiesce_daemon(daemon);
	listener_refuse(&server->listener);
	while (connections_sweep(&server->connections) && !await_signal(&signals, 20))
		continue;
	connections_end_all(&server->connections);
	MHD_stop_daemon(daemon);
	close_slot(&server->listener.fd);
	return 0;
}
