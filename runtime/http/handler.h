/* handler.h - taking a request through its checks, its body and its endpoint. */
#pragma once

#include <microhttpd.h>

/* libmicrohttpd's two callbacks. `context` is the server. */
enum MHD_Result handler_step(void *context, struct MHD_Connection *mhd, const char *path,
                             const char *method, const char *version, const char *data,
                             size_t *size, void **slot);
void handler_end(void *context, struct MHD_Connection *mhd, void **slot,
                 enum MHD_RequestTerminationCode why);
