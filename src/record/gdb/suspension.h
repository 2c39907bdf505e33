/* Defers SIGTSTP (Ctrl-Z) until the target runs. Otherwise it would stay halted for as long as
 * Cairn is suspended. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

struct suspension {
    sigset_t mask_before; /* of this thread */
};

/* From here to suspension_fini(), the process is suspended only within suspension_allow(). */
struct suspension suspension_defer(void);
void suspension_fini(struct suspension *suspension);

bool suspension_is_pending(void);

/* Gives how long the process was suspended. */
int64_t suspension_allow(const struct suspension *suspension);
