/* How the recorder's threads ask to be scheduled: one is urgent, and the others are patient. */
#pragma once

#include "os/thread.h"

/* The calling thread runs as soon as it wakes, as far as it may ask for that. */
void priority_become_urgent(void);
