/* flags_values.c - the value of each kind of flag, as the Engine API wants it. */
#include <string.h>

#include "docker/cli/flags.h"
#include "docker/container/fields.h"
#include "docker/notation.h"
#include "docker/port_notation.h"
#include "files/inner_path.h"

/* `text` is a copy that may be cut up. */
struct value {
	struct arena *arena;
	const struct flag *flag;
	char *text;
	json_t *out;
};

const char *flags_host_path(struct arena *arena, const char *path)
{
	AUTO_FREE char *dir = *path == '.' ? getcwd(NULL, 0) : NULL;

	return dir ? inner_path_resolve(arena, arena_format(arena, "%s/%s", dir, path)) : path;
}

static int set(const struct value *value, json_t *field)
{
	document_set(value->out, value->flag->path, field);
	return 0;
}

static int append(const struct value *value, json_t *item)
{
	document_append(value->out, value->flag->path, item);
	return 0;
}

/* Keys may hold dots, so they cannot be part of a path. */
static int put(const struct value *value, const char *key, json_t *member)
{
	json_auto_t *mended = document_string(key);

	if (!json_is_object(document_get(value->out, value->flag->path)))
		set(value, json_object());
	return json_object_set_new(document_get(value->out, value->flag->path),
	                           json_string_value(mended), member);
}

static int parse_switch(const char *text, struct error *err)
{
	if (words_have("1 t T true True TRUE", text) || words_have("0 f F false False FALSE", text))
		return strchr("1tT", *text) != NULL;
	return error_set(err, ERROR_INVALID, "strconv.ParseBool: parsing \"%.64s\": invalid syntax",
	                 text);
}

static int store_switch(const struct value *value, struct error *err)
{
	int truth = parse_switch(value->text, err);

	return truth < 0 ? -1 : set(value, json_boolean(truth));
}

static int store_text(const struct value *value, struct error *err)
{
	(void)err;
	return set(value, document_string(value->text));
}

static int store_texts(const struct value *value, struct error *err)
{
	(void)err;
	return append(value, document_string(value->text));
}

static int store_words(const struct value *value, struct error *err)
{
	(void)err;
	return set(value, json_pack("[o]", document_string(value->text)));
}

static int store_integer(const struct value *value, struct error *err)
{
	int64_t number;

	if (!integer_parse(value->text, &number))
		return error_set(err, ERROR_INVALID,
		                 "strconv.ParseInt: parsing \"%.64s\": invalid syntax",
		                 value->text);
	return set(value, json_integer(number));
}

static int store_size(const struct value *value, struct error *err)
{
	int64_t bytes = -1;

	if ((strcmp(value->text, "-1") != 0 || strcmp(value->flag->name, "memory-swap") != 0) &&
	    size_parse(value->text, &bytes, err) < 0)
		return -1;
	return set(value, json_integer(bytes));
}

static int store_cpus(const struct value *value, struct error *err)
{
	char *end;
	double cores = strtod(value->text, &end);

	if (end == value->text || *end || !(cores >= 0 && cores < 1e6))
		return error_set(err, ERROR_INVALID, "failed to parse %.64s as a rational number",
		                 value->text);
	return set(value, json_integer((json_int_t)(cores * 1e9 + 0.5)));
}

static int store_pair(const struct value *value, struct error *err)
{
	char *rest = value->text;
	const char *key = strsep(&rest, strcmp(value->flag->name, "tmpfs") == 0 ? ":" : "=");

	if (!*key)
		return error_set(err, ERROR_INVALID, "empty name");
	return put(value, key, document_string(rest ?: ""));
}

static const char *port_key(const struct value *value, const struct port_range *range,
                            unsigned index)
{
	return arena_format(value->arena, "%u/%s", range->first + index, range->protocol);
}

static int store_port(const struct value *value, struct error *err)
{
	struct port_range range;

	if (port_range_parse(value->text, &range, err) < 0)
		return -1;
	for (unsigned i = 0; range.first + i <= range.last; i++)
		put(value, port_key(value, &range, i), json_object());
	return 0;
}

/* Cuts off what follows the last colon. Without one, it takes all. */
static const char *take_last(char **text)
{
	char *start = *text, *colon = strrchr(start, ':');

	if (!colon) {
		*text = strchr(start, '\0');
		return start;
	}
	*colon = '\0';
	return colon + 1;
}

/* [[ADDRESS:][HOSTPORTS]:]PORTS[/PROTOCOL] */
static int store_binding(const struct value *value, struct error *err)
{
	char *address = value->text;
	const char *inside = take_last(&address), *outside = take_last(&address);
	struct port_range range, host = { 0 };

	if (port_range_parse(inside, &range, err) < 0 ||
	    (*outside && strcmp(outside, "0") != 0 && port_range_parse(outside, &host, err) < 0))
		return -1;
	if (range.last - range.first >= PORTS_MAX_COUNT)
		return error_set(err, ERROR_INVALID, "at most %d ports can be published",
		                 PORTS_MAX_COUNT);
	if (host.first && host.last - host.first != range.last - range.first)
		return error_set(err, ERROR_INVALID, "the two ranges must be of the same length");
	if (*address == '[')
		address = arena_copy(value->arena, address + 1, strcspn(address + 1, "]"));
	for (unsigned i = 0; range.first + i <= range.last; i++) {
		const char *key = port_key(value, &range, i);
		document_set(value->out, arena_format(value->arena, "ExposedPorts.%s", key),
		             json_object());
		document_append(value->out,
		                arena_format(value->arena, "%s.%s", value->flag->path, key),
		                json_pack("{so so}", "HostIp", document_string(address), "HostPort",
		                          host.first ? json_sprintf("%u", host.first + i)
		                                     : json_string("")));
	}
	return 0;
}

static int store_filter(const struct value *value, struct error *err)
{
	char *rest = value->text;
	const char *name = strsep(&rest, "=");

	if (!rest)
		return error_set(err, ERROR_INVALID, "bad format of filter (expected name=value)");

	json_t *values =
		json_incref(json_object_get(document_get(value->out, value->flag->path), name))
			?: json_array();
	json_array_append_new(values, document_string(rest));
	return put(value, name, values);
}

static int store_rate(const struct value *value, struct error *err)
{
	char *rate = value->text;
	const char *device = strsep(&rate, ":");
	int64_t bytes;

	if (!rate || strncmp(device, "/dev/", 5) != 0 || size_parse(rate, &bytes, err) < 0)
		return error_set(err, ERROR_INVALID,
		                 "the correct format is <device-path>:<number>[<unit>]");
	return append(value, json_pack("{so sI}", "Path", document_string(device), "Rate",
	                               (json_int_t)bytes));
}

static int store_ulimit(const struct value *value, struct error *err)
{
	char *hard_text = value->text;
	const char *name = strsep(&hard_text, "="), *soft_text = strsep(&hard_text, ":");
	int64_t soft, hard;

	if (!soft_text || !integer_parse(soft_text, &soft) ||
	    !integer_parse(hard_text ?: soft_text, &hard))
		return error_set(err, ERROR_INVALID,
		                 "invalid ulimit argument; write NAME=SOFT[:HARD]");
	return append(value, json_pack("{so sI sI}", "Name", document_string(name), "Hard",
	                               (json_int_t)hard, "Soft", (json_int_t)soft));
}

static int store_device(const struct value *value, struct error *err)
{
	char *rest = value->text;
	const char *host = strsep(&rest, ":"),
		   *path = rest && *rest == '/' ? strsep(&rest, ":") : host;

	if (*host != '/' || (rest && (!*rest || rest[strspn(rest, "rwm")])))
		return error_set(err, ERROR_INVALID, "write /HOST[:/PATH][:rwm]");
	return append(value, json_pack("{so so so}", "PathOnHost", document_string(host),
	                               "PathInContainer", document_string(path),
	                               "CgroupPermissions", document_string(rest ?: "rwm")));
}

/* One field of a line of CSV. */
static char *next_field(char **rest)
{
	char *close = *rest && **rest == '"' ? strchr(*rest + 1, '"') : NULL;

	if (!close || (close[1] && close[1] != ','))
		return strsep(rest, ",");

	char *field = *rest + 1;
	*rest = close[1] ? close + 2 : NULL;
	*close = '\0';
	return field;
}

static int store_mount_field(struct arena *arena, char *text, json_t *mount, struct error *err)
{
	static const struct flag keys[] = {
		{ "type", 0, FLAG_TEXT, "Type", "", NULL },
		{ "source src", 0, FLAG_TEXT, "Source", "", NULL },
		{ "target dst destination", 0, FLAG_TEXT, "Target", "", NULL },
		{ "readonly ro", 0, FLAG_SWITCH, "ReadOnly", "", NULL },
		{ "consistency", 0, FLAG_TEXT, "Consistency", "", NULL },
		{ "bind-propagation", 0, FLAG_TEXT, "BindOptions.Propagation", "", NULL },
		{ "volume-nocopy", 0, FLAG_SWITCH, "VolumeOptions.NoCopy", "", NULL },
		{ "tmpfs-size", 0, FLAG_SIZE, "TmpfsOptions.SizeBytes", "", NULL },
	};
	const char *key = strsep(&text, "=");

	if (text && strcmp(key, "tmpfs-mode") == 0) {
		document_set(mount, "TmpfsOptions.Mode", json_integer(strtol(text, NULL, 8)));
		return 0;
	}
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (words_have(keys[i].name, key) && (text || keys[i].kind == FLAG_SWITCH))
			return flag_store(arena, &keys[i], text ?: "true", mount, err);
	if (!text)
		return error_set(err, ERROR_INVALID,
		                 "invalid field '%.64s' must be a key=value pair", key);
	return fields_refuse(err, "the key '%.64s'", key);
}

static int store_mount(const struct value *value, struct error *err)
{
	json_auto_t *mount = json_pack("{ss}", "Type", "volume");

	for (char *rest = value->text, *field; (field = next_field(&rest));)
		if (store_mount_field(value->arena, field, mount, err) < 0)
			return -1;
	if (*document_text(mount, "Source") == '.')
		document_set(mount, "Source",
		             document_string(flags_host_path(value->arena,
		                                             document_text(mount, "Source"))));
	return append(value, json_incref(mount));
}

int flag_store(struct arena *arena, const struct flag *flag, const char *text, json_t *out,
               struct error *err)
{
	static int (*const stores[FLAG_KIND_COUNT])(const struct value *, struct error *) = {
		[FLAG_SWITCH] = store_switch,    [FLAG_TEXT] = store_text,
		[FLAG_TEXTS] = store_texts,      [FLAG_INTEGER] = store_integer,
		[FLAG_OPTIONAL] = store_integer, [FLAG_SIZE] = store_size,
		[FLAG_CPUS] = store_cpus,        [FLAG_WORDS] = store_words,
		[FLAG_PAIRS] = store_pair,       [FLAG_SET] = store_port,
		[FLAG_FILTERS] = store_filter,   [FLAG_MOUNTS] = store_mount,
		[FLAG_RATES] = store_rate,       [FLAG_ULIMITS] = store_ulimit,
		[FLAG_DEVICES] = store_device,   [FLAG_PORTS] = store_binding,
	};

	return stores[flag->kind](&(struct value){ arena, flag, arena_text(arena, text), out },
	                          err);
}
