/* From frames to a stack of the profile, at one look-up for each warm frame. */
#pragma once

#include "pipeline/sample_frames.h"

/* One step of a stack: from the caller's stack, by an address, to the callee's. */
struct step_slot {
    uint64_t runtime_addr;
    uint64_t space; /* the address space's version, with the location's flags */
    stack_id caller, stack;
};

enum { STEP_SLOT_BITS = 15, STEP_DEPTHS = 1024 };

/* Where a step hashes to depends on the step before, so each look-up waits for memory in turn. But
 * outer frames are mostly those of the last stack, and their slots by depth lie side by side.
 * All zeros is empty, as it must be for each new profile. */
struct step_cache {
    struct step_slot by_depth[STEP_DEPTHS];
    struct step_slot by_hash[1 << STEP_SLOT_BITS];
};

stack_id stack_intern(struct step_cache *cache, struct symbolizer *symbolizer,
                      const struct placed_sample *sample, const struct sample_frames *frames);
