#include "pipeline/stack_intern.h"

#include "profile/pseudo_frames.h"

enum { LOCATION_FLAG_BITS = 3 };
/* With the generation of the kernel's code, a version that no process's address space has. */
#define KERNEL_SPACE (UINT64_C(1) << (63 - LOCATION_FLAG_BITS))

struct interning {
    struct step_cache *cache;
    struct symbolizer *symbolizer;
    const struct process_view *view;
};

static bool is_same_step(const struct step_slot *a, const struct step_slot *b)
{
    return a->runtime_addr == b->runtime_addr && a->space == b->space && a->caller == b->caller;
}

/* Sets the step's stack. False if it may not be remembered. */
static bool take_step(const struct interning *with, struct step_slot *step)
{
    uint64_t hash = (step->runtime_addr + ((uint64_t)step->caller << 32) + (step->space << 20)) *
                    UINT64_C(0x9e3779b97f4a7c15);
    struct step_slot *slot = &with->cache->by_hash[hash >> (64 - STEP_SLOT_BITS)];
    if (is_same_step(slot, step)) {
        step->stack = slot->stack;
        return true;
    }
    struct symbolizer *symbolizer = with->symbolizer;
    struct location location = {.address = step->runtime_addr,
                                .flags = step->space & ((1 << LOCATION_FLAG_BITS) - 1)};
    bool lasting = true;
    location_id id = step->space >> LOCATION_FLAG_BITS & KERNEL_SPACE
                         ? kernel_frames_locate(&symbolizer->kernel, symbolizer->profile, location)
                         : symbolizer_locate(symbolizer, with->view, location, &lasting);
    step->stack = profile_intern_stack(symbolizer->profile, step->caller, id);
    if (lasting)
        *slot = *step;
    return lasting;
}

/* `depth` is that of `stack`. */
static stack_id push_frames(const struct interning *with, stack_id stack, size_t depth,
                            const struct unwind_frames *frames, uint64_t space)
{
    struct step_slot *by_depth = with->cache->by_depth;
    for (size_t i = frames->count; i; i--) {
        const struct unwind_frame *frame = &frames->items[i - 1];
        if (frame->runtime) { /* only its runtime knows how long an address keeps its meaning */
            struct profile *profile = with->symbolizer->profile;
            stack = profile_intern_stack(profile, stack,
                                         runtimes_locate(with->view->runtimes, profile, frame));
            continue;
        }
        uint8_t flags = LOCATION_HAS_ADDRESS | (frame->is_return ? LOCATION_RETURN_ADDRESS : 0) |
                        (frame->guessed ? LOCATION_GUESSED : 0);
        struct step_slot step = {frame->runtime_addr, space << LOCATION_FLAG_BITS | flags, stack};
        struct step_slot *last = &by_depth[depth++ % STEP_DEPTHS];
        if (is_same_step(last, &step))
            step.stack = last->stack;
        else if (take_step(with, &step))
            *last = step;
        stack = step.stack;
    }
    return stack;
}

stack_id stack_intern(struct step_cache *cache, struct symbolizer *symbolizer,
                      const struct placed_sample *sample, const struct sample_frames *frames)
{
    const struct interning with = {cache, symbolizer, &sample->view};
    stack_id stack = profile_stack_root(symbolizer->profile, frames->user.end);
    stack = push_frames(&with, stack, 0, &frames->user, address_space_version(sample->view.space));
    stack = push_frames(&with, stack, frames->user.count, &frames->kernel,
                        KERNEL_SPACE | symbolizer->kernel.live.generation);
    return profile_stack_leaf(symbolizer->profile, stack, sample->raw.state);
}
