/* Steps through code that has no rule. */
#pragma once

#include "unwind/frame_state.h"
#include "unwind/region_cache.h"

/* Takes the mode and signature bits off the frame's program counter, and finds its code. */
bool frame_find_code(struct frame_state *frame, struct region_cache *regions,
                     struct code_region *region);

/* Both are like frame_step(), but never reach an address where there is no code, and a failure
 * spoils the frame. */
bool guess_by_frame_pointer(struct frame_state *frame, struct region_cache *regions);
/* Also considers that the function, in `region`, may have made no frame. */
bool guess_caller(struct frame_state *frame, struct region_cache *regions,
                  const struct code_region *region);
