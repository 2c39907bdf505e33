/* Arrows from each jump of a listing to its target, in a margin beside the instructions. */
#pragma once

#include "format/common/disassembly.h"
#include "io/output.h"

enum { MOST_JUMP_LANES = 8 };

struct jump {
    size_t from, to; /* instructions */
    unsigned lane;   /* 0 is nearest to them */
};

/* All zeros has no margin. Without memory or a free lane, a jump has no arrow. */
struct jumps {
    VECTOR(struct jump) list;
    unsigned lanes;
};

void jumps_init(struct jumps *jumps, const struct disassembly *code);
void jumps_fini(struct jumps *jumps);

/* The margin of an instruction; or with `is_above`, of another line just before it. */
void jumps_print_margin(const struct jumps *jumps, struct output *out, size_t instruction,
                        bool is_above);
