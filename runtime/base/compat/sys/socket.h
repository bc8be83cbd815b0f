/* sys/socket.h - glibc takes any kind of socket address without a cast, and musl does not. */
#pragma once

#include_next <sys/socket.h>

#ifndef __GLIBC__
#define bind(fd, address, ...) bind(fd, (const void *)(address), __VA_ARGS__)
#define connect(fd, address, ...) connect(fd, (const void *)(address), __VA_ARGS__)
#define getpeername(fd, address, ...) getpeername(fd, (void *)(address), __VA_ARGS__)
#define getsockname(fd, address, ...) getsockname(fd, (void *)(address), __VA_ARGS__)
#endif
