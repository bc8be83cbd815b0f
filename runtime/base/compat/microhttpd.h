/* microhttpd.h - two statuses that libmicrohttpd before 0.9.74 has under older names. */
#pragma once

#include_next <microhttpd.h>

#ifndef MHD_HTTP_CONTENT_TOO_LARGE
#define MHD_HTTP_CONTENT_TOO_LARGE 413
#define MHD_HTTP_UNPROCESSABLE_CONTENT 422
#endif
