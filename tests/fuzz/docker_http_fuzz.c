/* docker_http_fuzz.c - a client's bytes as requests, whose bodies stay within their limit. */
#include <sys/mman.h>

#include "base/file.h"
#include "docker/api/http.h"
#include "docker/container/fields.h"
#include "fuzz.h"

enum { MAX_BODY_BYTES = 2000 };

static bool take_request(struct http_connection *connection)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUFFER struct buffer body = { 0 };
	struct http_request request;
	struct error err;

	if (http_read_head(&arena, connection, &request, &err) < 0)
		return false;
	request.expects_continue = false; /* the answer would land in the input */
	if (http_read_body(&request, MAX_BODY_BYTES, -1, &body, &err) < 0)
		return false;
	if (body.size > MAX_BODY_BYTES || connection->used > connection->input.size)
		abort();

	json_auto_t *parsed = body.size ? json_loadb(body.data, body.size, 0, NULL) : NULL;
	json_decref(fields_check(http_switch(&request, "exec") ? exec_fields : container_fields,
	                         parsed, &err));
	return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_CLOSE int fd = memfd_create("requests", MFD_CLOEXEC);
	struct http_connection connection = { .fd = fd };

	if (file_write_fd(fd, data, size) < 0 || lseek(fd, 0, SEEK_SET) < 0)
		abort();
	while (take_request(&connection))
		continue;
	buffer_free(&connection.input);
	return 0;
}
