#include "runtime/instances.h"

#include <errno.h>
#include <string.h>

#include "base/numbers.h"
#include "base/text.h"
#include "runtime/registry.h"

struct process_runtimes {
    VECTOR(uint64_t) candidates; /* an address in each file that may hold a runtime */
    size_t examined;             /* so many of the first */
    struct runtime_instance *list;
};

static bool add_candidate(struct live_process *process, uint64_t runtime_addr)
{
    if (!process->runtimes)
        process->runtimes = calloc(1, sizeof *process->runtimes);
    return process->runtimes && vector_push(&process->runtimes->candidates, runtime_addr);
}

static const struct runtime *runtime_named_in(const char *path)
{
    const char *slash = strrchr(path, '/');
    for (const struct runtime *const *runtime = RUNTIMES; slash && *runtime; runtime++) {
        const char *prefix = (*runtime)->library_prefix;
        if (prefix && (text_starts_with(slash + 1, prefix) ||
                       text_starts_with(slash + 1, prefix + strlen("lib"))))
            return *runtime;
    }
    return NULL;
}

int64_t runtimes_most_lag_by_name_ns(const char *path)
{
    const struct runtime *runtime = runtime_named_in(path);
    return runtime ? runtime->most_lag_ns : 0;
}

int64_t runtimes_most_lag_ns(const struct runtime_instance *list)
{
    int64_t lag_ns = 0;
    for (; list; list = list->next)
        if (list->runtime->most_lag_ns && !list->is_captured &&
            (!lag_ns || list->runtime->most_lag_ns < lag_ns))
            lag_ns = list->runtime->most_lag_ns;
    return lag_ns;
}

bool runtimes_note_mapping(struct live_process *process, const struct mapping *mapping)
{
    bool is_candidate = mapping->file && (mapping->start == process->program_addr ||
                                          runtime_named_in(mapping->file->path));
    return !is_candidate || add_candidate(process, mapping->start);
}

bool runtimes_inherit(struct live_process *child, const struct live_process *parent)
{
    const struct process_runtimes *inherited = parent ? parent->runtimes : NULL;
    for (size_t i = 0; inherited && parent != child && i < inherited->candidates.count; i++)
        if (!add_candidate(child, inherited->candidates.items[i]))
            return false;
    return true;
}

void runtimes_release(struct live_process *process)
{
    struct process_runtimes *runtimes = process->runtimes;
    if (!runtimes)
        return;
    for (struct runtime_instance *next; runtimes->list; runtimes->list = next) {
        next = runtimes->list->next;
        runtimes->list->runtime->detach(runtimes->list->state);
        free(runtimes->list);
    }
    vector_fini(&runtimes->candidates);
    free(runtimes);
}

static const struct runtime_instance *find_instance(const struct runtime_instance *list,
                                                    uint8_t number)
{
    while (list && list->number != number)
        list = list->next;
    return list;
}

static uint32_t runtimes_of_image(struct dso_image *image)
{
    for (unsigned i = 0; !image->knows_runtimes && RUNTIMES[i]; i++)
        if (RUNTIMES[i]->recognize && RUNTIMES[i]->recognize(image->binary))
            image->runtimes |= UINT32_C(1) << i;
    image->knows_runtimes = true;
    return image->runtimes;
}

static bool attach(struct process_runtimes *runtimes, unsigned index,
                   const struct runtime_target *target, struct runtime_capturer capturer)
{
    if (find_instance(runtimes->list, index + 1))
        return true;
    AUTO_FREE struct runtime_instance *instance = malloc(sizeof *instance);
    if (!instance)
        return false;
    errno = 0;
    *instance = (struct runtime_instance){RUNTIMES[index], RUNTIMES[index]->attach(target),
                                          index + 1, runtimes->list};
    if (!instance->state)
        return errno != ENOMEM;
    if (capturer.take_plan && instance->runtime->capture_plan)
        instance->is_captured = capturer.take_plan(
            capturer.context, target->pid, instance->runtime->capture_plan(instance->state));
    runtimes->list = TAKE(instance);
    return true;
}

static bool examine(const struct process_view *view, uint64_t runtime_addr,
                    const struct monitor *monitor, struct runtime_capturer capturer)
{
    struct mapped_code code;
    if (!process_find_code(view, runtime_addr, &code) || !code.file || !code.file->image)
        return true;
    const struct runtime_target target = {view->process->pid,
                                          view->table->files.live,
                                          code.file->image->binary,
                                          code.region.load_bias,
                                          monitor,
                                          code.region.table,
                                          !code.file->image->knows_runtimes};
    uint32_t recognized = runtimes_of_image(code.file->image);
    for (unsigned i = 0; RUNTIMES[i]; i++)
        if (recognized >> i & 1 && !attach(view->process->runtimes, i, &target, capturer))
            return false;
    return true;
}

bool runtimes_attach(struct process_view *view, const struct monitor *monitor,
                     struct runtime_capturer capturer)
{
    struct process_runtimes *runtimes = view->process->runtimes;
    bool ok = true;
    while (runtimes && runtimes->examined < runtimes->candidates.count)
        ok &= examine(view, runtimes->candidates.items[runtimes->examined++], monitor, capturer);
    view->runtimes = runtimes ? runtimes->list : NULL;
    return ok;
}

enum runtime_step runtimes_step(const struct runtime_instance *list,
                                const struct raw_sample *sample, struct walk_position *position)
{
    enum runtime_step result = STEP_DECLINED;
    for (; list && result == STEP_DECLINED; list = list->next) {
        position->runtime = list->number;
        if (list->runtime->step)
            result = list->runtime->step(list->state, sample, position);
    }
    return result;
}

void frame_merger_fini(struct frame_merger *merger)
{
    vector_fini(&merger->hosted.list);
    vector_fini(&merger->merged);
}

/* From the outermost frame down, because `frames` may already lie where the result goes. */
static bool merge(struct frame_merger *merger, uint8_t runtime, struct unwind_frames *frames)
{
    size_t hosted = merger->hosted.list.count, native = frames->count;
    bool is_in_place = frames->items == merger->merged.items;
    if (!vector_reserve(&merger->merged, native + hosted))
        return false;
    struct unwind_frame *to = merger->merged.items;
    const struct unwind_frame *from = is_in_place ? to : frames->items;
    frames->items = to;
    frames->count += hosted;
    for (size_t place = frames->count; place--;) {
        if (hosted && merger->hosted.list.items[hosted - 1].host >= native) {
            to[place] = merger->hosted.list.items[--hosted].frame;
            to[place].runtime = runtime;
            frames->guessed |= to[place].guessed;
        } else {
            to[place] = from[--native];
        }
    }
    return true;
}

bool runtimes_merge_frames(const struct runtime_instance *list, const struct raw_sample *sample,
                           struct frame_merger *merger, struct unwind_frames *frames)
{
    merger->hosted.thread_name = NULL;
    for (; list && !frames->is_merged; list = list->next) {
        merger->hosted.list.count = 0;
        if (list->runtime->find_frames &&
            !list->runtime->find_frames(list->state, sample, frames, &merger->hosted))
            return false;
        if (merger->hosted.list.count && !merge(merger, list->number, frames))
            return false;
    }
    frames->is_merged = true;
    return true;
}

location_id runtimes_locate(const struct runtime_instance *list, struct profile *profile,
                            const struct unwind_frame *frame)
{
    const struct runtime_instance *instance = find_instance(list, frame->runtime);
    return instance->runtime->locate(instance->state, profile, frame);
}

void runtimes_rotate(const struct process_table *table)
{
    for (struct map_entry *entry = NULL; (entry = map_next(&table->processes, entry));) {
        const struct live_process *process = entry->pointer;
        const struct runtime_instance *list = process->runtimes ? process->runtimes->list : NULL;
        for (; list; list = list->next)
            if (list->runtime->rotate)
                list->runtime->rotate(list->state);
    }
}
