/* metrics.c - what the server counts, in Prometheus' text format. */
#include "http/metrics.h"

#include <inttypes.h>

#include "base/file.h"

/* The last bucket has no bound. */
static const uint64_t bounds_ms[METRICS_BUCKET_COUNT - 1] = { 5,    10,   25,    50,    100,   250,
	                                                      1000, 2500, 10000, 30000, 300000 };

void metrics_count_run(struct metrics *metrics, const struct result *result)
{
	size_t bucket = 0;

	if (!result) {
		metrics->failed_runs++;
		return;
	}
	while (bucket < ARRAY_SIZE(bounds_ms) && result->duration_us > bounds_ms[bucket] * 1000)
		bucket++;
	metrics->runs[result->status]++;
	metrics->buckets[bucket]++;
	metrics->duration_us += result->duration_us;
	metrics->cpu_us += result->cpu_us;
}

static void describe(struct buffer *out, const char *name, const char *type, const char *help)
{
	buffer_format(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void write_one(struct buffer *out, const char *name, const char *type, const char *help,
                      double value)
{
	describe(out, name, type, help);
	buffer_format(out, "%s %.15g\n", name, value);
}

static void write_counts(struct buffer *out, const struct metrics *metrics)
{
	describe(out, "tuckbox_http_responses_total", "counter", "Replies, by HTTP status.");
	for (int code = 0; code < METRICS_MAX_CODE; code++)
		if (metrics->replies[code])
			buffer_format(out,
			              "tuckbox_http_responses_total{code=\"%d\"} %" PRIu64 "\n",
			              code, metrics->replies[code]);
	describe(out, "tuckbox_runs_total", "counter", "Runs, by verdict; error is tuckbox's own.");
	for (int status = 0; status <= STATUS_COUNT; status++)
		buffer_format(out, "tuckbox_runs_total{status=\"%s\"} %" PRIu64 "\n",
		              status < STATUS_COUNT ? status_name(status) : "error",
		              status < STATUS_COUNT ? metrics->runs[status] : metrics->failed_runs);
}

static void write_durations(struct buffer *out, const struct metrics *metrics)
{
	const char *name = "tuckbox_run_duration_seconds";
	uint64_t count = 0;

	describe(out, name, "histogram", "Wall-clock time of programs.");
	for (size_t i = 0; i < ARRAY_SIZE(bounds_ms); i++) {
		count += metrics->buckets[i];
		buffer_format(out, "%s_bucket{le=\"%g\"} %" PRIu64 "\n", name,
		              (double)bounds_ms[i] / 1e3, count);
	}
	count += metrics->buckets[ARRAY_SIZE(bounds_ms)];
	buffer_format(out, "%s_bucket{le=\"+Inf\"} %" PRIu64 "\n", name, count);
	buffer_format(out, "%s_sum %.6f\n", name, (double)metrics->duration_us / 1e6);
	buffer_format(out, "%s_count %" PRIu64 "\n", name, count);
}

void metrics_write(struct buffer *out, const struct metrics *metrics, const struct gauges *gauges)
{
	uint64_t resident_kib;
	struct error ignored;

	write_counts(out, metrics);
	write_durations(out, metrics);
	write_one(out, "tuckbox_run_cpu_seconds_total", "counter", "CPU time of programs.",
	          (double)metrics->cpu_us / 1e6);
	write_one(out, "tuckbox_running", "gauge", "Requests that are running.",
	          (double)gauges->running);
	write_one(out, "tuckbox_queued", "gauge", "Requests that wait to run.",
	          (double)gauges->queued);
	write_one(out, "tuckbox_connections", "gauge", "Open connections.",
	          (double)gauges->connections);
	if (file_read_number(AT_FDCWD, "/proc/self/status", "VmRSS:", &resident_kib, &ignored) == 0)
		write_one(out, "process_resident_memory_bytes", "gauge", "The server's own memory.",
		          (double)resident_kib * 1024);
}
