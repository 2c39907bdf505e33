/* The names of static variables, by their addresses in a process. All zeros knows none yet. */
#pragma once

#include "base/string_pool.h"
#include "process/process_code.h"

struct variable_names {
    struct map known; /* by build and ELF address: a string, plus 1 */
    struct string_pool strings;
};

/* Leaves it empty. */
void variable_names_fini(struct variable_names *names);

/* "" if there is none. It is borrowed from `names`. */
const char *variable_names_at(struct variable_names *names, const struct process_view *view,
                              uint64_t runtime_addr);
