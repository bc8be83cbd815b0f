/* survey.c - what a squashfs file says of itself, and what its content shows. */
#include "image/survey.h"

#include <elf.h>
#include <string.h>

#include "catalog/architecture.h"
#include "image/squashfs.h"

#define USUAL_PATH "/usr/local/bin:/usr/bin:/bin"

/* The official container images name their version in a variable. bash is in nearly every image,
 * so it comes last. */
static const struct sign {
	const char *language, *variable, *program;
} signs[] = {
	{ "python", "PYTHON_VERSION", "python3" }, { "node", "NODE_VERSION", "node" },
	{ "ruby", "RUBY_VERSION", "ruby" },        { "go", "GOLANG_VERSION", "go" },
	{ "bash", "_BASH_VERSION", "bash" },
};

struct survey {
	struct arena *arena;
	int fd;
	struct image *image;
};

static const char *variable(const struct image *image, const char *name)
{
	size_t size = strlen(name);

	for (size_t i = image->env.count; i-- > 0;)
		if (strncmp(image->env.items[i], name, size) == 0 &&
		    image->env.items[i][size] == '=')
			return image->env.items[i] + size + 1;
	return NULL;
}

/* Where the image's PATH finds `program`, or NULL. */
static const char *find_program(const struct survey *survey, const char *program)
{
	const char *path = variable(survey->image, "PATH");
	struct strings dirs = { 0 };

	if (strchr(program, '/'))
		return program;
	strings_split(survey->arena, &dirs, path ? path : USUAL_PATH, ":");
	for (size_t i = 0; i < dirs.count && i < 64; i++) {
		const char *file = arena_format(survey->arena, "%s/%s", dirs.items[i], program);
		if (squashfs_real_name(survey->arena, survey->fd, file))
			return file;
	}
	return NULL;
}

static const char *architecture_of(const struct survey *survey, const char *program)
{
	const char *path = program ? find_program(survey, program) : NULL;
	AUTO_BUFFER struct buffer start = { 0 };
	struct error ignored;

	if (!path || squashfs_read(survey->fd, path, sizeof(Elf32_Ehdr), &start, &ignored) < 0 ||
	    start.size < sizeof(Elf32_Ehdr) || memcmp(start.data, ELFMAG, SELFMAG) != 0)
		return NULL;

	const unsigned char *bytes = (const unsigned char *)start.data;
	const unsigned char *field = bytes + offsetof(Elf32_Ehdr, e_machine);
	bool big = bytes[EI_DATA] == ELFDATA2MSB;
	uint16_t machine = (uint16_t)(field[big] | field[!big] << 8);
	const struct architecture *found = architecture_of_elf(machine, bytes[EI_CLASS]);
	return found ? found->name : arena_format(survey->arena, "elf-machine-%u", machine);
}

static void find_architecture(const struct survey *survey)
{
	struct image *image = survey->image;
	const char *programs[] = { "sh", "busybox", "env",
		                   image->entrypoint.count ? image->entrypoint.items[0] : NULL,
		                   image->cmd.count ? image->cmd.items[0] : NULL };

	for (size_t i = 0; !image->arch && i < ARRAY_SIZE(programs); i++)
		image->arch = architecture_of(survey, programs[i]);
}

static void set_language(struct image *image, const struct sign *sign, const char *version)
{
	image->language = sign->language;
	image->version = version && metadata_is_word(version) ? version : NULL;
}

static void find_language(const struct survey *survey)
{
	struct image *image = survey->image;

	for (size_t i = 0; !image->language && i < ARRAY_SIZE(signs); i++)
		if (variable(image, signs[i].variable))
			set_language(image, &signs[i], variable(image, signs[i].variable));

	/* A link may give the version away, as python3 -> python3.11 does. */
	for (size_t i = 0; !image->language && i < ARRAY_SIZE(signs); i++) {
		const char *path = find_program(survey, signs[i].program);
		const char *name =
			path ? squashfs_real_name(survey->arena, survey->fd, path) : NULL;
		if (name)
			set_language(image, &signs[i], strpbrk(name, "0123456789"));
	}
}

int survey_image(struct arena *arena, int fd, struct image *out, struct error *err)
{
	const struct survey survey = { arena, fd, out };
	AUTO_BUFFER struct buffer text = { 0 };
	struct squashfs_header header;

	*out = (struct image){ 0 };
	if (squashfs_read(fd, SURVEY_DESCRIPTION, METADATA_MAX_BYTES, &text, err) < 0) {
		if (err->kind != ERROR_NOT_FOUND)
			return -1;
	} else if (metadata_parse(arena, text.data, out, err) < 0) {
		return -1;
	}
	if (!out->created_s && squashfs_read_header(fd, &header))
		out->created_s = header.created_s;
	find_architecture(&survey);
	find_language(&survey);
	return 0;
}
