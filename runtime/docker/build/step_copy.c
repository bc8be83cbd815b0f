/* step_copy.c - COPY, ADD and WORKDIR: files that tuckbox itself writes into a stage. */
#include <string.h>

#include "base/file.h"
#include "docker/build/mode.h"
#include "docker/build/steps.h"
#include "docker/container/fields.h"
#include "docker/container/program.h"
#include "docker/files/inside.h"
#include "docker/files/tar.h"
#include "docker/words.h"
#include "files/copy.h"
#include "files/inner_path.h"
#include "files/tar_reader.h"
#include "image/survey.h"
#include "image/transfer.h"
#include "sandbox/install_policy.h"

/* What a sandbox shows that is no file of its stage. */
#define NOT_OF_A_STAGE "proc\ndev\n" SURVEY_DESCRIPTION

struct copy_order {
	struct source_tree tree;
	struct strings patterns;
	struct sources sources;
	struct strings texts; /* of here-documents: names and contents by turns */
	const char *destination;
	bool into_directory, unpacks;
	const char *owner, *mode_text; /* or "" */
};

struct copy_work {
	const struct copy_order *order;
	struct tree_writer writer;
	const char *destination; /* with its links followed; "" for the root */
	bool into_directory;
	const char *name; /* of the present source */
};

static const char *path_of_file(struct arena *arena, const struct copy_work *work)
{
	return work->into_directory ? arena_format(arena, "%s/%s", work->destination, work->name)
	                            : work->destination;
}

/* The files of a whole root often come with these, which no container could see or use. */
static bool is_left_out(const char *path, mode_t mode)
{
	return S_ISCHR(mode) || S_ISBLK(mode) || inner_path_within(path, "/dev") ||
	       inner_path_within(path, "/proc");
}

static int make_destination(struct copy_work *work, struct error *err)
{
	if (is_left_out(work->destination, S_IFDIR))
		return 0;
	return tree_writer_open_directory(&work->writer, work->destination, err) < 0 ? -1 : 0;
}

static int put_node(struct copy_work *work, const char *path, struct tree_node node,
                    struct error *err)
{
	mode_apply(work->order->mode_text, &node.mode);
	node.mode &= S_IFMT | S_ISVTX | ACCESSPERMS;
	return is_left_out(path, node.mode) ? 0 : tree_writer_add(&work->writer, path, &node, err);
}

/* By its content, whatever its name. Rewinds `fd`. */
static bool is_archive(int fd)
{
	struct tar_reader reader = { 0 };
	struct error ignored;
	bool found = tar_reader_open(fd, &reader, &ignored) == 0 &&
	             tar_reader_next(&reader, &ignored) > 0;

	tar_reader_close(&reader);
	lseek(fd, 0, SEEK_SET);
	return found;
}

static int copy_entry(void *context, const struct tree_entry *entry, const char *below,
                      struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_COPY_SOURCE struct copy_source source = { .fd = -1 };
	struct copy_work *work = context;
	const char *destination = work->destination;

	if (copy_source_open(entry, &source) < 0)
		return error_errno(err, "read %.100s%.300s", work->name, below);
	/* The layers of an overlay each number their own files. */
	if (source.node.inode)
		source.node.inode ^= (uint64_t)entry->stat.st_dev << 40;
	if (*below)
		return put_node(work, arena_format(&arena, "%s%s", destination, below), source.node,
		                err);
	if (S_ISDIR(source.node.mode))
		return make_destination(work, err);
	if (work->order->unpacks && source.fd >= 0 && is_archive(source.fd))
		return tar_unpack(source.fd, work->writer.top_fd, destination, LINKS_IN_ROOT,
		                  is_left_out, err);
	return put_node(work, path_of_file(&arena, work), source.node, err);
}

static int write_all(struct copy_work *work, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	const struct copy_order *order = work->order;

	if (!work->into_directory && order->sources.count + order->texts.count / 2 > 1)
		return error_set(err, ERROR_INVALID,
		                 "with more than one source, the destination must end with a /");
	if (order->into_directory && make_destination(work, err) < 0)
		return -1;
	for (size_t i = 0; i < order->sources.count; i++) {
		work->name = order->sources.items[i].name;
		if (source_walk(&order->tree, &order->sources.items[i], copy_entry, work, err) < 0)
			return -1;
	}
	for (size_t i = 0; i < order->texts.count; i += 2) {
		const char *text = order->texts.items[i + 1];
		const struct tree_node node = { S_IFREG | 0644, .size = strlen(text),
			                        .data = text };

		work->name = order->texts.items[i];
		if (put_node(work, path_of_file(&arena, work), node, err) < 0)
			return -1;
	}
	return 0;
}

static json_t *write_inside(const void *context, const struct sandbox *sandbox, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	const struct copy_order *order = context;
	AUTO_CLOSE int dir_fd =
		file_open_in_root(sandbox->root_fd, order->destination, O_PATH | O_DIRECTORY, 0);
	struct copy_work work = {
		order,
		{ .top_fd = sandbox->root_fd,
		  .policy = { .links = LINKS_IN_ROOT, .replace = REPLACE_FILE_BY_FILE } },
		.destination = sources_follow(&arena, sandbox->root_fd, order->destination)
		                       ?: order->destination,
		.into_directory = order->into_directory || dir_fd >= 0,
	};
	int status = write_all(&work, err);

	tree_writer_close(&work.writer);
	return status < 0 ? NULL : json_object();
}

static int hash_entry(void *hash, const struct tree_entry *entry, const char *below,
                      struct error *err)
{
	AUTO_COPY_SOURCE struct copy_source source = { .fd = -1 };
	struct sha256_hex content = { "" };

	if (copy_source_open(entry, &source) < 0)
		return error_errno(err, "read %.300s", *below ? below + 1 : entry->name);
	if (source.fd >= 0 && transfer(source.fd, -1, TRANSFER_ALL, &content, err) < 0)
		return -1;
	stage_key_add(hash, below);
	sha256_add(hash, &source.node.mode, sizeof(source.node.mode));
	stage_key_add(hash, source.node.data ?: content.text);
	return 0;
}

/* Times are no part of it, so a fresh checkout finds the cache. */
static int make_key(const struct stage *stage, const struct copy_order *order,
                    const struct stage *from, struct sha256_hex *out, struct error *err)
{
	struct sha256 hash = stage_key(stage, order->unpacks ? "ADD" : "COPY");
	const char *facts[] = { order->destination, order->into_directory ? "/" : "", order->owner,
		                order->mode_text, from ? from->state.text : "" };

	stage_key_add_list(&hash, &(struct strings){ facts, ARRAY_SIZE(facts) });
	stage_key_add_list(&hash, &order->patterns);
	stage_key_add_list(&hash, &order->texts);
	for (size_t i = 0; i < order->sources.count && !from; i++) {
		stage_key_add(&hash, order->sources.items[i].name);
		if (source_walk(&order->tree, &order->sources.items[i], hash_entry, &hash, err) < 0)
			return -1;
	}
	*out = sha256_finish(&hash);
	return 0;
}

static int find_sources(struct arena *arena, struct copy_order *order, struct error *err)
{
	for (size_t i = 0; i < order->patterns.count; i++)
		if (sources_find(arena, &order->tree, order->patterns.items[i], &order->sources,
		                 err) < 0)
			return -1;
	return 0;
}

static int open_source_stage(struct builder *builder, struct stage *from, struct copy_order *order,
                             struct sandbox *out, struct error *err)
{
	struct plan plan;

	if (stage_open_files(builder, from, &plan, out, err) < 0 ||
	    ignore_parse(builder->arena, NOT_OF_A_STAGE, strlen(NOT_OF_A_STAGE),
	                 &order->tree.ignored, err) < 0)
		return -1;
	order->tree.top_fd = out->root_fd;
	return find_sources(builder->arena, order, err);
}

static int carry_out(struct builder *builder, struct stage *stage, struct copy_order *order,
                     struct stage *from, struct error *err)
{
	AUTO_SANDBOX struct sandbox source = SANDBOX_NONE, sandbox = SANDBOX_NONE;
	const struct inside_task task = { .work = write_inside, .context = order };
	struct sha256_hex key, key_after;
	struct plan plan;

	if (!from && find_sources(builder->arena, order, err) < 0)
		return error_remedy(err, "it must be in the context, and not in .dockerignore");

	int reused =
		make_key(stage, order, from, &key, err) ?: stage_reuse(builder, stage, &key, err);
	if (reused)
		return reused;
	/* Files have no owners here, but an owner that Docker would not find is still a mistake. */
	if ((from && open_source_stage(builder, from, order, &source, err) < 0) ||
	    stage_open_files(builder, stage, &plan, &sandbox, err) < 0 ||
	    program_set_user(builder->arena, &sandbox, order->owner, &plan.command, err) < 0)
		return -1;

	json_auto_t *done = inside_sandbox(&task, &sandbox, err);
	if (!done && err->errnum == ENOSPC)
		return install_policy_explain(&builder->store->settings, &plan.limits, LIMIT_DISK,
		                              "the copy", err);
	if (!done || make_key(stage, order, from, &key_after, err) < 0)
		return -1;
	/* A source changed meanwhile, so neither key stands for the copy. No build finds this one.
	 */
	if (strcmp(key.text, key_after.text) != 0)
		key = sha256_of(id_new(builder->arena), ID_SIZE);
	return stage_commit(builder, stage, &key, &plan, &sandbox, err);
}

static int add_source(struct arena *arena, const struct step *step, const char *word,
                      const struct strings *variables, struct copy_order *order, struct error *err)
{
	const struct heredoc *heredoc = NULL;
	const char *text;

	if (order->texts.count / 2 < step->heredocs.count)
		heredoc = &step->heredocs.items[order->texts.count / 2];
	if (heredoc && strcmp(word, heredoc->marker) == 0) {
		text = heredoc->is_quoted ? heredoc->body
		                          : words_expand_body(arena, heredoc->body, variables, err);
		strings_add(arena, &order->texts, heredoc->name);
		strings_add(arena, &order->texts, text);
		return text ? 0 : -1;
	}
	if (!(text = words_expand(arena, word, variables, err)))
		return -1;
	if (strstr(text, "://") || (order->unpacks && strncmp(text, "git@", 4) == 0))
		return fields_refuse(err, "%s from a URL", step->keyword);
	strings_add(arena, &order->patterns, text);
	return 0;
}

static int read_flags(struct arena *arena, const struct step *step, const struct strings *variables,
                      struct copy_order *order, struct error *err)
{
	if (!(order->owner = words_expand(arena, step_flag(step, "chown") ?: "", variables, err)) ||
	    !(order->mode_text =
	              words_expand(arena, step_flag(step, "chmod") ?: "", variables, err)))
		return -1;
	if (!mode_apply(order->mode_text, &(mode_t){ 0 }))
		return error_set(err, ERROR_INVALID,
		                 "--chmod takes a mode such as 755 or u+x, not '%.32s'",
		                 order->mode_text);
	return 0;
}

int step_copy(struct builder *builder, struct stage *stage, const struct step *step,
              struct stage *from, struct error *err)
{
	struct arena *arena = builder->arena;
	const struct strings variables = instruction_variables(&stage->config);
	struct copy_order order = { .tree = builder->context, .unpacks = step_is(step, "ADD") };
	struct strings words = { 0 };

	if (!instruction_read_list(arena, step->arguments, &words))
		words_split(arena, step->arguments, &words);
	if (words.count < 2)
		return error_set(err, ERROR_INVALID, "%s requires a source and a destination",
		                 step->keyword);
	for (size_t i = 0; i + 1 < words.count; i++)
		if (add_source(arena, step, words.items[i], &variables, &order, err) < 0)
			return -1;

	const char *path = words_expand(arena, words.items[words.count - 1], &variables, err);
	if (!path || read_flags(arena, step, &variables, &order, err) < 0)
		return -1;
	order.destination = instruction_path(&stage->config, path);
	order.into_directory = !*basename(path) || strcmp(basename(path), ".") == 0;
	if (carry_out(builder, stage, &order, from, err) < 0)
		return error_wrap(err, "%s failed", step->keyword);
	return 0;
}

int step_make_workdir(struct builder *builder, struct stage *stage, struct error *err)
{
	struct copy_order order = { .destination = stage->image.workdir,
		                    .into_directory = true,
		                    .owner = "",
		                    .mode_text = "" };

	return carry_out(builder, stage, &order, NULL, err);
}
