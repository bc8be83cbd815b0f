/* notation.c - times, sizes and signals as Docker reads and writes them. */
#include "docker/notation.h"

#include <ctype.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

/* Nanoseconds in 64 bits reach the year 2262. */
#define MAX_SECONDS 9e9

int64_t time_now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return (int64_t)now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

struct notation time_format(int64_t time_ns)
{
	time_t seconds = time_ns / NS_PER_SECOND;
	struct notation out;
	struct tm parts;

	size_t size = strftime(out.text, sizeof(out.text), "%FT%T", gmtime_r(&seconds, &parts));
	snprintf(out.text + size, sizeof(out.text) - size, ".%09dZ",
	         abs((int)(time_ns % NS_PER_SECOND)));
	return out;
}

struct notation time_in_local_zone(int64_t time_ns)
{
	time_t seconds = time_ns / NS_PER_SECOND;
	struct notation out;
	struct tm parts;

	strftime(out.text, sizeof(out.text), "%F %T %z %Z", localtime_r(&seconds, &parts));
	return out;
}

struct notation time_since(int64_t time_ns)
{
	enum { MINUTE = 60, HOUR = 60 * MINUTE, DAY = 24 * HOUR };
	static const struct {
		int64_t below_s, unit_s; /* with no unit, `words` stand alone */
		const char *words;
	} spans[] = {
		{ 1, 0, "Less than a second" },
		{ 2, 0, "1 second" },
		{ MINUTE, 1, "seconds" },
		{ 2LL * MINUTE, 0, "About a minute" },
		{ HOUR, MINUTE, "minutes" },
		{ 2LL * HOUR, 0, "About an hour" },
		{ 2LL * DAY, HOUR, "hours" },
		{ 14LL * DAY, DAY, "days" },
		{ 60LL * DAY, 7LL * DAY, "weeks" },
		{ 730LL * DAY, 30LL * DAY, "months" },
		{ INT64_MAX, 365LL * DAY, "years" },
	};
	int64_t seconds = (time_now_ns() - time_ns) / NS_PER_SECOND;
	struct notation out;
	size_t i = 0;

	if (seconds >= HOUR)
		seconds += HOUR / 2;
	while (seconds >= spans[i].below_s)
		i++;
	if (spans[i].unit_s)
		snprintf(out.text, sizeof(out.text), "%" PRId64 " %s", seconds / spans[i].unit_s,
		         spans[i].words);
	else
		snprintf(out.text, sizeof(out.text), "%s", spans[i].words);
	return out;
}

/* Reads ".DIGITS" if it is there. */
static int64_t take_fraction_ns(const char **at)
{
	int64_t fraction_ns = 0;

	if (**at != '.')
		return 0;
	for (int64_t weight = NS_PER_SECOND / 10; isdigit((unsigned char)*++*at); weight /= 10)
		fraction_ns += (**at - '0') * weight;
	return fraction_ns;
}

/* Z, +HH, +HHMM or +HH:MM. musl's strptime knows only one of these, or none. */
static bool parse_zone(const char *text, int64_t *offset_s)
{
	struct tm zone = { 0 };
	const char *at = *text == '+' || *text == '-' ? strptime(text + 1, "%H", &zone) : NULL;

	if (at && *at)
		at = strptime(at + (*at == ':'), "%M", &zone);
	*offset_s = (*text == '-' ? -60L : 60L) * (zone.tm_hour * 60 + zone.tm_min);
	return at ? !*at : strcmp(text, "Z") == 0;
}

static bool parse_date(const char *text, int64_t *out_ns)
{
	struct tm parts = { .tm_isdst = -1 };
	const char *at = strptime(text, "%Y-%m-%d", &parts);

	if (at && *at == 'T' && (at = strptime(at, "T%H:%M", &parts)) && *at == ':')
		at = strptime(at, ":%S", &parts);
	if (!at)
		return false;

	int64_t fraction_ns = take_fraction_ns(&at), offset_s = 0;
	bool zoned = *at;
	if (zoned && !parse_zone(at, &offset_s))
		return false;

	int64_t seconds = zoned ? timegm(&parts) - offset_s : mktime(&parts);
	if (seconds < 0 || (double)seconds > MAX_SECONDS)
		*out_ns = seconds < 0 ? 0 : INT64_MAX;
	else
		*out_ns = seconds * NS_PER_SECOND + fraction_ns;
	return true;
}

static bool parse_seconds(const char *text, int64_t *out_ns)
{
	const char *at = text + strspn(text, "0123456789");

	if (at == text || strtod(text, NULL) > MAX_SECONDS)
		return false;
	*out_ns = strtoll(text, NULL, 10) * NS_PER_SECOND + take_fraction_ns(&at);
	return !*at;
}

static bool parse_span(const char *text, int64_t *out_ns)
{
	double seconds = 0;
	char *end = NULL;

	for (const char *at = text; isdigit((unsigned char)*at); at = ++end) {
		double count = strtod(at, &end);
		if (strncmp(end, "ms", 2) == 0) {
			count /= 1000;
			end++;
		}
		if (!*end || !strchr("hms", *end))
			return false;
		seconds += count * (*end == 'h' ? 3600 : *end == 'm' ? 60 : 1);
	}
	if (!end || *end || seconds > MAX_SECONDS)
		return false;
	*out_ns = time_now_ns() - (int64_t)(seconds * NS_PER_SECOND);
	return true;
}

int time_parse(const char *text, int64_t *out_ns, struct error *err)
{
	if (parse_date(text, out_ns) || parse_seconds(text, out_ns) || parse_span(text, out_ns))
		return 0;
	return error_set(err, ERROR_INVALID, "failed to parse value as time or duration: \"%.64s\"",
	                 text);
}

int64_t time_of(const char *text)
{
	int64_t time_ns = 0;

	return parse_date(text, &time_ns) ? time_ns : 0;
}

int size_parse(const char *text, int64_t *out, struct error *err)
{
	static const char prefixes[] = "kmgtp";
	char *unit;
	double bytes = strtod(text, &unit);

	unit += *unit == ' ';
	const char *prefix = *unit ? strchr(prefixes, tolower((unsigned char)*unit)) : NULL;
	if (prefix) {
		bytes *= (double)(1LL << (10 * (prefix - prefixes + 1)));
		unit += strcasecmp(unit + 1, "ib") == 0 ? 2 : 1;
	}
	if (!isdigit((unsigned char)*text) || (*unit && strcasecmp(unit, "b") != 0) || bytes > 9e18)
		return error_set(err, ERROR_INVALID, "invalid size: '%.64s'", text);
	*out = (int64_t)bytes;
	return 0;
}

struct notation size_format(double bytes, enum size_style style)
{
	static const char *const units[2][5] = { { "B", "kB", "MB", "GB", "TB" },
		                                 { "B", "KiB", "MiB", "GiB", "TiB" } };
	bool binary = style == SIZE_BINARY;
	double step = binary ? 1024 : 1000;
	struct notation out;
	size_t i = 0;

	for (; bytes >= step && i + 1 < ARRAY_SIZE(units[0]); i++)
		bytes /= step;
	snprintf(out.text, sizeof(out.text), "%.*g%s", style == SIZE_SHORT ? 3 : 4, bytes,
	         units[binary][i]);
	return out;
}

int signal_parse(const char *text, struct error *err)
{
	const char *name = strncasecmp(text, "SIG", 3) == 0 ? text + 3 : text;
	int64_t number = 0;

	if (strncasecmp(name, "RTMIN", 5) == 0 && (!name[5] || integer_parse(name + 5, &number)))
		number = number >= 0 && number < NSIG ? number + SIGRTMIN : 0;
	else if (strcasecmp(name, "IO") == 0)
		number = SIGIO;
	else if (!integer_parse(text, &number))
		for (number = SIGSYS; number > 0; number--)
			if (strcasecmp(name, sigabbrev_np((int)number) ?: "") == 0)
				break;
	if (number <= 0 || number >= NSIG)
		return error_set(err, ERROR_INVALID, "invalid signal: %.64s", text);
	return (int)number;
}

bool integer_parse(const char *text, int64_t *out)
{
	char *end;

	errno = 0;
	long long number = strtoll(text, &end, 10);
	if (end == text || *end || errno || isspace((unsigned char)*text))
		return false;
	*out = number;
	return true;
}
