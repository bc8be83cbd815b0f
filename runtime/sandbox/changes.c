/* changes.c - from an overlay's upper directory to the files of a layer. */
#include "sandbox/changes.h"

#include <sys/xattr.h>

#include "base/file.h"
#include "files/copy.h"

struct saver {
	const struct settings *settings;
	const struct spec *spec;
	struct sandbox below; /* the root as it was; opened when first needed */
};

static bool is_marked_opaque(int fd)
{
	const char *name = geteuid() == 0 ? "trusted.overlay.opaque" : "user.overlay.opaque";
	char value;

	return fgetxattr(fd, name, &value, 1) == 1 && value == 'y';
}

/* Whether the directory, or one of the `depth` above it, hides the layers. */
static int is_replaced(int dir_fd, size_t depth)
{
	AUTO_CLOSE int fd = fcntl(dir_fd, F_DUPFD_CLOEXEC, 0);

	for (; depth > 0 && fd >= 0; depth--) {
		if (is_marked_opaque(fd))
			return 1;
		AUTO_CLOSE int child_fd = take_fd(&fd);
		fd = openat(child_fd, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	}
	return fd < 0 ? -1 : 0;
}

static int put_whiteout(const struct copied_directory *dir, const char *name, struct error *err)
{
	if (mknodat(dir->copy_fd, name, S_IFCHR, 0) == 0)
		return 0;
	error_errno(err, "record that /%.200s/%s is deleted", dir->path, name);
	return error_remedy(err, "keep tuckbox's images on a local disk, not an overlay or NFS");
}

static int copy_whiteouts(DIR *upper, const struct copied_directory *dir, struct error *err)
{
	struct stat file;

	for (const struct dirent *entry; (entry = file_next_entry(upper));)
		if (fstatat(dirfd(upper), entry->d_name, &file, AT_SYMLINK_NOFOLLOW) == 0 &&
		    S_ISCHR(file.st_mode) && put_whiteout(dir, entry->d_name, err) < 0)
			return -1;
	return 0;
}

static int open_below(struct saver *saver, struct error *err)
{
	struct spec spec = { .layers = saver->spec->layers,
		             .hostname = saver->spec->hostname,
		             .limits = saver->spec->limits,
		             .rules = saver->spec->rules };

	if (saver->below.channel >= 0)
		return 0;
	return sandbox_open(saver->settings, &spec, SANDBOX_RUN, "(layers)", &saver->below, err);
}

static int hide_lost_names(struct saver *saver, const struct copied_directory *dir,
                           struct error *err)
{
	struct stat file;

	if (open_below(saver, err) < 0)
		return -1;
	AUTO_CLOSE int fd = file_open_beneath(saver->below.root_fd, dir->path, O_PATH, 0);
	AUTO_CLOSEDIR DIR *below = fd < 0 ? NULL : file_open_dir(fd, ".");
	if (!below && (errno == ENOENT || errno == ENOTDIR || errno == ELOOP))
		return 0;
	if (!below)
		return error_errno(err, "list the image's /%.200s", dir->path);
	for (const struct dirent *entry; (entry = file_next_entry(below));)
		if (fstatat(dir->copy_fd, entry->d_name, &file, AT_SYMLINK_NOFOLLOW) < 0 &&
		    put_whiteout(dir, entry->d_name, err) < 0)
			return -1;
	return 0;
}

static int record_deletions(void *context, const struct copied_directory *dir, struct error *err)
{
	AUTO_CLOSEDIR DIR *upper = file_open_dir(dir->source->dir_fd, dir->source->name);
	int replaced = upper ? is_replaced(dirfd(upper), dir->source->depth) : -1;

	if (replaced < 0)
		return error_errno(err, "read /%.200s", dir->path);
	/* Only where the kernel's overlayfs has redirect_dir on, and only for root. */
	if (fgetxattr(dirfd(upper), "trusted.overlay.redirect", NULL, 0) > 0)
		return error_set(err, ERROR_UNSUPPORTED,
		                 "/%.200s is a renamed directory of the image; copy it instead",
		                 dir->path);
	return replaced ? hide_lost_names(context, dir, err) : copy_whiteouts(upper, dir, err);
}

int changes_save(const struct settings *settings, const struct spec *spec,
                 const struct sandbox *sandbox, int dir_fd, const char *name, uint64_t max_bytes,
                 struct error *err)
{
	struct saver saver = { settings, spec, SANDBOX_NONE };
	const struct copy_rules rules = { .max_bytes = max_bytes,
		                          .untrusted = true,
		                          .keep_modes = true,
		                          .after_directory = record_deletions,
		                          .context = &saver };
	AUTO_CLOSE int upper_fd = sandbox_upper(sandbox, err);
	int status = upper_fd < 0 ? -1 : copy_tree(upper_fd, ".", dir_fd, name, &rules, err);

	sandbox_close(&saver.below);
	return status < 0 ? error_wrap(err, "save the changed files") : 0;
}
