/* How this program was linked. */
#pragma once

#include <stdbool.h>

/* Whether it is the one of `make static`, which loads no code from its host. */
bool program_is_static(void);
