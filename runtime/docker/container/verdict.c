/* verdict.c - the end of a command in Docker's terms. */
#include "docker/container/verdict.h"

#include <signal.h>
#include <stdio.h>

#include "engine/runlog.h"

struct verdict verdict_of(const struct result *result, const struct error *failure)
{
	struct verdict verdict = { .exit_code = 128 + SIGKILL };
	int limit = result ? result_limit(result) : -1;

	if (result)
		verdict.exit_code = result->exit_code;
	else if (error_exit_code(failure) != 125)
		verdict.exit_code = error_exit_code(failure);
	verdict.out_of_memory = limit == LIMIT_MEMORY;

	if (!result)
		snprintf(verdict.reason, sizeof(verdict.reason), "%s", failure->text);
	else if (limit >= 0 && !verdict.out_of_memory)
		snprintf(verdict.reason, sizeof(verdict.reason), "ended at the %s limit of %s",
		         limit_rows[limit].option,
		         limit_format(limit, result->limits.value[limit]).text);
	if (*verdict.reason)
		snprintf(verdict.line, sizeof(verdict.line), "tuckbox: %s\n", verdict.reason);
	return verdict;
}

void verdict_log(const struct container *container, const struct command *command,
                 const struct result *result, const struct error *failure)
{
	const struct request request = { .image = document_text(container->record, "Config.Image"),
		                         .args = command->argv,
		                         .env = command->env };

	runlog_add(&container->store->settings, &(struct runlog_entry){ .front = "docker",
	                                                                .request = &request,
	                                                                .result = result,
	                                                                .error = failure });
}
