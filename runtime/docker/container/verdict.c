/* verdict.c - the end of a command in Docker's terms. */
#include "docker/container/verdict.h"

#include <signal.h>

#include "engine/runlog.h"

struct verdict verdict_of(struct arena *arena, const struct result *result,
                          const struct error *failure)
{
	AUTO_BUFFER struct buffer lines = { 0 };
	struct verdict verdict = { .exit_code = 128 + SIGKILL, .reason = "" };
	int limit = result ? result_limit(result) : -1;

	if (result)
		verdict.exit_code = result->exit_code;
	else if (error_exit_code(failure) != 125)
		verdict.exit_code = error_exit_code(failure);
	verdict.out_of_memory = limit == LIMIT_MEMORY;

	if (!result)
		verdict.reason = arena_text(arena, failure->text);
	else if (limit >= 0 && !verdict.out_of_memory)
		verdict.reason =
			arena_format(arena, "ended at the %s limit of %s", limit_rows[limit].option,
		                     limit_format(limit, result->limits.value[limit]).text);
	if (result)
		result_add_notice_lines(&lines, result, TERMS_DOCKER);
	if (*verdict.reason)
		buffer_format(&lines, "tuckbox: %s\n", verdict.reason);
	verdict.lines = arena_text(arena, lines.size ? lines.data : "");
	return verdict;
}

void verdict_log(const struct container *container, const struct command *command,
                 const struct result *result, const struct error *failure)
{
	const struct request request = { .image = container->config.image,
		                         .args = command->argv,
		                         .env = command->env };

	runlog_add(&container->store->settings, &(struct runlog_entry){ .front = "docker",
	                                                                .request = &request,
	                                                                .result = result,
	                                                                .error = failure });
}
