/* call.c - the wire form of a call. */
#include "engine/call.h"

#include <sys/mman.h>

#include "base/file.h"

/* Any bytes, or NULL. */
static void wire_content(struct wire *wire, const char **data, size_t *size)
{
	bool present = *data;
	uint32_t count = (uint32_t)*size;

	wire_bool(wire, &present);
	if (!present)
		return;
	wire_u32(wire, &count);
	if (wire->out) {
		buffer_add(wire->out, *data, count);
		return;
	}
	wire->broken |= count > wire->left;
	if (wire->broken)
		return;
	*data = arena_copy(wire->arena, wire->at, count);
	*size = count;
	wire->at += count;
	wire->left -= count;
}

static void wire_file_entry(struct wire *wire, struct file_entry *file)
{
	size_t size = (size_t)file->size;

	wire_text(wire, &file->path);
	wire_u32(wire, &file->type);
	wire_bool(wire, &file->executable);
	wire_u64(wire, &file->size);
	wire_content(wire, &file->data, &size);
	wire_text_or_null(wire, &file->omitted);
}

static void wire_files(struct wire *wire, struct file_entries *files)
{
	uint32_t count = (uint32_t)files->count;

	wire_u32(wire, &count);
	for (uint32_t i = 0; i < count && !wire->broken; i++)
		wire_file_entry(wire, wire->out ? &files->items[i] : LIST_ADD(wire->arena, files));
}

static void wire_limits(struct wire *wire, struct limits *limits)
{
	for (int i = 0; i < LIMIT_COUNT; i++)
		wire_u64(wire, &limits->value[i]);
}

static void wire_request(struct wire *wire, struct request *request)
{
	const char **texts[] = { &request->language, &request->file_name, &request->image,
		                 &request->workdir,  &request->profile,   &request->net,
		                 &request->session,  &request->lifecycle, &request->tenant };
	bool *switches[] = { &request->writable, &request->merge_output, &request->needs_gpu,
		             &request->discard_changes };

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		wire_text_or_null(wire, texts[i]);
	for (size_t i = 0; i < ARRAY_SIZE(switches); i++)
		wire_bool(wire, switches[i]);
	wire_content(wire, &request->code, &request->code_size);
	wire_strings(wire, &request->args);
	wire_strings(wire, &request->env);
	wire_strings(wire, &request->packages);
	wire_limits(wire, &request->limits);
	wire_u64(wire, &request->duration_ms);
	wire_u32(wire, &request->hops);
}

void wire_provider(struct wire *wire, struct provider *provider)
{
	wire_text(wire, &provider->name);
	wire_text(wire, &provider->origin);
	wire_text(wire, &provider->url);
	wire_text_or_null(wire, &provider->token_env);
	wire_text_or_null(wire, &provider->ca_file);
	wire_u32(wire, &provider->api);
}

void wire_call(struct wire *wire, struct call *call)
{
	wire_request(wire, &call->request);
	wire_limits(wire, &call->defaults);
	wire_content(wire, &call->input, &call->input_size);
	wire_files(wire, &call->transfer.in);
	wire_strings(wire, &call->transfer.wanted);
	wire_bool(wire, &call->transfer.only_changed);
	wire_bool(wire, &call->transfer.only_names);
	wire_u32(wire, &call->transfer.max_depth);
}

void wire_collected(struct wire *wire, struct transfer *transfer)
{
	wire_files(wire, &transfer->out);
	wire_bool(wire, &transfer->truncated);
}

int call_store(const struct buffer *bytes, struct error *err)
{
	AUTO_CLOSE int fd = memfd_create("call", MFD_CLOEXEC);

	if (fd < 0 || file_write_fd(fd, bytes->data, bytes->size) < 0 || lseek(fd, 0, SEEK_SET) < 0)
		return error_errno(err, "store a request");
	return take_fd(&fd);
}
