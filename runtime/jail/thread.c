/* thread.c - starting init's other threads. */
#include "jail/thread.h"

#include <pthread.h>

enum { STACK_BYTES = 256 << 10 };

int thread_start(void *(*run)(void *context), void *context, struct error *err)
{
	pthread_attr_t small;
	pthread_t thread;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, STACK_BYTES);
	errno = pthread_create(&thread, &small, run, context);
	int status = errno ? error_errno(err, "start the watchdog's thread") : 0;
	pthread_attr_destroy(&small);
	return status;
}
