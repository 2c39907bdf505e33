/* What a runtime adds to the unwind table of a file whose code has conventions of its own. */
#pragma once

#include "unwind/frame/frame_state.h"
#include "unwind/walk.h"

/* It is immutable, and any thread may call it. */
struct unwind_extension {
    /* Asked before any other source of rules. False for code that is not its own. */
    bool (*row)(const struct unwind_extension *extension, const struct unwind_source *source,
                uint64_t elf_addr, bool is_return, struct unwind_row *row);
    /* Leaves a frame to which it gave a ROW_OTHER_STACK. */
    enum runtime_step (*step)(const struct unwind_extension *extension,
                              struct walk_position *position);
    void (*free)(struct unwind_extension *extension);
};
