/* install.h - carrying out the order for one layer; see engine/package_layer.h. */
#pragma once

#include "settings/settings.h"

/* Leaves threads running that use `arena` and `settings`, so the process must exit next. */
int install_serve(struct arena *arena, const struct settings *settings, struct error *err);
