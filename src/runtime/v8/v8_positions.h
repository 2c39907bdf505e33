/* V8's tables from offsets in code to places in the source. */
#pragma once

#include "base/cursor.h"
#include "base/vector.h"
#include "runtime/v8/v8_layout.h"

struct v8_position {
    int32_t source_offset; /* -1 if it is not known */
    int32_t inlining;      /* the number of the inlined call that it is in; or -1 */
};

enum { V8_MOST_INLINED = 64 }; /* calls in one another */

/* An inlined call, as V8 keeps it in an array. */
struct v8_inlining {
    uint64_t caller; /* a position: see v8_position_of() */
    int32_t literal; /* the callee, among the code's literals; -1 for the code's own function */
};

/* It holds from its offset up to the next row's. */
struct v8_position_row {
    uint32_t code_offset;
    struct v8_position position;
    uint32_t site; /* a site_id; 0 until the isolate has made one */
};

struct v8_positions {
    VECTOR(struct v8_position_row) rows;
};

void v8_positions_fini(struct v8_positions *positions);

/* From the word in which V8 packs one. */
struct v8_position v8_position_of(uint64_t bits);

/* Fills `positions`, which is empty, from a source position table. False if that is damaged. */
bool v8_positions_decode(struct v8_positions *positions, struct cursor table);

/* Turns the offsets in some bytecode into those in the code that Sparkplug made of it, whose table
 * has the size of its prologue and then that of each bytecode's instructions. */
bool v8_positions_translate(struct v8_positions *positions, const struct v8_layout *layout,
                            struct cursor bytecode, struct cursor table);

/* NULL before the first row. */
struct v8_position_row *v8_positions_find(const struct v8_positions *positions,
                                          uint32_t code_offset);
