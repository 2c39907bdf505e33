/* DWARF expressions, as far as unwind rules may use them. */
#pragma once

#include "unwind/frame/frame_state.h"

/* `initial`, unless NULL, is on the stack at the start. A failure sets the frame's `end`. */
bool expression_evaluate(struct frame_state *frame, struct cursor code, const uint64_t *initial,
                         uint64_t *result);
