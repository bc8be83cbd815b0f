/* http_write.c - answers to a client of the Engine API. */
#include <inttypes.h>
#include <linux/sockios.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "base/file.h"
#include "docker/api/http.h"
#include "docker/container/system.h"

enum { FIRST_PAUSE_NS = 50000, LONGEST_PAUSE_NS = 50000000 };

static const char *reason_of(int status)
{
	static const struct {
		int status;
		const char *reason;
	} reasons[] = {
		{ 101, "UPGRADED" },
		{ 200, "OK" },
		{ 201, "Created" },
		{ 204, "No Content" },
		{ 304, "Not Modified" },
		{ 400, "Bad Request" },
		{ 403, "Forbidden" },
		{ 404, "Not Found" },
		{ 409, "Conflict" },
		{ 501, "Not Implemented" },
		{ 503, "Service Unavailable" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(reasons); i++)
		if (reasons[i].status == status)
			return reasons[i].reason;
	return "Internal Server Error";
}

static void begin_head(struct http_request *request, int status, const char *headers,
                       struct buffer *head)
{
	request->is_answered = true;
	request->is_last |= request->has_unread_body;
	buffer_format(head,
	              "HTTP/1.1 %d %s\r\nApi-Version: " API_VERSION "\r\nOstype: linux\r\n"
	              "Docker-Experimental: false\r\nServer: Docker/" DOCKER_VERSION
	              " (linux; " DOCKER_BUILD ")\r\n%s",
	              status, reason_of(status), headers);
}

static void write_head(struct http_request *request, int status, const char *headers,
                       int64_t body_bytes, struct buffer *head)
{
	begin_head(request, status, headers, head);
	if (body_bytes == HTTP_CHUNKED)
		buffer_add_text(head, "Transfer-Encoding: chunked\r\n");
	else if (status != 204 && status != 304)
		buffer_format(head, "Content-Length: %" PRId64 "\r\n", body_bytes);
	buffer_add_text(head, request->is_last ? "Connection: close\r\n\r\n" : "\r\n");
}

void http_send_head(struct http_request *request, int status, const char *headers,
                    int64_t body_bytes)
{
	AUTO_BUFFER struct buffer head = { 0 };

	write_head(request, status, headers, body_bytes, &head);
	file_write_fd(request->connection->fd, head.data, head.size);
}

void http_send(struct http_request *request, int status, const char *headers,
               const struct buffer *body)
{
	AUTO_BUFFER struct buffer answer = { 0 };

	write_head(request, status, headers, (int64_t)body->size, &answer);
	if (strcmp(request->method, "HEAD") != 0)
		buffer_add(&answer, body->data, body->size);
	file_write_fd(request->connection->fd, answer.data, answer.size);
}

int http_send_chunk(const struct http_request *request, const void *data, size_t size)
{
	AUTO_BUFFER struct buffer chunk = { 0 };

	buffer_format(&chunk, "%zx\r\n", size);
	buffer_add(&chunk, data, size);
	buffer_add_text(&chunk, "\r\n");
	return file_write_fd(request->connection->fd, chunk.data, chunk.size);
}

/* docker-py reads the head through a buffer and the stream from the bare socket, so it loses all
 * that one read returns along with the head. A read from a unix socket never goes past bytes that
 * carry a descriptor. So the head carries one, which means nothing and which the kernel drops. */
static void send_on_its_own(int fd, const struct buffer *head)
{
	AUTO_CLOSE int token = eventfd(0, EFD_CLOEXEC);
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(int))];
	} control = { .bytes = { 0 } };
	struct msghdr packet = { .msg_iov = &(struct iovec){ head->data, head->size },
		                 .msg_iovlen = 1,
		                 .msg_control = &control,
		                 .msg_controllen = sizeof(control) };

	control.header = (struct cmsghdr){ .cmsg_len = CMSG_LEN(sizeof(int)),
		                           .cmsg_level = SOL_SOCKET,
		                           .cmsg_type = SCM_RIGHTS };
	memcpy(control.bytes + CMSG_LEN(0), &token, sizeof(token));
	if (TEMP_FAILURE_RETRY(sendmsg(fd, &packet, MSG_NOSIGNAL)) < 0)
		file_write_fd(fd, head->data, head->size);
}

void http_hijack(struct http_request *request, const char *headers)
{
	AUTO_BUFFER struct buffer head = { 0 };

	request->is_last = true;
	begin_head(request, request->wants_upgrade ? 101 : 200, headers, &head);
	buffer_add_text(&head, request->wants_upgrade
	                               ? "Connection: Upgrade\r\nUpgrade: tcp\r\n\r\n"
	                               : "Connection: close\r\n\r\n");
	send_on_its_own(request->connection->fd, &head);
}

/* The read that ends at a hijack's head is a short one, and Node takes a short read from a closed
 * socket for the end of the stream. */
void http_await_reader(int fd)
{
	struct timespec pause = { .tv_nsec = FIRST_PAUSE_NS };

	for (int unread; ioctl(fd, SIOCOUTQ, &unread) == 0 && unread > 0;
	     pause.tv_nsec = MIN(2 * pause.tv_nsec, LONGEST_PAUSE_NS))
		if (ppoll(&(struct pollfd){ .fd = fd }, 1, &pause, NULL) != 0)
			return;
}
