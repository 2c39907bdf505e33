/* The one module whose code a gmon.out describes. */
#pragma once

#include "elf/binary.h"
#include "format/format.h"
#include "query/groups.h"

/* All zeros before gmon_module_init(). */
struct gmon_module {
    const struct profile *profile;
    const struct write_options *options;
    module_id id;
    unsigned address_size;
    bool big_endian;
    struct binary *binary;         /* NULL if its file is not at hand */
    const struct symbols *symbols; /* likewise */
};

/* Chooses the module by the options and by `groups`, which are by process and stack. */
bool gmon_module_init(struct gmon_module *chosen, const struct profile *profile,
                      const struct groups *groups, const struct write_options *options,
                      struct error *err);
void gmon_module_fini(struct gmon_module *chosen);

/* The ELF address of a stack's innermost frame. False if it is not in the module and the range. */
bool gmon_module_address(const struct gmon_module *chosen, stack_id stack, uint64_t *address);
