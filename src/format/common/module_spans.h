/* What a mapping of pprof or OTLP says of its module: the addresses that locations use. */
#pragma once

#include "profile/profile.h"

struct module_span {
    uint64_t lowest, highest;
    bool used, has_lines, has_inlining;
};

/* By module. The caller frees them; NULL when memory runs out. */
struct module_span *module_spans(const struct profile *profile);

struct module_place {
    uint64_t start, limit, file_offset;
};

/* As if the module were loaded at its own addresses, which lets pprof disassemble it. */
struct module_place module_place(const struct module *module, const struct module_span *span);
