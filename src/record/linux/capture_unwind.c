#include "record/linux/capture_unwind.h"

#include "record/linux/bpf/published_rules.h"

static void publish(const struct capture_source *source, const struct capture *capture,
                    const struct unwind_frames *frames, const struct short_rule *rules)
{
    if (source->program)
        published_rules_add(sample_program_rules(source->program), capture->summary.space, frames,
                            rules);
}

/* If code has been replaced since its rules were published, no caller can be trusted. */
static const struct unwind_frames *check_walk(const struct raw_sample *sample,
                                              struct walker *walker)
{
    const struct capture_source *source = sample->walk_context;
    const struct capture *capture = sample->walk_item;
    const struct frames_chunk *walk = batch_walk(source->batch, capture);
    struct unwind_frames *frames = &walker->spare;
    *frames = (struct unwind_frames){frames->items, capture->frame_count, WALK_COMPLETE};
    for (size_t i = 0; i < frames->count; i++)
        frames->items[i] =
            (struct unwind_frame){.runtime_addr = walk->addresses[i], .is_return = i > 0};
    struct short_rule rules[MOST_WALKED_FRAMES];
    unwinder_short_rules(walker->unwinder, &walker->space, arch_of_host(), frames, rules);
    if (published_rules_hash(rules, frames->count) == walk->rules_hash)
        return frames;
    publish(source, capture, frames, rules);
    frames->count = 1;
    frames->end = WALK_TRUNCATED;
    return frames;
}

/* A walk is also truncated where it jumps to another stack, which no longer copy would cure. */
static bool used_second_half(const struct unwind_frames *frames, const struct capture *capture)
{
    for (size_t i = frames->count; i; i--) {
        uint64_t height = frames->items[i - 1].cfa - capture->address;
        if (height > capture->size / 2 && height <= capture->size)
            return true;
    }
    return false;
}

static const struct unwind_frames *walk_copy(const struct raw_sample *sample, struct walker *walker)
{
    const struct capture_source *source = sample->walk_context;
    const struct capture *capture = sample->walk_item;
    const struct unwind_frames *frames;
    struct stack_memory memory;
    do {
        memory = batch_stack_memory(source->batch, capture);
        frames = unwind_stack(walker->unwinder, sample->regs, &memory, &walker->space);
    } while (capture->pin && ring_pin_has_moved(capture->pin, memory.bytes));

    if (frames->end == WALK_COMPLETE && !frames->guessed && frames->count <= MOST_WALKED_FRAMES) {
        struct short_rule rules[MOST_WALKED_FRAMES];
        unwinder_short_rules(walker->unwinder, &walker->space, arch_of_host(), frames, rules);
        if (published_rules_suffice(frames, rules))
            publish(source, capture, frames, rules);
    }
    if (frames->end == WALK_TRUNCATED && capture->summary.is_open_ended && source->program &&
        used_second_half(frames, capture))
        sample_program_copy_more(source->program, capture->summary.thread, capture->size);
    return frames;
}

void capture_attach(struct raw_sample *sample, const struct capture_source *source,
                    const struct capture *capture)
{
    sample->walk = capture->frame_count ? check_walk : capture->size ? walk_copy : NULL;
    sample->walk_context = source;
    sample->walk_item = capture;
}
