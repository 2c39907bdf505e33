/* How a function is told from its namesakes. */
#pragma once

#include <limits.h>

#include "base/buffer.h"
#include "base/map.h"
#include "profile/profile.h"

/* What tells a function from others. What is not known is "" or 0. */
struct function_facts {
    const char *name, *module, *linkage_name, *file;
    uint32_t line;
};

struct function_facts function_facts_of(const struct profile *profile, function_id function);

struct function_place {
    char text[NAME_MAX + sizeof ":4294967295"];
};

/* What a list shows beside a function: its module, or for a managed one FILE:LINE. */
struct function_place function_place_of(struct function_facts facts);

/* Names of functions for people. Set `profile`; the rest starts as zeros. */
struct labeller {
    const struct profile *profile;
    struct map in_module, in_file; /* how many functions have a name there */
    bool has_counted;
    struct buffer text;
};

void labeller_fini(struct labeller *labeller);

/* The shown name, with "@FILE" if its module has a namesake, and ":LINE" if that file has one too.
 * Valid until the next call. */
const char *labeller_name(struct labeller *labeller, function_id function);

/* The same for a list that shows places, where a managed function needs no "@FILE". */
const char *labeller_name_beside_place(struct labeller *labeller, function_id function);
