/* checks.c - trying each thing that tuckbox needs of a host. */
#include "doctor/checks.h"

#include <libgen.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "base/kernel.h"
#include "base/overlay.h"
#include "base/spawn.h"
#include "doctor/cure.h"
#include "doctor/trial.h"
#include "sandbox/keeper.h"
#include "seccomp/compile.h"
#include "settings/profile.h"

static const struct controller_row {
	const char *name;
	enum controller bit;
	const char *without;
} controllers[] = {
	{ "memory", CONTROLLER_MEMORY, "the watchdog enforces --memory" },
	{ "cpu", CONTROLLER_CPU, "the watchdog enforces --cpus" },
	{ "pids", CONTROLLER_PIDS, "an rlimit enforces --pids" },
	{ "io", CONTROLLER_IO, "--io-read and --io-write are refused" },
};

/* Each tries its own things when it is given the word "doctor". A minimal build lacks them. */
static const char *const siblings[] = { "tuckbox-net", "tuckbox-session", "tuckbox-plan" };

static bool record(struct doctor *doctor, int outcome, const char *name, const char *success,
                   const struct error *err)
{
	findings_add(&doctor->findings, outcome < 0 ? STATE_FAIL : STATE_OK, name, NULL, "%s",
	             outcome < 0 ? err->text : success);
	return outcome >= 0;
}

static bool check_settings(struct doctor *doctor)
{
	const struct paths *paths = &doctor->settings.paths;
	struct error err;

	if (settings_load(doctor->arena, &doctor->settings, &err) < 0)
		return record(doctor, -1, "settings", NULL, &err);
	const char *file = arena_format(doctor->arena, "%s/config.ini", paths->config);
	findings_add(&doctor->findings, STATE_OK, "settings", NULL, "%s%s", file,
	             access(file, F_OK) == 0 ? "" : " (absent)");
	doctor->profile = doctor->profile ? doctor->profile : doctor->settings.profile;
	/* The doctor's own runs stay on this host, and use up nobody's hourly allowance. */
	doctor->settings.routing = (struct route_settings){ 0 };
	doctor->settings.pool.runs_per_hour = 0;

	bool made = paths_make(paths->state, &err) == 0 && paths_make(paths->cache, &err) == 0 &&
	            paths_make(paths->runtime, &err) == 0;
	return record(doctor, made ? 0 : -1, "state", paths->state, &err);
}

static void check_profile(struct doctor *doctor)
{
	struct filter *filter = arena_alloc(doctor->arena, sizeof(*filter));
	struct profile profile;
	struct error err;
	int outcome = profile_load(doctor->arena, &doctor->settings.paths, doctor->profile,
	                           &profile, &err);

	if (outcome == 0)
		outcome = compile_filter(&profile.rules, filter, &err);
	record(doctor, outcome, "profile", doctor->profile, &err);
}

static void check_kernel(struct doctor *doctor)
{
	struct utsname name;

	uname(&name);
	bool old = kernel_check_version(&(struct error){ 0 }) < 0;
	findings_add(&doctor->findings, old ? STATE_FAIL : STATE_OK, "kernel",
	             old ? "install Linux " OLDEST_KERNEL " or later" : NULL, "Linux %s on %s",
	             name.release, name.machine);
}

static bool check_namespaces(struct doctor *doctor, const struct host *host)
{
	struct findings *findings = &doctor->findings;
	struct error err;
	bool work = trial_in_namespaces(NULL, NULL, &err) == 0;

	if (work)
		findings_add(findings, STATE_OK, "namespaces", NULL,
		             "user, mount, pid, net, ipc, uts and cgroup");
	else
		findings_add(findings, STATE_FAIL, "namespaces",
		             cure_namespaces(doctor->arena, host, err.errnum), "%s", err.text);
	if (!host->apparmor_restricts)
		findings_add(findings, STATE_OK, "apparmor", NULL,
		             "does not restrict user namespaces");
	else
		findings_add(findings, work ? STATE_OK : STATE_FAIL, "apparmor", NULL,
		             "restricts user namespaces%s",
		             work ? ", but not those of tuckbox"
		                  : " to the programs that a profile names");
	return work;
}

static void check_mounts(struct doctor *doctor, const struct host *host)
{
	struct findings *findings = &doctor->findings;
	struct error err;

	if (trial_in_namespaces(trial_overlay, NULL, &err) == 0)
		findings_add(findings, STATE_OK, "overlay", NULL, "mounts in a user namespace");
	else
		findings_add(findings, STATE_FAIL, "overlay",
		             "sudo modprobe overlay, or use a kernel built with CONFIG_OVERLAY_FS",
		             "%s", err.text);
	if (trial_in_namespaces(trial_fuse, NULL, &err) == 0)
		findings_add(findings, STATE_OK, "fuse", NULL, "images are mounted, not unpacked");
	else
		findings_add(findings, STATE_WARN, "fuse", cure_fuse(host, err.errnum),
		             "%s; images are unpacked once, which takes disk space", err.text);
}

static void check_containers(struct doctor *doctor)
{
	const char *containers = doctor->settings.paths.containers;
	char *dir = arena_text(doctor->arena, containers);
	struct error err;

	while (access(dir, F_OK) < 0 && dir[1])
		dir = dirname(dir);
	if (overlay_check_upper(dir, &err) == 0)
		findings_add(&doctor->findings, STATE_OK, "containers", NULL, "%s", containers);
	else
		findings_add(&doctor->findings, STATE_WARN, "containers", PATHS_MOVE_CONTAINERS,
		             "%s", err.text);
}

static void check_seccomp(struct doctor *doctor)
{
	struct rule list[] = { { RULE_ALLOW, 0, "*", "doctor" },
		               { RULE_ERRNO, EPERM, "getppid", "doctor" } };
	struct filter *filter = arena_alloc(doctor->arena, sizeof(*filter));
	struct error err;

	if (compile_filter(&(struct rules){ list, ARRAY_SIZE(list) }, filter, &err) == 0 &&
	    trial_apart(trial_seccomp, filter, &err) == 0)
		findings_add(&doctor->findings, STATE_OK, "seccomp", NULL,
		             "filters load and refuse");
	else if (err.errnum == EBUSY)
		findings_add(&doctor->findings, STATE_FAIL, "seccomp",
		             "under LXD or Incus, unset security.syscalls.intercept.*; "
		             "under WSL, set networkingMode=nat",
		             "another supervisor intercepts system calls, and the kernel allows "
		             "only one");
	else
		findings_add(&doctor->findings, STATE_FAIL, "seccomp",
		             "use a kernel built with CONFIG_SECCOMP_FILTER", "%s", err.text);
}

static void check_controllers(struct doctor *doctor, const struct host *host,
                              const struct keeper_facts *facts)
{
	for (size_t i = 0; i < ARRAY_SIZE(controllers); i++) {
		const struct controller_row *row = &controllers[i];
		const char *name = arena_format(doctor->arena, "%s controller", row->name);
		if (facts->controllers & row->bit)
			findings_add(&doctor->findings, STATE_OK, name, NULL,
			             "enabled for sandboxes");
		else
			findings_add(&doctor->findings, STATE_WARN, name,
			             facts->cgroup[0]
			                     ? cure_controller(doctor->arena, host, row->name)
			                     : NULL,
			             "missing, so %s", row->without);
	}
}

static void check_cgroup(struct doctor *doctor, const struct host *host)
{
	const char *setting = doctor->settings.pool.cgroup;
	struct keeper_facts facts;
	struct error err;

	if (!record(doctor, keeper_describe(&doctor->settings, &facts, &err), "keeper", "answers",
	            &err))
		return;
	if (facts.cgroup[0])
		findings_add(&doctor->findings, STATE_OK, "cgroup", NULL, "the keeper is in %s",
		             facts.cgroup);
	else
		findings_add(&doctor->findings, STATE_WARN, "cgroup",
		             setting ? "set cgroup = auto under [keeper] in config.ini"
		                     : cure_cgroup(doctor->arena, host),
		             "%s", facts.why_no_cgroup);
	check_controllers(doctor, host, &facts);
}

static void check_images(struct doctor *doctor)
{
	AUTO_BUFFER struct buffer names = { 0 };
	struct images list;
	struct error err;

	if (catalog_list(doctor->arena, &doctor->settings.paths, &list, &err) < 0) {
		record(doctor, -1, "images", NULL, &err);
		return;
	}
	for (size_t i = 0; i < list.count; i++) {
		const char *name = list.items[i].name;
		struct image image;
		if (catalog_find(doctor->arena, &doctor->settings.paths, name, &image, &err) < 0) {
			findings_add(&doctor->findings, STATE_WARN, "images", NULL, "%s", err.text);
			continue;
		}
		buffer_format(&names, "%s%s", names.size ? ", " : "", name);
		/* An image from elsewhere may have no echo. */
		if (!doctor->image || (image.recipe && strcmp(doctor->image, "bash") != 0))
			doctor->image = name;
	}
	if (names.size)
		findings_add(&doctor->findings, STATE_OK, "images", NULL, "%s", names.data);
	else
		findings_add(&doctor->findings, STATE_FAIL, "images",
		             "tuckbox image build bash, or tuckbox image import FILE bash",
		             "there are none");
}

static int ask_sibling(struct doctor *doctor, const char *path, struct error *err)
{
	AUTO_BUFFER struct buffer text = { 0 };
	AUTO_CLOSE int fd = memfd_create("findings", MFD_CLOEXEC);
	const struct spawn spawn = { .argv = (const char *[]){ path, "doctor", NULL },
		                     .fds = (int[]){ -1, fd, STDERR_FILENO },
		                     .fd_count = 3 };

	if (fd < 0)
		return error_errno(err, "create a file in memory");
	if (spawn_run(&spawn, err) < 0)
		return -1;
	lseek(fd, 0, SEEK_SET);
	if (file_read_fd(fd, 1 << 20, &text, err) < 0)
		return -1;
	findings_parse(&doctor->findings, text.data);
	return 0;
}

static void check_siblings(struct doctor *doctor)
{
	for (size_t i = 0; i < ARRAY_SIZE(siblings); i++) {
		const char *path = spawn_sibling(doctor->arena, siblings[i]);
		struct error err;
		if (access(path, F_OK) == 0 && ask_sibling(doctor, path, &err) < 0)
			record(doctor, -1, siblings[i], NULL, &err);
	}
}

static bool check_run(struct doctor *doctor)
{
	struct request request = { .image = doctor->image ? doctor->image : "bash" };
	struct outcome outcome;
	struct error err;

	strings_split(doctor->arena, &request.args, "echo sandbox ok", " ");
	int ran = checks_run(doctor, request, &outcome, &err);
	if (ran == 0 &&
	    (outcome.result.status != STATUS_OK || strcmp(outcome.output, "sandbox ok\n") != 0))
		ran = error_set(&err, ERROR_SYSTEM, "echo %s",
		                checks_describe(doctor->arena, &outcome));
	return record(doctor, ran, "run", "sandbox ok", &err);
}

bool checks_host(struct doctor *doctor)
{
	struct host host;
	bool settled = check_settings(doctor);

	host_examine(doctor->arena, &host);
	if (settled)
		check_profile(doctor);
	check_kernel(doctor);
	bool confinable = check_namespaces(doctor, &host);
	if (confinable)
		check_mounts(doctor, &host);
	check_seccomp(doctor);
	if (!settled)
		return false;
	if (confinable)
		check_cgroup(doctor, &host);
	check_containers(doctor);
	check_images(doctor);
	check_siblings(doctor);
	return check_run(doctor);
}
