/* The Go code of one build. See go_runtime.c. */
#pragma once

#include "elf/symbols/go_pclntab.h"
#include "unwind/extension.h"

struct go_code {
    struct unwind_extension extension;
    struct go_table table;
};

/* The two functions of struct unwind_extension. */
bool go_row(const struct unwind_extension *extension, const struct unwind_source *source,
            uint64_t elf_addr, bool is_return, struct unwind_row *row);
enum runtime_step go_switch_stacks(const struct unwind_extension *extension,
                                   struct walk_position *position);
