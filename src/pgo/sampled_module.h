/* The samples of one module, by the symbols and addresses of its file. */
#pragma once

#include "base/numbering.h"
#include "elf/binary.h"
#include "query/groups.h"

#define NO_FUNCTION UINT32_MAX

/* A node of the profile's stacks. Samples are weights, in units of the average sample. */
struct sampled_stack {
    uint64_t address;  /* inside its innermost instruction */
    uint32_t function; /* NO_FUNCTION outside the module, and if it has no samples below it */
    double self, total;
};

/* Set `profile`, `id`, `binary`, which it owns, and its `symbols`; the rest starts as zeros. */
struct sampled_module {
    const struct profile *profile;
    module_id id;
    struct binary *binary;
    const struct symbols *symbols;
    struct numbering functions;   /* of the rows of `symbols` that are on some stack */
    struct sampled_stack *stacks; /* by stack_id */
    double self;                  /* of all the functions */
};

/* `groups` are by stack, and of time on a CPU alone. False when memory runs out. */
bool sampled_module_read(struct sampled_module *module, const struct groups *groups);
void sampled_module_fini(struct sampled_module *module);

/* Its build counts under every path, and from every kind of input. */
bool sampled_module_includes(const struct sampled_module *module, module_id id);

static inline size_t sampled_function_count(const struct sampled_module *module)
{
    return module->functions.keys.count;
}

static inline const struct symbol *sampled_symbol(const struct sampled_module *module,
                                                  uint32_t function)
{
    return &module->symbols->rows.items[module->functions.keys.items[function]];
}

static inline const char *sampled_name(const struct sampled_module *module, uint32_t function)
{
    return symbol_name(module->symbols, sampled_symbol(module, function));
}

static inline const struct sampled_stack *sampled_caller(const struct sampled_module *module,
                                                         stack_id stack)
{
    return &module->stacks[module->profile->stacks.items[stack].caller];
}

/* The one that starts at an address, or NO_FUNCTION. */
uint32_t sampled_function_at(const struct sampled_module *module, uint64_t address);
