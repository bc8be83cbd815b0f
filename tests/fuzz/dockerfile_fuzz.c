/* dockerfile_fuzz.c - any text, as a Dockerfile and as a .dockerignore, is read or refused. */
#include <string.h>

#include "docker/build/dockerfile.h"
#include "docker/build/ignore.h"
#include "docker/instruction.h"
#include "docker/words.h"
#include "fuzz.h"

static void apply_step(struct instruction_target *target, const struct step *step)
{
	const struct strings variables = instruction_variables(target);
	struct error err;

	if (!step->line || !*step->arguments || strchr(step->text, '\n'))
		abort();
	instruction_apply(target, step->text, &err);
	for (size_t i = 0; i < step->heredocs.count; i++)
		words_expand_body(target->arena, step->heredocs.items[i].body, &variables, &err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct instruction_target target = { .arena = &arena, .image = &(struct image){ 0 } };
	struct ignore_rules rules;
	struct dockerfile file;
	struct error err;

	if (dockerfile_parse(&arena, (const char *)data, size, &file, &err) == 0)
		for (size_t i = 0; i < file.count; i++)
			apply_step(&target, &file.items[i]);
	if (ignore_parse(&arena, (const char *)data, size, &rules, &err) == 0 &&
	    (ignore_check(&rules, "") != IGNORE_NOTHING ||
	     (ignore_check(&rules, "/a") == IGNORE_TREE &&
	      ignore_check(&rules, "/a/b/c.o") != IGNORE_TREE)))
		abort();
	return 0;
}
