/* fetch.c - one GET or HEAD on an installer's behalf. */
#include "package/fetch.h"

#include <netdb.h>
#include <string.h>
#include <sys/stat.h>

#include "net/closed.h"

/* Where the confined relay has them. */
#define CA_PATH "/ca"
#define NETRC_PATH "/netrc"

enum { MAX_REDIRECTS = 10, CONNECT_TIMEOUT_S = 15, STALL_TIMEOUT_S = 120 };

/* One request of a chain of redirects. */
struct hop {
	struct arena *arena;
	const struct fetch *fetch;
	struct package_index place;
	bool trusted;
	struct destination refused; /* its port is 0 unless an address was */
	struct curl_slist *fields;
};

static void open_proxy(struct arena *arena, const char *proxy, struct destinations *open)
{
	const char *scheme_end = proxy ? strstr(proxy, "://") : NULL;
	struct package_index place;
	struct addrinfo *all;

	if (!proxy ||
	    !indexes_split_url(
		    arena, arena_format(arena, "http://%s", scheme_end ? scheme_end + 3 : proxy),
		    &place))
		return;

	const char *host = place.host + (place.host[0] == '[');
	if (getaddrinfo(arena_copy(arena, host, strcspn(host, "]")), NULL, NULL, &all) != 0)
		return;
	/* For a proxy with no port libcurl uses 1080, not 80, so every port is opened. */
	unsigned long port = strtoul(strrchr(place.origin, ':') + 1, NULL, 10);
	for (const struct addrinfo *one = all; one; one = one->ai_next)
		*LIST_ADD(arena, open) =
			(struct destination){ .range = range_of(one->ai_addr),
			                      .port = port == 80 ? 0 : (uint16_t)port };
	freeaddrinfo(all);
}

int upstream_prepare(struct arena *arena, const struct indexes *indexes, const struct strings *open,
                     struct upstream *out, struct error *err)
{
	static const char *const variables[] = { "http_proxy", "https_proxy", "HTTPS_PROXY",
		                                 "all_proxy", "ALL_PROXY" };
	const char *netrc = getenv("NETRC") ?: host_settings_expand(arena, "~/.netrc");
	struct stat ca;

	*out = (struct upstream){ .indexes = indexes };
	out->ca_is_directory = indexes->ca && stat(indexes->ca, &ca) == 0 && S_ISDIR(ca.st_mode);
	if (indexes->ca)
		*LIST_ADD(arena, &out->files) =
			(struct confined_path){ indexes->ca, CA_PATH, !out->ca_is_directory };
	*LIST_ADD(arena, &out->files) = (struct confined_path){ netrc, NETRC_PATH, true };
	for (size_t i = 0; i < open->count; i++)
		if (destinations_parse(arena, open->items[i], &out->open, err) < 0)
			return -1;
	open_proxy(arena, indexes->proxy, &out->open);
	for (size_t i = 0; i < ARRAY_SIZE(variables); i++)
		open_proxy(arena, getenv(variables[i]), &out->open);
	return 0;
}

static curl_socket_t open_socket(void *context, curlsocktype purpose, struct curl_sockaddr *to)
{
	struct hop *hop = context;
	/* The port has the same place in both families. */
	const struct destination address = { .range = range_of(&to->addr),
		                             .port = ntohs(
						     ((struct sockaddr_in *)&to->addr)->sin_port) };
	struct destinations closed = { 0 };
	struct error ignored;

	(void)purpose;
	if (!hop->trusted && !destinations_cover(&hop->fetch->upstream->open, &address)) {
		closed_add_fixed(hop->arena, &closed);
		if (closed_add_own(hop->arena, &closed, &ignored) < 0 ||
		    destinations_cover(&closed, &address)) {
			hop->refused = address;
			return CURL_SOCKET_BAD;
		}
	}
	return socket(to->family, to->socktype | SOCK_CLOEXEC, to->protocol);
}

static bool is_redirect(CURL *curl)
{
	long status = 0;

	curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
	return status / 100 == 3;
}

static size_t take_body(char *data, size_t one, size_t size, void *context)
{
	const struct fetch *fetch = context;

	(void)one;
	return is_redirect(fetch->curl) || fetch->sink(fetch->context, data, size) == 0 ? size : 0;
}

static void add_field(struct hop *hop, const char *field)
{
	if (field)
		hop->fields = curl_slist_append(hop->fields, field);
}

/* The host's credentials go only to the origin of an index. */
static void set_credentials(struct hop *hop)
{
	const struct indexes *indexes = hop->fetch->upstream->indexes;
	const struct package_index *best = NULL;
	CURL *curl = hop->fetch->curl;

	for (size_t i = 0; i < indexes->count; i++) {
		const struct package_index *index = &indexes->items[i];
		hop->trusted |= index->configured
		                        ? strcasecmp(index->host, hop->place.host) == 0
		                        : strcasecmp(index->origin, hop->place.origin) == 0;
		if (strcasecmp(index->origin, hop->place.origin) == 0 &&
		    (!best || strncmp(hop->place.url, index->url, strlen(index->url)) == 0))
			best = index;
	}
	if (best)
		add_field(hop, indexes_authorization(hop->arena, indexes, hop->place.url));
	if (hop->place.user) /* the link has its own */
		best = &hop->place;
	if (!best)
		return;
	if (best->user) {
		curl_easy_setopt(curl, CURLOPT_USERNAME, best->user);
		curl_easy_setopt(curl, CURLOPT_PASSWORD, best->password ? best->password : "");
	} else if (best->configured) {
		curl_easy_setopt(curl, CURLOPT_NETRC, (long)CURL_NETRC_OPTIONAL);
		curl_easy_setopt(curl, CURLOPT_NETRC_FILE, NETRC_PATH);
	}
}

static void set_route(CURL *curl, const struct upstream *upstream)
{
	const struct indexes *indexes = upstream->indexes;

	if (upstream->ca_is_directory)
		curl_easy_setopt(curl, CURLOPT_CAPATH, CA_PATH);
	else if (indexes->ca)
		curl_easy_setopt(curl, CURLOPT_CAINFO, CA_PATH);
	curl_easy_setopt(curl, CURLOPT_PROXY, indexes->proxy);
	curl_easy_setopt(curl, CURLOPT_NOPROXY, indexes->no_proxy);
	curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_TIMEOUT_S);
	curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)STALL_TIMEOUT_S);
	curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
	curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(curl, CURLOPT_USERAGENT, "tuckbox/" TUCKBOX_VERSION);
}

static int run_hop(struct hop *hop, struct error *err)
{
	const struct fetch *fetch = hop->fetch;
	CURL *curl = fetch->curl;

	curl_easy_reset(curl);
	set_route(curl, fetch->upstream);
	set_credentials(hop);
	add_field(hop,
	          fetch->accept ? arena_format(hop->arena, "Accept: %s", fetch->accept) : NULL);
	curl_easy_setopt(curl, CURLOPT_URL, hop->place.url);
	curl_easy_setopt(curl, CURLOPT_HTTPHEADER, hop->fields);
	curl_easy_setopt(curl, CURLOPT_NOBODY, (long)fetch->head_only);
	curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, fetch->compress ? "" : NULL);
	curl_easy_setopt(curl, CURLOPT_OPENSOCKETFUNCTION, open_socket);
	curl_easy_setopt(curl, CURLOPT_OPENSOCKETDATA, hop);
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_body);
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, fetch);

	CURLcode failure = curl_easy_perform(curl);
	curl_slist_free_all(hop->fields);
	if (failure && hop->refused.port)
		return error_set(
			err, ERROR_REFUSED,
			"the index led to %s, at the private address %s; to allow it, add that "
			"to [network] open in config.ini",
			hop->place.host, destination_format(&hop->refused).text);
	if (failure)
		return error_set(
			err, ERROR_SYSTEM,
			"%s: %s; check the host's settings for the index, its proxy and its CA",
			hop->place.origin, curl_easy_strerror(failure));
	return 0;
}

int fetch_run(struct arena *arena, struct fetch *fetch, struct error *err)
{
	for (int hops = 0; hops <= MAX_REDIRECTS; hops++) {
		struct hop hop = { .arena = arena, .fetch = fetch };
		char *next = NULL;

		if (!indexes_split_url(arena, fetch->url, &hop.place))
			return error_set(err, ERROR_REFUSED,
			                 "the index led to a URL that is not http");
		if (run_hop(&hop, err) < 0)
			return -1;
		curl_easy_getinfo(fetch->curl, CURLINFO_REDIRECT_URL, &next);
		if (!next)
			return 0;
		fetch->url = arena_text(arena, next);
	}
	return error_set(err, ERROR_SYSTEM, "the index redirects more than %d times",
	                 MAX_REDIRECTS);
}
