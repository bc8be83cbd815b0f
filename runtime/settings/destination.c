/* destination.c - parsing and matching hosts, addresses and ranges. */
#include "settings/destination.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyz"

enum { LABEL_MAX = 63, IPV4_OFFSET = IPV4_PREFIX_BITS / 8 };

static struct range range_of_ipv4(const struct in_addr *address)
{
	struct range range = { .base.s6_addr = { [10] = 0xff, [11] = 0xff }, .bits = 128 };

	memcpy(&range.base.s6_addr[IPV4_OFFSET], address, sizeof(*address));
	return range;
}

struct range range_of(const struct sockaddr *address)
{
	if (address->sa_family == AF_INET)
		return range_of_ipv4(&((const struct sockaddr_in *)address)->sin_addr);
	return (struct range){ ((const struct sockaddr_in6 *)address)->sin6_addr, 128 };
}

static struct in6_addr first_bits(struct in6_addr address, unsigned bits)
{
	for (unsigned bit = bits; bit < 128; bit++)
		address.s6_addr[bit / 8] &= (uint8_t) ~(0x80U >> bit % 8);
	return address;
}

bool range_holds(const struct range *range, const struct in6_addr *address)
{
	struct in6_addr prefix = first_bits(*address, range->bits);

	return range_is_ipv4(range) == (bool)IN6_IS_ADDR_V4MAPPED(address) &&
	       IN6_ARE_ADDR_EQUAL(&prefix, &range->base);
}

/* Returns -1 unless `text` is digits alone and at most `max`. */
static long parse_number(const char *text, long max)
{
	size_t length = strspn(text, DIGITS);
	long value = length > 0 && length <= 5 && !text[length] ? strtol(text, NULL, 10) : -1;

	return value <= max ? value : -1;
}

/* Cuts the port and any brackets off `text`. Returns the host, or NULL. */
static char *split_port(char *text, uint16_t *port, struct error *err)
{
	char *colon = strchr(text, ':'), *bracket = strchr(text, ']');

	if (text[0] == '[' && bracket && colon && colon < bracket &&
	    (!bracket[1] || bracket[1] == ':')) {
		colon = bracket[1] ? bracket + 1 : NULL;
		*bracket = '\0';
		text++;
	} else if (colon != strrchr(text, ':')) {
		colon = NULL; /* a bare IPv6 address */
	}
	if (!colon)
		return text;

	long number = parse_number(colon + 1, UINT16_MAX);
	if (number < 1) {
		error_set(err, ERROR_INVALID, "a port is a number from 1 to 65535");
		return NULL;
	}
	*colon = '\0';
	*port = (uint16_t)number;
	return text;
}

static int parse_range(char *text, struct range *out, struct error *err)
{
	char *slash = strchr(text, '/');
	struct in_addr ipv4;
	long width = 128;

	if (slash)
		*slash = '\0';
	if (inet_pton(AF_INET, text, &ipv4) == 1) {
		*out = range_of_ipv4(&ipv4);
		width = 32;
	} else if (inet_pton(AF_INET6, text, &out->base) != 1) {
		return error_set(err, ERROR_INVALID,
		                 "write a host name, an address or a range, as in example.org, "
		                 "192.0.2.7 or 192.0.2.0/24");
	}
	long bits = slash ? parse_number(slash + 1, width) : width;
	if (bits < 0)
		return error_set(err, ERROR_INVALID, "a range ends in /0 to /%ld", width);
	out->bits = (unsigned)(128 - width + bits);
	out->base = first_bits(out->base, out->bits);
	return 0;
}

static int parse_name(char *text, struct destination *out, struct error *err)
{
	size_t length = strlen(text);
	struct in_addr ignored;

	if (length > 0 && text[length - 1] == '.')
		text[--length] = '\0';
	for (const char *label = text;; label++) {
		size_t size = strspn(label, LETTERS DIGITS "-_");
		label += size;
		if (size == 0 || size > LABEL_MAX || (*label && *label != '.') ||
		    length >= sizeof(out->name))
			return error_set(err, ERROR_INVALID,
			                 "write a host name in ASCII, as in example.org or "
			                 "*.example.org");
		if (!*label)
			break;
	}
	/* The resolver would read 0x7f.1 or 2130706433 as an address. */
	if (inet_aton(text, &ignored))
		return error_set(err, ERROR_INVALID, "write an address in full, as in 192.0.2.7");
	memcpy(out->name, text, length + 1);
	return 0;
}

static int parse_entry(const char *text, struct destination *out, struct error *err)
{
	char copy[HOST_NAME_SIZE + 16] = "";

	if (strstr(text, "://"))
		return error_set(err, ERROR_INVALID, "write the host alone, not a URL");
	if (strlen(text) >= sizeof(copy))
		return error_set(err, ERROR_INVALID, "a host name has at most %d characters",
		                 HOST_NAME_SIZE - 1);
	for (size_t i = 0; text[i]; i++)
		copy[i] = (char)(text[i] >= 'A' && text[i] <= 'Z' ? text[i] - 'A' + 'a' : text[i]);

	char *host = split_port(copy, &out->port, err);
	if (!host)
		return -1;
	if (strpbrk(host, ":/") || host[strspn(host, DIGITS ".")] == '\0')
		return parse_range(host, &out->range, err);
	out->subdomains = strncmp(host, "*.", 2) == 0;
	return parse_name(out->subdomains ? host + 2 : host, out, err);
}

int destination_parse(const char *text, struct destination *out, struct error *err)
{
	*out = (struct destination){ 0 };
	return parse_entry(text, out, err) < 0 ? error_wrap(err, "'%.300s'", text) : 0;
}

int destination_parse_host(const char *text, struct destination *out, struct error *err)
{
	if (strpbrk(text, "*/"))
		return error_set(err, ERROR_INVALID, "'%.300s' is not one host", text);
	return destination_parse(text, out, err);
}

int destinations_parse(struct arena *arena, const char *text, struct destinations *list,
                       struct error *err)
{
	struct strings entries = { 0 };

	strings_split(arena, &entries, text, ", \t\r\n");
	if (list->count + entries.count > DESTINATIONS_MAX)
		return error_set(err, ERROR_INVALID,
		                 "a list has at most %d entries; use *.DOMAIN or a range",
		                 DESTINATIONS_MAX);
	for (size_t i = 0; i < entries.count; i++)
		if (destination_parse(entries.items[i], LIST_ADD(arena, list), err) < 0)
			return -1;
	return 0;
}

static bool covers(const struct destination *entry, const struct destination *host)
{
	size_t length = strlen(host->name), wanted = strlen(entry->name);

	if (entry->port && host->port && entry->port != host->port)
		return false;
	if (length == 0 || wanted == 0)
		return length == wanted && range_holds(&entry->range, &host->range.base);
	if (!entry->subdomains)
		return strcmp(entry->name, host->name) == 0;
	return length > wanted && host->name[length - wanted - 1] == '.' &&
	       strcmp(host->name + length - wanted, entry->name) == 0;
}

bool destinations_cover(const struct destinations *list, const struct destination *host)
{
	for (size_t i = 0; i < list->count; i++)
		if (covers(&list->items[i], host))
			return true;
	return false;
}

struct destination_text destination_format(const struct destination *host)
{
	char address[INET6_ADDRSTRLEN], port[sizeof(":65535")] = "";
	const uint8_t *bytes = host->range.base.s6_addr;
	struct destination_text out;

	if (host->port)
		snprintf(port, sizeof(port), ":%u", host->port);
	if (host->name[0])
		snprintf(out.text, sizeof(out.text), "%s%s", host->name, port);
	else if (range_is_ipv4(&host->range))
		snprintf(out.text, sizeof(out.text), "%s%s",
		         inet_ntop(AF_INET, bytes + IPV4_OFFSET, address, sizeof(address)), port);
	else
		snprintf(out.text, sizeof(out.text), "[%s]%s",
		         inet_ntop(AF_INET6, bytes, address, sizeof(address)), port);
	return out;
}
