/* main.c - tuckbox-docker-serve: the Engine API's socket, with a process for each connection.
 *
 * It keeps no state of its own: containers outlive it, and the command line sees the same ones. */
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "base/channel.h"
#include "base/options.h"
#include "base/signals.h"
#include "contract/report.h"
#include "docker/api/api.h"

#define USAGE "tuckbox docker-serve SOCKET"

enum { MAX_CONNECTIONS = 1024 };

struct server {
	int listen_fd, signal_fd;
	size_t connections;
};

static int listen_on(const char *path, struct error *err)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (!*path || strstr(path, "://") || strlen(path) >= sizeof(address.sun_path))
		return error_set(err, ERROR_INVALID,
		                 "'%.200s' cannot be a unix socket; give a path of up to %zu bytes",
		                 path, sizeof(address.sun_path) - 1);
	memcpy(address.sun_path, path, strlen(path));
	/* On Linux a socket's mode becomes that of the file which bind makes. */
	if (fd < 0 || fchmod(fd, 0600) < 0)
		return error_errno(err, "create a socket");

	channel_remove_stale(&address);
	if (bind(fd, &address, sizeof(address)) < 0 || listen(fd, SOMAXCONN) < 0)
		return errno == EADDRINUSE
		               ? error_set(err, ERROR_BUSY,
		                           "%s is in use, or is not a socket; choose another path",
		                           path)
		               : error_errno(err, "listen on %s", path);
	return take_fd(&fd);
}

static void serve_in_child(const struct server *server, int fd, pid_t parent)
{
	sigset_t none;

	close(server->listen_fd);
	close(server->signal_fd);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	if (prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) == 0 && getppid() == parent)
		api_serve(fd);
	_exit(0);
}

static void accept_connection(struct server *server)
{
	AUTO_CLOSE int fd = accept4(server->listen_fd, NULL, NULL, SOCK_CLOEXEC);
	pid_t parent = getpid();

	if (fd < 0)
		return;
	if (!channel_peer_is_owner(fd)) {
		api_turn_away(fd, 403,
		              "this socket serves only its owner, and nobody inside a sandbox");
		return;
	}
	pid_t child = server->connections < MAX_CONNECTIONS ? fork() : -1;
	if (child == 0)
		serve_in_child(server, fd, parent);
	if (child < 0)
		api_turn_away(fd, 503, "too many connections; close some, and try again");
	else
		server->connections++;
}

static void serve_until_signal(struct server *server)
{
	struct pollfd slots[] = { { server->listen_fd, POLLIN, 0 },
		                  { server->signal_fd, POLLIN, 0 } };
	struct signalfd_siginfo info;

	while (TEMP_FAILURE_RETRY(poll(slots, ARRAY_SIZE(slots), -1)) > 0) {
		if (slots[1].revents && read(server->signal_fd, &info, sizeof(info)) > 0 &&
		    info.ssi_signo != SIGCHLD)
			return;
		while (server->connections && waitpid(-1, NULL, WNOHANG) > 0)
			server->connections--;
		if (slots[0].revents)
			accept_connection(server);
	}
}

static int serve(const char *path, struct error *err)
{
	AUTO_STORE struct store store = { 0 };
	struct server server = { 0 };

	signal(SIGPIPE, SIG_IGN);
	server.signal_fd = signals_open((const int[]){ SIGCHLD, SIGINT, SIGTERM, 0 }, err);
	if (server.signal_fd < 0)
		return -1;
	/* A mistake in the settings shows now, and not at the first call. */
	if (container_store_open(&store, err) < 0 || (server.listen_fd = listen_on(path, err)) < 0)
		return -1;

	AUTO_FREE char *whole = realpath(path, NULL);
	report_line("serving; use DOCKER_HOST=unix://%s", whole ?: path);
	serve_until_signal(&server);
	unlink(path);
	return 0;
}

int main(int argc, char **argv)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct arguments arguments = { 0 };
	struct error err;

	if (options_scan(&arena, argv + (argc < 2 ? argc : 2), NULL, 0, &arguments, &err) < 0)
		return report_failure(&err, arguments.json);
	if (arguments.help) {
		puts("Usage: " USAGE "\n\n"
		     "Serves Docker's Engine API on a unix socket that only you can use.\n\n"
		     "Example:\n"
		     "  tuckbox docker-serve ~/docker.sock &\n"
		     "  export DOCKER_HOST=unix://$HOME/docker.sock\n\n"
		     "The manual is tuckbox-docker(1).");
		return 0;
	}
	if (options_expect(&arena, &arguments, 1, 1, USAGE, &err) < 0)
		return report_failure(&err, arguments.json);

	const char *path = arguments.words.items[0];
	return serve(path + (strncmp(path, "unix://", 7) == 0 ? 7 : 0), &err) < 0
	               ? report_failure(&err, arguments.json)
	               : 0;
}
