/* wire.c - the form in which specs and commands cross a channel. */
#include "contract/wire.h"

#include <string.h>

/* Runs `codec` on each item of a list. Every item takes bytes, so a false count ends at once. */
#define WIRE_LIST(wire, list, codec)                                                               \
	do {                                                                                       \
		uint32_t count = (uint32_t)(list)->count;                                          \
		wire_u32(wire, &count);                                                            \
		for (uint32_t i = 0; i < count && !(wire)->broken; i++)                            \
			codec(wire,                                                                \
			      (wire)->out ? &(list)->items[i] : LIST_ADD((wire)->arena, list));    \
	} while (0)

struct wire wire_writer(struct buffer *out)
{
	return (struct wire){ .out = out };
}

struct wire wire_reader(struct arena *arena, const struct buffer *bytes)
{
	return (struct wire){ .arena = arena, .at = bytes->data, .left = bytes->size };
}

int wire_finish(const struct wire *wire, struct error *err)
{
	if (wire->broken || wire->left)
		return error_set(err, ERROR_SYSTEM, "received a malformed request");
	return 0;
}

static const char *take(struct wire *wire, size_t size)
{
	const char *start = wire->at;

	wire->broken |= size > wire->left;
	if (wire->broken)
		return NULL;
	wire->at += size;
	wire->left -= size;
	return start;
}

static void wire_bytes(struct wire *wire, void *data, size_t size)
{
	if (wire->out) {
		buffer_add(wire->out, data, size);
		return;
	}
	const char *source = take(wire, size);
	if (source)
		memcpy(data, source, size);
}

void wire_u64(struct wire *wire, uint64_t *value)
{
	wire_bytes(wire, value, sizeof(*value));
}

void wire_u32(struct wire *wire, uint32_t *value)
{
	wire_bytes(wire, value, sizeof(*value));
}

static void wire_enum(struct wire *wire, uint32_t *value, uint32_t count)
{
	wire_u32(wire, value);
	wire->broken |= *value >= count;
}

void wire_bool(struct wire *wire, bool *value)
{
	uint32_t number = *value;

	wire_enum(wire, &number, 2);
	if (!wire->out)
		*value = number;
}

void wire_text(struct wire *wire, const char **text)
{
	uint32_t size = wire->out ? (uint32_t)strlen(*text) : 0;

	wire_u32(wire, &size);
	if (wire->out) {
		buffer_add(wire->out, *text, size);
		return;
	}
	const char *source = take(wire, size);
	wire->broken |= source && memchr(source, '\0', size);
	*text = wire->broken ? "" : arena_copy(wire->arena, source, size);
}

void wire_text_or_null(struct wire *wire, const char **text)
{
	bool present = *text;

	wire_bool(wire, &present);
	if (present)
		wire_text(wire, text);
}

void wire_strings(struct wire *wire, struct strings *list)
{
	WIRE_LIST(wire, list, wire_text);
}

static void wire_mount(struct wire *wire, struct mount_point *mount)
{
	wire_enum(wire, &mount->kind, MOUNT_KIND_COUNT);
	wire_text(wire, &mount->target);
	if (mount_has_source(mount))
		wire_text(wire, &mount->source);
	if (mount->kind == MOUNT_HOST_OVERLAY)
		wire_text(wire, &mount->upper_dir);
	wire_u64(wire, &mount->device);
	wire_u64(wire, &mount->inode);
	wire_u64(wire, &mount->size_bytes);
	wire_u32(wire, &mount->mode);
	wire_bool(wire, &mount->is_file);
	wire_bool(wire, &mount->read_only);
	wire_bool(wire, &mount->no_exec);
	wire_bool(wire, &mount->counts_as_disk);
}

static void wire_file(struct wire *wire, struct inner_file *file)
{
	wire_text(wire, &file->path);
	wire_text_or_null(wire, &file->text);
	wire_bool(wire, &file->keep_content);
	wire_bool(wire, &file->is_link);
}

static void wire_rlimit(struct wire *wire, struct rlimit_setting *setting)
{
	wire_u32(wire, &setting->resource);
	wire_u64(wire, &setting->soft);
	wire_u64(wire, &setting->hard);
}

static void wire_rule(struct wire *wire, struct rule *rule)
{
	wire_enum(wire, &rule->action, RULE_ACTION_COUNT);
	wire_u32(wire, &rule->errnum);
	wire_text(wire, &rule->calls);
	wire_text(wire, &rule->origin);
}

void wire_rules(struct wire *wire, struct rules *rules)
{
	WIRE_LIST(wire, rules, wire_rule);
}

void wire_prestart(struct wire *wire, struct prestart *prestart)
{
	wire_strings(wire, &prestart->argv);
	wire_strings(wire, &prestart->env);
	wire_bool(wire, &prestart->merged);
	wire_text_or_null(wire, &prestart->blank_file);
}

void wire_command(struct wire *wire, struct command *command)
{
	wire_strings(wire, &command->argv);
	wire_strings(wire, &command->env);
	wire_text(wire, &command->workdir);
	wire_u32(wire, &command->uid);
	wire_u32(wire, &command->gid);
	wire_enum(wire, &command->terminal, TERMINAL_MODE_COUNT);
	wire_u32(wire, &command->rows);
	wire_u32(wire, &command->columns);
	wire_u64(wire, &command->timeout_ms);
	wire_u64(wire, &command->cpu_time_ms);
	wire_u64(wire, &command->output_bytes);
	wire_bool(wire, &command->leave_running);
	wire_u64(wire, &command->memory_bytes);
	wire_prestart(wire, &command->prestart);
	wire_bool(wire, &command->saves_template);
	wire->broken |= command->argv.count == 0;
}

void wire_spec(struct wire *wire, struct spec *spec)
{
	wire_strings(wire, &spec->layers);
	wire_bool(wire, &spec->writable);
	wire_text_or_null(wire, &spec->upper_dir);
	wire_text_or_null(wire, &spec->root_bind.source);
	if (spec->root_bind.source)
		wire_mount(wire, &spec->root_bind);
	WIRE_LIST(wire, &spec->mounts, wire_mount);
	WIRE_LIST(wire, &spec->files, wire_file);
	wire_text(wire, &spec->hostname);
	wire_u32(wire, &spec->uid);
	wire_u32(wire, &spec->gid);
	wire_u64(wire, &spec->capabilities);
	wire_bool(wire, &spec->host_network);
	wire_bool(wire, &spec->hide_code);
	wire_u64(wire, &spec->memory_bytes);
	wire_u32(wire, &spec->cores);
	wire_bool(wire, &spec->memory_ends_process);
	wire_bool(wire, &spec->has_umask);
	wire_u32(wire, &spec->umask);
	wire_bool(wire, &spec->records_calls);
	wire_bytes(wire, &spec->limits, sizeof(spec->limits));
	WIRE_LIST(wire, &spec->rlimits, wire_rlimit);
	wire_rules(wire, &spec->rules);
	wire_prestart(wire, &spec->prestart);
	wire->broken |= (spec->layers.count && spec->root_bind.source) ||
	                spec->layers.count > SPEC_MAX_LAYERS;
}

void wire_pool(struct wire *wire, struct pool *pool)
{
	wire_u64(wire, &pool->memory_bytes);
	wire_u64(wire, &pool->millicores);
	wire_u64(wire, &pool->runs_per_hour);
	wire_u64(wire, &pool->spare_count);
	wire_u64(wire, &pool->spare_memory_bytes);
	wire_u64(wire, &pool->keeper_idle_ms);
	wire_u32(wire, &pool->root_uid);
	wire_text_or_null(wire, &pool->cgroup);
}

void wire_greeting(struct wire *wire, struct greeting *greeting)
{
	wire_u64(wire, &greeting->build);
	wire_u64(wire, &greeting->network);
	wire_pool(wire, &greeting->pool);
	wire_text(wire, &greeting->config_dir);
	wire_u32(wire, &greeting->kind);
	wire_text(wire, &greeting->image);
}
