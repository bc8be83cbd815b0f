/* build.c - the routes that build an image, as Docker's classic builder answers them. */
#include "docker/build/build.h"

#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "docker/api/api.h"
#include "docker/container/fields.h"
#include "image/scratch.h"
#include "image/step_cache.h"

enum { TAR_BLOCK_BYTES = 512, TAR_MAGIC_OFFSET = 257 };

struct build_call {
	struct api_call *call;
	struct build_request request;
	bool is_quiet;
	int exit_code; /* of a RUN that failed */
};

static int send_output(void *context, int stream, const char *data, size_t size)
{
	const struct build_call *build = context;
	AUTO_BUFFER struct buffer text = { 0 };

	(void)stream;
	if (build->is_quiet)
		return 0;
	for (size_t i = 0; i < size; i++)
		buffer_add(&text, &data[i], data[i] != '\0');
	return api_send_line(build->call,
	                     json_pack("{so}", "stream", document_string(text.data ?: "")));
}

static void send_id(void *context, const char *digest)
{
	const struct build_call *build = context;

	api_send_line(build->call, json_pack("{s{ss+}}", "aux", "ID", "sha256:", digest));
	if (build->is_quiet)
		api_send_line(build->call, json_pack("{ss++}", "stream", "sha256:", digest, "\n"));
}

static void note_exit_code(void *context, int exit_code)
{
	((struct build_call *)context)->exit_code = exit_code;
}

static void send_failure(const struct build_call *build, const struct error *err)
{
	api_send_line(build->call,
	              json_pack("{s{so* so} so}", "errorDetail", "code",
	                        build->exit_code ? json_integer(build->exit_code) : NULL, "message",
	                        document_string(err->text), "error", document_string(err->text)));
}

static int work(void *context, const char *dir)
{
	const struct build_call *build = context;
	struct error err;

	if (build_dockerfile(build->call->store, &build->request, dir, &err))
		return 0;
	send_failure(build, &err);
	return 1;
}

static int check_parameters(const struct http_request *query, struct error *err)
{
	static const char *const absent[] = { "remote",     "extrahosts",  "memory",
		                              "cpuquota",   "cpushares",   "cpusetcpus",
		                              "cpusetmems", "shmsize",     "ulimits",
		                              "outputs",    "securityopt", "cgroupparent" };

	if (strcmp(http_parameter(query, "version"), "2") == 0)
		return error_set(err, ERROR_UNSUPPORTED,
		                 "BuildKit is not supported by tuckbox; set DOCKER_BUILDKIT=0");
	for (size_t i = 0; i < ARRAY_SIZE(absent); i++)
		if (http_switch(query, absent[i]) &&
		    !words_have("null []", http_parameter(query, absent[i])))
			return fields_refuse(err, "the build parameter %s", absent[i]);
	return 0;
}

static int read_pairs(const struct api_call *call, const char *name, struct strings *out,
                      struct error *err)
{
	const char *text = http_parameter(&call->request, name);
	json_auto_t *object = api_parse_object(text, strlen(text), name, err);

	*out = document_pairs(&call->store->arena, object);
	return object ? 0 : -1;
}

/* With `-f -`, Docker's client leaves out the padding of the tar's last file. */
static int pad_tar(int fd, struct error *err)
{
	char magic[5];
	struct stat info;

	if (pread(fd, magic, sizeof(magic), TAR_MAGIC_OFFSET) != sizeof(magic) ||
	    memcmp(magic, "ustar", sizeof(magic)) != 0)
		return 0;
	if (fstat(fd, &info) < 0 || ftruncate(fd, roundup(info.st_size, TAR_BLOCK_BYTES)) < 0)
		return error_errno(err, "store the context");
	return 0;
}

int api_build(struct api_call *call, struct error *err)
{
	const struct http_request *query = &call->request;
	struct build_call build = { call, .is_quiet = http_switch(query, "q") };
	AUTO_CLOSE int spool_fd = api_spool_body(call, err);

	build.request = (struct build_request){
		.context_fd = spool_fd,
		.dockerfile = http_parameter(query, "dockerfile"),
		.dockerfile_fd = -1,
		.tags = api_parameters(call, "t"),
		.target = http_parameter(query, "target"),
		.network = http_parameter(query, "networkmode"),
		.platform = http_parameter(query, "platform"),
		.pull = http_switch(query, "pull"),
		.no_cache = http_switch(query, "nocache"),
		.streams = STREAMS_NONE,
		.on_image = send_id,
		.on_failed_run = note_exit_code,
	};
	build.request.streams.sink = send_output;
	build.request.streams.context = &build;
	build.request.streams.cancel_fd = query->connection->fd;
	if (spool_fd < 0 || pad_tar(spool_fd, err) < 0 || check_parameters(query, err) < 0 ||
	    read_pairs(call, "buildargs", &build.request.arguments, err) < 0 ||
	    read_pairs(call, "labels", &build.request.labels, err) < 0)
		return -1;
	http_send_head(&call->request, 200, JSON_TYPE, HTTP_CHUNKED);
	if (scratch_run(&call->store->settings.paths, work, &build, err) < 0)
		send_failure(&build, err);
	return http_send_chunk(query, "", 0);
}

int api_build_prune(struct api_call *call, struct error *err)
{
	json_auto_t *filters = api_filters(call, err);

	if (!filters)
		return -1;
	if (json_object_size(filters))
		return fields_refuse(err, "a filter on the build cache");
	return api_send_json(
		call, 200,
		json_pack("{s[] sI}", "CachesDeleted", "SpaceReclaimed",
	                  (json_int_t)step_cache_trim(&call->store->settings.paths, 0)));
}
