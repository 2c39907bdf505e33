/* How a function is told from its namesakes. */
#pragma once

#include "base/buffer.h"
#include "base/map.h"
#include "profile/profile.h"

/* What tells a function from others. What is not known is "" or 0. */
struct function_facts {
    const char *name, *module, *linkage_name, *file;
    uint32_t line;
};

struct function_facts function_facts_of(const struct profile *profile, function_id function);

/* Names of functions for people. Set `profile`; the rest starts as zeros. */
struct labeller {
    const struct profile *profile;
    struct map namesakes; /* by name and module: how many functions */
    bool has_counted;
    struct buffer text;
};

void labeller_fini(struct labeller *labeller);

/* The shown name, with "@FILE" if its module has a namesake. Valid until the next call. */
const char *labeller_name(struct labeller *labeller, function_id function);
