#include "pipeline/stack_intern.h"

#include "profile/pseudo_frames.h"

/* With the generation of the kernel's code, a version that no process's address space has. */
#define KERNEL_SPACE (UINT64_C(1) << 63)

struct interning {
    struct stack_cache *cache;
    struct symbolizer *symbolizer;
    const struct process_view *view;
    uint64_t space; /* the version of the address space that the frames are in */
};

static uint8_t location_flags(const struct unwind_frame *frame)
{
    return LOCATION_HAS_ADDRESS | (frame->is_return ? LOCATION_RETURN_ADDRESS : 0) |
           (frame->guessed ? LOCATION_GUESSED : 0);
}

static void hash_paths(uint64_t *hashes, const struct unwind_frames *frames, uint64_t space,
                       uint64_t root)
{
    uint64_t hash = hash_mix(hash_mix(0, space), root);
    for (size_t i = frames->count; i--;) {
        const struct unwind_frame *frame = &frames->items[i];
        uint64_t flags = (uint64_t)location_flags(frame) << 56 | (uint64_t)frame->runtime << 48;
        hashes[i] = hash = hash_mix(hash, frame->runtime_addr ^ flags);
    }
}

void stack_hash_user_frames(uint64_t *hashes, const struct unwind_frames *frames,
                            const struct address_space *space)
{
    hash_paths(hashes, frames, address_space_version(space), frames->end);
}

/* Clears `is_cacheable` if the address may hold other code next time, as in JIT code. */
static location_id locate(const struct interning *with, const struct unwind_frame *frame,
                          bool *is_cacheable)
{
    if (frame->runtime) { /* only its runtime knows how long an address keeps its meaning */
        *is_cacheable = false;
        return symbolizer_locate_managed(with->symbolizer, with->view, frame);
    }
    struct location location = {.address = frame->runtime_addr, .flags = location_flags(frame)};
    uint64_t hash = hash_mix(with->space << 48, location.address);
    struct location_slot *slot = &with->cache->locations[hash >> (64 - LOCATION_SLOT_BITS)];
    if (slot->runtime_addr == location.address && slot->space == with->space &&
        slot->flags == location.flags)
        return slot->location;
    struct symbolizer *symbolizer = with->symbolizer;
    bool is_stable = true;
    location_id id = with->space & KERNEL_SPACE
                         ? kernel_frames_locate(&symbolizer->kernel, symbolizer->profile, location)
                         : symbolizer_locate(symbolizer, with->view, location, &is_stable);
    if (is_stable)
        *slot = (struct location_slot){location.address, with->space, id, location.flags};
    *is_cacheable &= is_stable;
    return id;
}

static struct path_slot *path_slot(const struct interning *with, uint64_t hash)
{
    return &with->cache->paths[hash >> (64 - PATH_SLOT_BITS)];
}

static stack_id push_frames(const struct interning *with, stack_id stack,
                            const struct unwind_frames *frames, const uint64_t *hashes)
{
    size_t unknown = 0;
    for (; unknown < frames->count; unknown++) {
        const struct path_slot *slot = path_slot(with, hashes[unknown]);
        if (slot->hash == hashes[unknown] &&
            slot->leaf_addr_low == (uint32_t)frames->items[unknown].runtime_addr) {
            stack = slot->stack;
            break;
        }
    }
    for (bool is_cacheable = true; unknown--;) {
        const struct unwind_frame *frame = &frames->items[unknown];
        stack = profile_intern_stack(with->symbolizer->profile, stack,
                                     locate(with, frame, &is_cacheable));
        if (is_cacheable)
            *path_slot(with, hashes[unknown]) =
                (struct path_slot){hashes[unknown], (uint32_t)frame->runtime_addr, stack};
    }
    return stack;
}

static bool is_same_walk(const struct unwind_frames *a, const struct unwind_frames *b)
{
    return a->items == b->items && a->count == b->count && a->end == b->end;
}

stack_id stack_intern(struct stack_cache *cache, struct symbolizer *symbolizer,
                      const struct placed_sample *sample, const struct sample_frames *frames)
{
    struct interning with = {cache, symbolizer, &sample->view,
                             address_space_version(sample->view.space)};
    bool is_hashed = sample->hashes && is_same_walk(&frames->user, sample->raw.walked);
    if (!is_hashed)
        stack_hash_user_frames(cache->hashes, &frames->user, sample->view.space);
    stack_id stack = profile_stack_root(symbolizer->profile, frames->user.end);
    stack = push_frames(&with, stack, &frames->user, is_hashed ? sample->hashes : cache->hashes);
    with.space = KERNEL_SPACE | symbolizer->kernel.live.generation;
    hash_paths(cache->hashes, &frames->kernel, with.space, stack);
    stack = push_frames(&with, stack, &frames->kernel, cache->hashes);
    return profile_stack_leaf(symbolizer->profile, stack, sample->raw.state);
}
