#include "record/linux/capture_unwind.h"

#include "record/linux/bpf/published_rules.h"

static void publish(struct capture_unwinder *unwinder, const struct capture *capture,
                    const struct unwind_frames *frames)
{
    if (unwinder->program)
        published_rules_add(sample_program_rules(unwinder->program), capture->summary.space, frames,
                            unwinder->rules);
}

/* If code has been replaced since its rules were published, no caller can be trusted. */
static const struct unwind_frames *check_walk(struct capture_unwinder *unwinder,
                                              const struct frames_chunk *walk,
                                              const struct capture *capture,
                                              const struct raw_sample *sample)
{
    struct unwind_frames *frames = &unwinder->frames;
    *frames = (struct unwind_frames){unwinder->items, capture->frame_count, WALK_COMPLETE};
    for (size_t i = 0; i < frames->count; i++)
        frames->items[i] =
            (struct unwind_frame){.runtime_addr = walk->addresses[i], .is_return = i > 0};
    bool has_rules =
        pipeline_short_rules(unwinder->pipeline, sample->task, frames, unwinder->rules);
    if (has_rules && published_rules_hash(unwinder->rules, frames->count) == walk->rules_hash)
        return frames;
    if (has_rules)
        publish(unwinder, capture, frames);
    frames->count = 1;
    frames->end = WALK_TRUNCATED;
    return frames;
}

static const struct unwind_frames *walk_copy(struct capture_unwinder *unwinder,
                                             const struct batch *batch,
                                             const struct capture *capture,
                                             const struct raw_sample *sample)
{
    struct stack_memory memory;
    struct raw_sample copy = *sample;
    copy.stack = &memory;
    const struct unwind_frames *frames;
    do {
        memory = batch_stack_memory(batch, capture);
        frames = pipeline_unwind(unwinder->pipeline, &copy);
    } while (capture->pin && ring_pin_has_moved(capture->pin, memory.bytes));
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

const struct unwind_frames *capture_unwind(struct capture_unwinder *unwinder,
                                           const struct batch *batch, const struct capture *capture,
                                           const struct raw_sample *sample)
{
    if (!sample->regs || (!capture->frame_count && !capture->size))
        return NULL;
    if (capture->frame_count)
        return check_walk(unwinder, batch_walk(batch, capture), capture, sample);
    const struct unwind_frames *frames = walk_copy(unwinder, batch, capture, sample);
    if (frames->end == WALK_COMPLETE && !frames->guessed && frames->count <= MOST_WALKED_FRAMES &&
        pipeline_short_rules(unwinder->pipeline, sample->task, frames, unwinder->rules) &&
        published_rules_suffice(frames, unwinder->rules))
        publish(unwinder, capture, frames);
    if (frames->end == WALK_TRUNCATED && capture->summary.is_open_ended && unwinder->program &&
        used_second_half(frames, capture))
        sample_program_copy_more(unwinder->program, capture->summary.thread, capture->size);
    return frames;
}
