/* The code that the running kernel has loaded: modules and BPF programs. Its list of symbols says
 * neither where these end nor whether they are still there. */
#pragma once

#include <stdint.h>

#include "base/vector.h"

/* A module, or one function of a BPF program. */
struct kernel_part {
    uint64_t start, end; /* a module's end may lie past its code */
    uint64_t serial;     /* which no later one has */
    char module[64];     /* "" for BPF */
    bool is_in_use;      /* for the caller */
};

/* All zeros is none. */
struct kernel_parts {
    VECTOR(struct kernel_part) list; /* in address order */
};

void kernel_parts_fini(struct kernel_parts *parts);

/* What cannot be had is left out, as BPF programs are without CAP_SYS_ADMIN. */
void kernel_parts_read(struct kernel_parts *parts);
/* Its first step, which leaves them in the order of /proc/modules. */
void kernel_parts_add_modules(struct kernel_parts *parts);

/* NULL if there is none. */
struct kernel_part *kernel_parts_at(const struct kernel_parts *parts, uint64_t runtime_addr);

/* Asks the kernel, which takes microseconds. */
bool kernel_part_is_loaded(const struct kernel_part *part);
