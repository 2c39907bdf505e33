/* Steps through code that has no rule. */
#pragma once

#include "unwind/frame/frame_state.h"
#include "unwind/region_cache.h"

/* Takes the mode and signature bits off the frame's program counter, and finds its code. */
bool frame_find_code(struct frame_state *frame, struct region_cache *regions,
                     struct code_region *region);

/* Like frame_step(), for a function in `region`: by its frame pointer, or as one that has made no
 * frame. It never reaches an address where there is no code. A failure spoils the frame. */
bool guess_caller(struct frame_state *frame, struct region_cache *regions,
                  const struct code_region *region);

/* Like frame_step(), for a row that was worked out from instructions. Its caller is accepted only
 * at a true return address; otherwise the frame pointer is tried. */
bool step_by_inferred_row(struct frame_state *frame, const struct unwind_row *row,
                          struct region_cache *regions, const struct code_region *region);
