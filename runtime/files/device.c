/* device.c - which devices a sandbox may be given, and what /sys says of them. */
#include "files/device.h"

#include <limits.h>
#include <linux/major.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>

#include "base/file.h"

#define DEVICES "/sys/devices/"

enum { NVRAM_MINOR = 144, SNAPSHOT_MINOR = 231, MAX_ATTRIBUTE_BYTES = 4096 };

/* The kernel's classes of character devices that are as good as a block device, or as /dev/mem. */
#define STORAGE_CLASSES " bsg mtd nvme nvme-generic scsi_generic ubi "
#define MEMORY_CLASSES " dax msr "

/* What pyserial, libgpiod, i2c-tools, V4L2 and libdrm read. Others are not copied, since to read
 * an attribute can work the hardware. */
static const char *const attributes[] = {
	"dev",
	"uevent",
	"name",
	"index",
	"label",
	"ngpio",
	"modalias",
	"type",
	"interface",
	"idVendor",
	"idProduct",
	"bcdDevice",
	"manufacturer",
	"product",
	"serial",
	"busnum",
	"devnum",
	"bInterfaceNumber",
	"bNumInterfaces",
	"vendor",
	"device",
	"revision",
	"class",
	"subsystem_vendor",
	"subsystem_device",
};

bool device_is_harmless(const struct stat *node)
{
	const unsigned null_zero_full_random_urandom = 1 << 3 | 1 << 5 | 1 << 7 | 1 << 8 | 1 << 9;

	return S_ISCHR(node->st_mode) && major(node->st_rdev) == MEM_MAJOR &&
	       minor(node->st_rdev) < 32 &&
	       null_zero_full_random_urandom >> minor(node->st_rdev) & 1;
}

static const char *link_by_number(struct arena *arena, dev_t number)
{
	return arena_format(arena, "/sys/dev/char/%u:%u", major(number), minor(number));
}

/* The path of DIR/NAME with no links in it, or NULL. */
static const char *resolve(struct arena *arena, const char *dir, const char *name)
{
	AUTO_FREE char *real = realpath(arena_format(arena, "%s/%s", dir, name), NULL);

	return real ? arena_text(arena, real) : NULL;
}

static bool has_class(struct arena *arena, dev_t number, const char *classes)
{
	const char *class = resolve(arena, link_by_number(arena, number), "subsystem");

	return class && strstr(classes, arena_format(arena, " %s ", basename(class)));
}

static bool reaches_memory(struct arena *arena, dev_t number)
{
	return major(number) == MEM_MAJOR || number == makedev(MISC_MAJOR, NVRAM_MINOR) ||
	       number == makedev(MISC_MAJOR, SNAPSHOT_MINOR) ||
	       has_class(arena, number, MEMORY_CLASSES);
}

static bool is_own_terminal(dev_t number)
{
	AUTO_CLOSE int controlling = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	const int fds[] = { STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, controlling };

	for (size_t i = 0; i < ARRAY_SIZE(fds); i++) {
		unsigned behind;
		if (isatty(fds[i]) && ioctl(fds[i], TIOCGDEV, &behind) == 0 && behind == number)
			return true;
	}
	/* /dev/tty, /dev/console, /dev/ptmx, /dev/tty0 and /dev/vcs lead to whichever is in use. */
	return major(number) == TTYAUX_MAJOR || major(number) == VCS_MAJOR ||
	       number == makedev(TTY_MAJOR, 0);
}

int device_check(struct arena *arena, const char *path, const struct stat *node, struct error *err)
{
	const char *refusal = NULL;

	if (device_is_harmless(node))
		return 0;
	if (S_ISBLK(node->st_mode))
		refusal = "is a block device; mount it on the host, and bind the directory";
	else if (!S_ISCHR(node->st_mode))
		refusal = "is not a device; name one device, or bind a file or directory";
	else if (has_class(arena, node->st_rdev, STORAGE_CLASSES))
		refusal = "reaches a disk as a block device does, so no sandbox may have it";
	else if (reaches_memory(arena, node->st_rdev))
		refusal = "is a memory device, so no sandbox may have it";
	else if (is_own_terminal(node->st_rdev))
		refusal = "is your own terminal, or leads to it; --tty gives the program another";
	if (refusal)
		return error_set(err, ERROR_REFUSED, "%s %s", path, refusal);
	if (access(path, R_OK) == 0 || access(path, W_OK) == 0)
		return 0;
	return error_set(err, ERROR_REFUSED,
	                 "you may not open %s; join the group that owns it, and log in again",
	                 path);
}

/* Two devices can have a parent in common. */
static void add_once(struct arena *arena, struct inner_files *files, struct inner_file file)
{
	for (size_t i = 0; i < files->count; i++)
		if (strcmp(files->items[i].path, file.path) == 0)
			return;
	*LIST_ADD(arena, files) = file;
}

/* Libraries parse a link's text, so it stays as it is. What it leads to becomes a directory. */
static void copy_link(struct arena *arena, struct inner_files *files, const char *path)
{
	const char *real = resolve(arena, path, ".");
	char target[PATH_MAX] = "";

	if (!real || readlink(path, target, sizeof(target) - 1) < 0)
		return;
	add_once(arena, files, (struct inner_file){ .path = real });
	add_once(arena, files,
	         (struct inner_file){
			 .path = path, .text = arena_text(arena, target), .is_link = true });
}

static void copy_attribute(struct arena *arena, struct inner_files *files, const char *path)
{
	AUTO_BUFFER struct buffer text = { 0 };
	struct error ignored;
	struct stat seen;

	if (lstat(path, &seen) == 0 && S_ISREG(seen.st_mode) && (seen.st_mode & S_IROTH) &&
	    file_read(AT_FDCWD, path, MAX_ATTRIBUTE_BYTES, &text, &ignored) == 0)
		add_once(arena, files,
		         (struct inner_file){ .path = path,
		                              .text = arena_copy(arena, text.data, text.size) });
}

static void copy_directory(struct arena *arena, struct inner_files *files, const char *dir)
{
	static const char *const links[] = { "subsystem", "device", "driver" };
	const char *subsystem = resolve(arena, dir, "subsystem");

	for (size_t i = 0; i < ARRAY_SIZE(attributes); i++)
		copy_attribute(arena, files, arena_format(arena, "%s/%s", dir, attributes[i]));
	for (size_t i = 0; i < ARRAY_SIZE(links); i++)
		copy_link(arena, files, arena_format(arena, "%s/%s", dir, links[i]));
	if (!subsystem)
		return;
	/* A class lists its devices at its top, and a bus in a directory. */
	copy_link(arena, files, arena_format(arena, "%s/%s", subsystem, basename(dir)));
	copy_link(arena, files, arena_format(arena, "%s/devices/%s", subsystem, basename(dir)));
}

void device_add_sysfs(struct arena *arena, dev_t number, struct inner_files *files)
{
	const char *dir = resolve(arena, link_by_number(arena, number), ".");

	if (has_class(arena, number, " spidev "))
		copy_attribute(arena, files, "/sys/module/spidev/parameters/bufsiz");
	copy_link(arena, files, link_by_number(arena, number));
	/* Its parents say which board, USB plug or PCI card it is a part of. */
	for (; dir && strncmp(dir, DEVICES, strlen(DEVICES)) == 0;
	     dir = arena_copy(arena, dir, (size_t)(strrchr(dir, '/') - dir)))
		copy_directory(arena, files, dir);
}
