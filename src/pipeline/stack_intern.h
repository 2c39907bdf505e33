/*
 * From frames to a stack of the profile. Interning is serial, so it must not cost a look-up for
 * each frame. Each frame gets a hash of the call path from the root down to it, which a worker can
 * compute. Interning looks those up from the leaf outwards, and adds only the frames below the
 * first path that it knows.
 */
#pragma once

#include "base/limits.h"
#include "pipeline/sample_frames.h"

enum { PATH_SLOT_BITS = 17, LOCATION_SLOT_BITS = 13 };

/* Direct-mapped. All zeros is empty, as it must be for each new profile. */
struct stack_cache {
    struct path_slot {
        uint64_t hash;
        uint32_t leaf_addr_low; /* a collision of hashes would have to match this too */
        stack_id stack;
    } paths[1 << PATH_SLOT_BITS];
    struct location_slot {
        uint64_t runtime_addr, space;
        location_id location;
        uint8_t flags;
    } locations[1 << LOCATION_SLOT_BITS];
    uint64_t hashes[LIMIT_FRAMES]; /* of the frames at hand, if no worker gave them */
};

/* One for each frame. Any thread may call it. */
void stack_hash_user_frames(uint64_t *hashes, const struct unwind_frames *frames,
                            const struct address_space *space);

stack_id stack_intern(struct stack_cache *cache, struct symbolizer *symbolizer,
                      const struct placed_sample *sample, const struct sample_frames *frames);
