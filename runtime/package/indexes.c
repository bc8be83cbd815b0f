/* indexes.c - from the host's settings to a list of indexes. */
#include "package/indexes.h"

#include <curl/curl.h>
#include <nettle/base64.h>
#include <string.h>

static const char *take_part(struct arena *arena, CURLU *url, CURLUPart part, unsigned flags)
{
	char *text = NULL;
	const char *copy = curl_url_get(url, part, &text, flags) ? NULL : arena_text(arena, text);

	curl_free(text);
	return copy;
}

bool indexes_split_url(struct arena *arena, const char *url, struct package_index *out)
{
	CURLU *parts = curl_url();
	bool valid =
		(strncasecmp(url, "http://", 7) == 0 || strncasecmp(url, "https://", 8) == 0) &&
		curl_url_set(parts, CURLUPART_URL, url, 0) == CURLUE_OK;

	if (valid) {
		out->host = take_part(arena, parts, CURLUPART_HOST, 0);
		out->origin = arena_format(
			arena, "%s://%s:%s", take_part(arena, parts, CURLUPART_SCHEME, 0),
			out->host, take_part(arena, parts, CURLUPART_PORT, CURLU_DEFAULT_PORT));
		out->user = take_part(arena, parts, CURLUPART_USER, CURLU_URLDECODE);
		out->password = take_part(arena, parts, CURLUPART_PASSWORD, CURLU_URLDECODE);
		curl_url_set(parts, CURLUPART_USER, NULL, 0);
		curl_url_set(parts, CURLUPART_PASSWORD, NULL, 0);
		out->url = take_part(arena, parts, CURLUPART_URL, CURLU_NO_DEFAULT_PORT);
	}
	curl_url_cleanup(parts);
	return valid && out->url;
}

/* Words that are no URL, such as Go's "direct", are skipped. */
static void add_urls(struct arena *arena, const char *urls, struct package_index index,
                     struct indexes *out)
{
	struct strings words = { 0 };

	strings_split(arena, &words, urls ? urls : "", " \t\n,|\"'");
	for (size_t i = 0; i < words.count; i++) {
		/* An image is untrusted, and could name a private server; so it needs TLS. */
		if (!index.configured && strncmp(words.items[i], "https://", 8) != 0)
			continue;
		if (!indexes_split_url(arena, words.items[i], &index))
			continue;
		if (index.url[strlen(index.url) - 1] != '/')
			index.url = arena_format(arena, "%s/", index.url);
		*LIST_ADD(arena, out) = index;
	}
}

static void add_built_in(struct arena *arena, const char *built_in, bool with_main,
                         struct indexes *out)
{
	struct strings lines = { 0 };

	strings_split(arena, &lines, built_in, "\n");
	for (size_t i = 0; i < lines.count; i++) {
		const char *label = arena_copy(arena, lines.items[i], strcspn(lines.items[i], " "));
		bool is_main = strcmp(label, "index") == 0;

		if (with_main || !is_main)
			add_urls(arena, lines.items[i] + strlen(label),
			         (struct package_index){ .label = is_main ? NULL : label }, out);
	}
}

static bool ends_with(const char *text, const char *suffix)
{
	return strlen(text) > strlen(suffix) &&
	       strcmp(text + strlen(text) - strlen(suffix), suffix) == 0;
}

static void add_scoped(struct arena *arena, const char *suffix, struct indexes *out)
{
	for (size_t i = 0; suffix && i < out->settings->count; i++) {
		const struct host_setting *setting = &out->settings->items[i];
		if (ends_with(setting->key, suffix))
			add_urls(
				arena, setting->value,
				(struct package_index){ .label = setting->key, .configured = true },
				out);
	}
}

/* Each is a directory, or the URL of a page of links. */
static void add_folders(struct arena *arena, const char *places, struct indexes *out)
{
	struct strings words = { 0 };

	strings_split(arena, &words, places ? places : "", " \t\n");
	for (size_t i = 0; i < words.count; i++) {
		struct package_index folder = { FOLDER_LABEL, .origin = "", .host = "",
			                        .configured = true };
		const char *place = words.items[i];

		folder.local = !indexes_split_url(arena, place, &folder);
		if (strncmp(place, "file://", 7) == 0)
			place += 7;
		if (folder.local)
			folder.url = arena_format(arena, "%s/", host_settings_expand(arena, place));
		*LIST_ADD(arena, out) = folder;
	}
}

static bool is_on(const char *value)
{
	return value && (strchr("1tTyY", value[0]) || strcasecmp(value, "on") == 0);
}

int indexes_find(struct arena *arena, const struct installer *installer,
                 const struct host_settings *settings, const char *built_in, struct indexes *out,
                 struct error *err)
{
	const struct package_index configured = { .configured = true };
	const char *main_urls = host_settings_first(settings, &installer->index);
	const char *ca = host_settings_first(settings, &installer->ca);
	bool offline = is_on(host_settings_first(settings, &installer->no_index));

	*out = (struct indexes){ .settings = settings,
		                 .ca = ca ? host_settings_expand(arena, ca) : NULL,
		                 .proxy = host_settings_first(settings, &installer->proxy),
		                 .no_proxy = host_settings_first(settings, &installer->no_proxy) };
	if (!offline) {
		add_urls(arena, main_urls, configured, out);
		add_built_in(arena, built_in, !main_urls, out);
	}
	if (!offline && (out->count == 0 || out->items[0].label))
		return error_set(
			err, ERROR_INVALID,
			"the host's settings give %s no http or https index; set %s to one",
			installer->name,
			installer->index.count ? installer->index.items[0] : "its index");
	if (!offline)
		add_urls(arena, host_settings_first(settings, &installer->extra_index), configured,
		         out);
	add_scoped(arena, installer->scope_suffix, out);
	add_folders(arena, host_settings_first(settings, &installer->folders), out);
	return 0;
}

static const char *basic_credentials(struct arena *arena, const char *user, const char *encoded)
{
	size_t size = BASE64_DECODE_LENGTH(strlen(encoded));
	uint8_t *password = arena_alloc(arena, size + 1);
	struct base64_decode_ctx decoder;

	base64_decode_init(&decoder);
	base64_decode_update(&decoder, &size, password, strlen(encoded), encoded);

	const char *pair = arena_format(arena, "%s:%.*s", user, (int)size, password);
	char *text = arena_alloc(arena, BASE64_ENCODE_RAW_LENGTH(strlen(pair)) + 1);
	base64_encode_raw(text, strlen(pair), (const uint8_t *)pair);
	return text;
}

/* The value of the key PLACE:NAME, where PLACE is the first `length` bytes of `place`. */
static const char *setting_at(const struct host_settings *settings, const char *place,
                              size_t length, const char *name)
{
	for (size_t i = settings->count; i-- > 0;) {
		const struct host_setting *setting = &settings->items[i];
		if (strncmp(setting->key, place, length) == 0 &&
		    strcmp(setting->key + length, name) == 0)
			return setting->value[0] ? setting->value : NULL;
	}
	return NULL;
}

/* In npm's order of preference. */
static const char *authorization_at(struct arena *arena, const struct host_settings *settings,
                                    const char *place, size_t length)
{
	const char *token = setting_at(settings, place, length, ":_authToken");
	const char *basic = setting_at(settings, place, length, ":_auth");
	const char *user = setting_at(settings, place, length, ":username");
	const char *password = setting_at(settings, place, length, ":_password");

	if (token)
		return arena_format(arena, "Authorization: Bearer %s", token);
	if (!basic && user && password)
		basic = basic_credentials(arena, user, password);
	return basic ? arena_format(arena, "Authorization: Basic %s", basic) : NULL;
}

/* Tries //HOST/PATH, and then each shorter path with and without its last slash. */
const char *indexes_authorization(struct arena *arena, const struct indexes *indexes,
                                  const char *url)
{
	const char *place = strstr(url, "//"), *field = NULL;

	for (size_t length = strcspn(place, "?#"); !field && length > strlen("//"); length--)
		if (place[length - 1] == '/' || strchr("/?#", place[length]))
			field = authorization_at(arena, indexes->settings, place, length);
	return field;
}
