/* requests.h - what the keeper does for its clients. */
#pragma once

#include "keeper/keeper.h"

/* Answers every request that has come, but those that wait for an image to be unpacked. */
void requests_serve(struct keeper *keeper);

/* Makes way for a new keeper. This one goes on under another name until its last sandbox ends. */
void requests_retire(struct keeper *keeper);
