/* image_root.c - the files of a container's image, in a sandbox of their own. */
#include "docker/files/image_root.h"

int image_root_plan(const struct container *container, struct plan *out, struct error *err)
{
	struct store *store = container->store;
	struct request request = { .layout = LAYOUT_BARE,
		                   .image = container->image_id,
		                   .image_label = container->config.image,
		                   .net = "none" };

	strings_add(&store->arena, &request.args, "true");
	return plan_make(&store->arena, &store->settings, &request, out, err);
}

int image_root_open(const struct container *container, struct sandbox *out, struct error *err)
{
	struct plan plan;

	if (image_root_plan(container, &plan, err) < 0)
		return -1;
	return sandbox_open(&container->store->settings, &plan.spec, SANDBOX_RUN, plan.image.name,
	                    out, err);
}
