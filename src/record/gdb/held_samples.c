#include "record/gdb/held_samples.h"

/* A fault's handler may never return. */
enum { MOST_HELD = 1024 };

void held_samples_init(struct held_samples *held, const struct memory_map *image)
{
    held->returns.client = held->server->client;
    held->failed = !exception_returns_find(&held->returns, image);
}

void held_samples_remove_breakpoints(struct held_samples *held)
{
    if (!held->returns.is_armed)
        return;
    rsp_client_halt(held->server->client);
    exception_returns_disarm(&held->returns);
}

void held_samples_fini(struct held_samples *held)
{
    held_samples_remove_breakpoints(held);
    exception_returns_fini(&held->returns);
    for (size_t i = 0; i < held->samples.count; i++)
        vector_fini(&held->samples.items[i].frames);
    vector_fini(&held->samples);
}

static void append(struct held_samples *held, struct held_sample *waiting,
                   const struct unwind_frames *frames)
{
    for (size_t i = 0; i < frames->count; i++)
        held->failed |= !vector_push(&waiting->frames, frames->items[i]);
}

/* `interrupted` may be NULL. Unless it is whole, it may be a handler that preempted this one. */
static void release(struct held_samples *held, size_t index,
                    const struct unwind_frames *interrupted)
{
    struct held_sample *waiting = &held->samples.items[index];
    bool is_whole = interrupted && interrupted->end == WALK_COMPLETE;
    if (is_whole)
        append(held, waiting, interrupted);
    struct unwind_frames frames = {waiting->frames.items, waiting->frames.count,
                                   is_whole ? WALK_COMPLETE : WALK_TRUNCATED};
    for (size_t i = 0; i < frames.count; i++)
        frames.guessed |= frames.items[i].guessed;
    waiting->sample.raw.walked = &frames;
    held->add(held->context, &waiting->sample);
    vector_fini(&waiting->frames);
    memmove(waiting, waiting + 1, (--held->samples.count - index) * sizeof *waiting);
}

void held_samples_give_up(struct held_samples *held)
{
    while (held->samples.count)
        release(held, 0, NULL);
}

/* Releases the samples of a task on a core. */
static void release_all_of(struct held_samples *held, unsigned core, const struct known_task *task,
                           const struct unwind_frames *interrupted)
{
    for (size_t i = 0; i < held->samples.count;) {
        const struct core_sample *sample = &held->samples.items[i].sample;
        if (sample->core == core && sample->task == task)
            release(held, i, interrupted);
        else
            i++;
    }
}

void held_samples_take(struct held_samples *held, const struct core_sample *sample,
                       bool ends_in_handler)
{
    if (held->samples.count == MOST_HELD)
        release(held, 0, NULL);
    if (!ends_in_handler) /* one may have returned by an instruction that is not known */
        release_all_of(held, sample->core, sample->task, NULL);
    if (ends_in_handler && exception_returns_arm(&held->returns) &&
        vector_push(&held->samples, (struct held_sample){*sample}))
        append(held, &held->samples.items[held->samples.count - 1], sample->raw.walked);
    else
        held->add(held->context, sample);
}

/* A handler that returns to another task has saved the context of the one that it interrupted. */
static void release_switched_out(struct held_samples *held, unsigned core)
{
    for (size_t i = 0; i < held->samples.count;) {
        const struct core_sample *sample = &held->samples.items[i].sample;
        if (sample->core != core) {
            i++;
            continue;
        }
        bool has_context =
            sample->task && task_table_read(held->walker->tasks, sample->task->block.address);
        struct task_stack saved =
            has_context ? task_walk_saved(held->walker, sample->task) : (struct task_stack){0};
        release_all_of(held, core, sample->task, has_context ? &saved.frames : NULL);
    }
}

static bool read_core(struct held_samples *held, unsigned core, struct unwind_regs *regs)
{
    return gdb_server_select_core(held->server, core) &&
           registers_read(held->description, held->server->client, false, regs);
}

static void pass_return(struct held_samples *held, unsigned core)
{
    struct unwind_regs regs;
    exception_returns_disarm(&held->returns);
    target_ram_forget(held->walker->tasks->ram);
    if (!gdb_server_step_core(held->server, core) || !read_core(held, core, &regs)) {
        held_samples_give_up(held);
        held->returns.places.count = 0;
        return;
    }
    struct task_stack stack = task_walk_core(held->walker, core, &regs);
    release_all_of(held, core, stack.task, &stack.frames);
    release_switched_out(held, core);
    if (held->samples.count)
        exception_returns_arm(&held->returns);
}

bool held_samples_pass_returns(struct held_samples *held)
{
    bool has_passed = false;
    for (unsigned core = 0; held->returns.is_armed && core < gdb_server_core_count(held->server);
         core++) {
        struct unwind_regs regs;
        if (read_core(held, core, &regs) &&
            exception_returns_contain(&held->returns, unwind_regs_pc(&regs))) {
            pass_return(held, core);
            has_passed = true;
        }
    }
    return has_passed;
}
