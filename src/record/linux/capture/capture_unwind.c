#include "record/linux/capture/capture_unwind.h"

#include "base/limits.h"
#include "base/numbers.h"
#include "record/linux/bpf/published_rules.h"

static struct published_rules rules_of(const struct capture_source *source,
                                       const struct capture *capture)
{
    return (struct published_rules){source->program ? sample_program_rules(source->program) : NULL,
                                    capture->summary.space};
}

static const struct unwind_frames *check_walk(const struct raw_sample *sample,
                                              struct walker *walker)
{
    const struct capture_source *source = sample->walk_context;
    const struct capture *capture = sample->walk_item;
    struct unwind_frames *frames =
        published_rules_check(rules_of(source, capture), walker, batch_walk(source->batch, capture),
                              capture->frame_count, 1);
    if (sample->has_address && !sample->in_kernel) /* a precise event's is before the interrupt */
        frames->items->runtime_addr = sample->address;
    return frames;
}

/* How far above the copy's start the walk has read, or would have. Other stacks do not count. */
static uint64_t needed_bytes(const struct unwind_frames *frames, const struct capture *capture)
{
    uint64_t height = frames->missing_addr - capture->address;
    for (size_t i = frames->count; i && height > LIMIT_STACK_BYTES; i--)
        height = frames->items[i - 1].cfa - capture->address;
    return height > LIMIT_STACK_BYTES ? 0 : height;
}

static void learn_copy_size(const struct sample_program *program, const struct capture *capture,
                            const struct unwind_frames *frames)
{
    enum { LEAST_BYTES = 64 * KIB, MARGIN = 4 };
    if (!program || capture->summary.extent == EXTENT_KNOWN)
        return;
    uint64_t needed = needed_bytes(frames, capture);
    bool fell_short = frames->end == WALK_TRUNCATED && needed >= capture->size;
    if (fell_short || (capture->summary.extent == EXTENT_GENEROUS && capture->size > LEAST_BYTES))
        sample_program_learn_copy_size(program, capture->summary.thread,
                                       MAX(needed * MARGIN, LEAST_BYTES), !fell_short);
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

    published_rules_learn(rules_of(source, capture), walker, frames);
    learn_copy_size(source->program, capture, frames);
    return frames;
}

void capture_attach(struct raw_sample *sample, const struct capture_source *source,
                    const struct capture *capture)
{
    sample->walk = capture->frame_count ? check_walk : capture->size ? walk_copy : NULL;
    sample->walk_context = source;
    sample->walk_item = capture;
    sample->runtime_data = batch_runtime_data(source->batch, capture);
}
