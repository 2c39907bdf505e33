#include "pipeline/sample_frames.h"

#include <linux/perf_event.h>

#include "base/limits.h"
#include "base/numbers.h"
#include "pipeline/exec_exit_filter.h"
#include "pipeline/tail_caller.h"

void sample_frames_fini(struct sample_frames *frames)
{
    vector_fini(&frames->user_callchain);
    vector_fini(&frames->kernel_callchain);
    vector_fini(&frames->with_tail_callers);
    frame_merger_fini(&frames->merger);
}

static void append(struct unwind_frames *frames, uint64_t runtime_addr)
{
    frames->items[frames->count] =
        (struct unwind_frame){runtime_addr, .is_return = frames->count > 0};
    frames->count++;
}

/* A guest's and a hypervisor's addresses belong to neither the process nor this kernel. */
static void split_callchain(struct sample_frames *frames, const struct raw_sample *sample)
{
    uint64_t context = PERF_CONTEXT_USER;
    for (size_t i = 0; i < sample->callchain_length; i++) {
        uint64_t entry = sample->callchain[i];
        if (entry >= (uint64_t)PERF_CONTEXT_MAX)
            context = entry;
        else if (context == (uint64_t)PERF_CONTEXT_KERNEL)
            append(&frames->kernel, entry);
        else if (context == (uint64_t)PERF_CONTEXT_USER && !sample->regs)
            append(&frames->user, entry);
    }
    if (sample->has_address && !frames->kernel.count && (sample->in_kernel || !frames->user.count))
        append(sample->in_kernel ? &frames->kernel : &frames->user, sample->address);
}

/* The kernel follows whatever the frame pointer holds, which in most code is data. */
static bool truncate_at_unmapped(struct unwind_frames *user, const struct address_space *space)
{
    for (size_t i = 1; i < user->count; i++) {
        if (!address_space_find(space, user->items[i].runtime_addr - 1)) {
            user->count = i;
            return true;
        }
    }
    return false;
}

static bool is_outermost(const struct unwind_frame *frame, const struct process_view *view)
{
    struct mapped_code code;
    return frame->is_return && process_find_code(view, frame->runtime_addr - 1, &code) &&
           code.region.table &&
           unwind_table_is_outermost(code.region.table,
                                     frame->runtime_addr - code.region.load_bias);
}

static enum walk_end judge_callchain(struct sample_frames *frames,
                                     const struct placed_sample *sample)
{
    const struct raw_sample *raw = &sample->raw;
    struct unwind_frames *user = &frames->user;
    if (!user->count) {
        bool is_whole = raw->callchain_length && frames->kernel.count;
        return raw->no_user_context || is_whole ? WALK_KERNEL_ONLY : WALK_UNKNOWN;
    }
    /* Only a live callchain is known to come from frame pointers, and from files that are at hand.
     */
    bool live = sample->view.table->files.live;
    bool went_astray = live && truncate_at_unmapped(user, sample->view.space);
    if (is_outermost(&user->items[user->count - 1], &sample->view))
        return WALK_COMPLETE;
    if (raw->callchain_is_full && !went_astray)
        return WALK_TRUNCATED;
    return live && raw->callchain_length ? WALK_BROKEN : WALK_UNKNOWN;
}

bool sample_frames_pass_through(const struct sample_frames *frames, struct kernel_frames *kernel,
                                bool (*is_sought)(const char *kernel_function))
{
    const struct symbols *symbols = frames->kernel.count ? kernel_frames_symbols(kernel) : NULL;
    for (size_t i = 0; symbols && i < frames->kernel.count; i++) {
        const struct unwind_frame *frame = &frames->kernel.items[i];
        const struct symbol *symbol = symbols_at(symbols, frame->runtime_addr - frame->is_return);
        if (symbol && is_sought(symbol_name(symbols, symbol)))
            return true;
    }
    return false;
}

/* See exec_exit_filter.h. */
static void drop_if_stale(struct sample_frames *frames, const struct placed_sample *sample,
                          struct kernel_frames *kernel)
{
    struct live_process *process = sample->view.process;
    bool is_short = frames->user.count <= MOST_STALE_FRAMES;
    if (!frames->kernel.count || !is_short)
        process->starting = false;
    if (frames->user.end != WALK_COMPLETE && frames->kernel.count &&
        (sample->thread_has_exited || process->starting ||
         (is_short && sample_frames_pass_through(frames, kernel, kernel_function_replaces_memory))))
        frames->user = (struct unwind_frames){.end = WALK_KERNEL_ONLY};
}

static bool add_tail_callers(struct sample_frames *frames, const struct process_view *view)
{
    const struct unwind_frames walked = frames->user;
    if (!vector_reserve(&frames->with_tail_callers, 2 * walked.count))
        return false;
    struct unwind_frames *user = &frames->user;
    user->items = frames->with_tail_callers.items;
    user->count = 0;
    for (size_t i = 0; i < walked.count; i++) {
        uint64_t entry = i ? tail_caller_between(view, &walked.items[i - 1], &walked.items[i]) : 0;
        if (entry)
            user->items[user->count++] = (struct unwind_frame){entry};
        user->items[user->count++] = walked.items[i];
    }
    return true;
}

bool sample_frames_find(struct sample_frames *frames, const struct placed_sample *sample,
                        struct kernel_frames *kernel)
{
    if (!vector_reserve(&frames->user_callchain, sample->raw.callchain_length + 1) ||
        !vector_reserve(&frames->kernel_callchain, sample->raw.callchain_length + 1))
        return false;
    frames->user = (struct unwind_frames){frames->user_callchain.items};
    frames->kernel = (struct unwind_frames){frames->kernel_callchain.items};
    split_callchain(frames, &sample->raw);
    if (sample->raw.walked) {
        frames->user = *sample->raw.walked;
        drop_if_stale(frames, sample, kernel);
    } else {
        frames->user.end = judge_callchain(frames, sample);
    }
    if (frames->user.count &&
        !runtimes_merge_frames(sample->view.runtimes, &sample->raw, &frames->merger, &frames->user))
        return false;
    if (sample->raw.wants_tail_callers && frames->user.count &&
        !add_tail_callers(frames, &sample->view))
        return false;
    frames->kernel.count = MIN(frames->kernel.count, LIMIT_FRAMES);
    if (frames->user.count > LIMIT_FRAMES - frames->kernel.count) {
        frames->user.count = LIMIT_FRAMES - frames->kernel.count;
        frames->user.end = WALK_TRUNCATED;
    }
    return true;
}
