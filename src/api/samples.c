/* Hands samples to the caller. */
#include "api/api.h"

_Static_assert((int)CAIRN_STATE_BLOCKED == STATE_BLOCKED &&
                   (int)CAIRN_STATE_RUNNABLE == STATE_RUNNABLE,
               "the public states are the model's");

enum { PROGRESS_ROWS = 1 << 12 };

/* What a callback's pointer leads to. */
struct lent_sample {
    struct cairn_sample sample;
    const struct cairn_profile *profile;
};

/* Room for the frames of one sample at a time. */
struct sample_view {
    struct stack_steps steps;
    VECTOR(struct cairn_frame) frames;
    VECTOR(const struct cairn_frame *) pointers;
};

static void sample_view_fini(struct sample_view *view)
{
    stack_steps_fini(&view->steps);
    vector_fini(&view->frames);
    vector_fini(&view->pointers);
}

static bool read_frames(struct sample_view *view, const struct cairn_profile *profile,
                        stack_id stack)
{
    const struct profile *model = profile->model;
    if (!stack_steps_read(&view->steps, model, stack) ||
        !vector_resize(&view->frames, view->steps.rows.count) ||
        !vector_resize(&view->pointers, view->steps.rows.count))
        return false;
    for (size_t i = 0; i < view->steps.rows.count; i++) {
        const struct stack_step step = view->steps.rows.items[i];
        const struct frame *frame = &model->frames.items[step.frame];
        const struct location *location = &model->locations.items[step.location];
        view->frames.items[i] = (struct cairn_frame){
            .function = &profile->functions[frame->function],
            .file = profile_text(model, frame->file),
            .line = frame->line,
            .inlined = frame->inlined,
            .address = location->address,
            .guessed = location->flags & LOCATION_GUESSED,
        };
        view->pointers.items[i] = &view->frames.items[i];
    }
    return true;
}

static struct cairn_sample describe(const struct sample_view *view,
                                    const struct cairn_profile *profile, size_t row)
{
    const struct profile *model = profile->model;
    struct sample sample = samples_get(&model->samples, row);
    const struct thread *thread = &model->threads.items[sample.thread];
    const struct process *process = &model->processes.items[thread->process];
    return (struct cairn_sample){
        .index = row,
        .time_ns = sample.time_ns,
        .weight = api_weight(profile, sample.weight),
        .count = sample.count,
        .pid = process->pid,
        .tid = thread->tid,
        .process = profile_text(model, process->name),
        .thread = profile_text(model, thread->name),
        .event = profile_text(model, model->events.items[sample.event].name),
        .depth = view->pointers.count,
        .frames = view->pointers.items,
        .duration_ns = sample.duration_ns,
        .state = sample.state < STATE_COUNT ? (enum cairn_state)sample.state : CAIRN_STATE_UNKNOWN,
    };
}

const struct cairn_label *cairn_sample_label(const struct cairn_sample *sample, size_t index)
{
    const struct cairn_profile *profile = ((const struct lent_sample *)sample)->profile;
    label_id id = samples_labels(&profile->model->samples, sample->index);
    for (; id && index; index--)
        id = profile->model->labels.items[id].next;
    return id ? &profile->labels[id] : NULL;
}

bool api_walk(struct cairn_context *context, const struct cairn_profile *profile,
              const bool *stacks, bool (*visit)(void *user, const struct cairn_sample *sample),
              void *user)
{
    const struct samples *samples = &profile->model->samples;
    SCOPED(sample_view) view = {0};
    AUTO_FREE uint32_t *order = samples_time_order(samples);
    if (!order)
        return fail_memory(&context->error);
    for (size_t i = 0; i < samples->rows; i++) {
        stack_id stack = samples->stack[order[i]];
        if (i % PROGRESS_ROWS == 0 &&
            !monitor_step(&context->monitor, "walking samples", i, samples->rows, &context->error))
            return false;
        if (!profile_shows_sample(profile->model, order[i]) || (stacks && !stacks[stack]))
            continue;
        if (!read_frames(&view, profile, stack))
            return fail_memory(&context->error);
        const struct lent_sample lent = {describe(&view, profile, order[i]), profile};
        if (!visit(user, &lent.sample))
            break;
    }
    return true;
}

static bool *stacks_of(const struct cairn_profile *profile, const struct cairn_function *function,
                       struct error *err)
{
    function_id id = api_function_id(profile, function);
    if (!id)
        return as_null(fail_usage(err, "the function belongs to another profile; use this one's"));
    AUTO_FREE bool *marks = array_new(profile->model->functions.count, sizeof *marks);
    if (!marks)
        return as_null(fail_memory(err));
    marks[id] = true;
    bool *stacks = stacks_holding(profile->model, marks);
    return stacks ? stacks : as_null(fail_memory(err));
}

bool cairn_walk_samples(struct cairn_context *context, const struct cairn_profile *profile,
                        const struct cairn_function *function,
                        bool (*visit)(void *user, const struct cairn_sample *sample), void *user)
{
    if (!api_begin_on(context, profile, "walking samples"))
        return api_end(context, false);
    AUTO_FREE bool *stacks = function ? stacks_of(profile, function, &context->error) : NULL;
    return api_end(context,
                   (stacks || !function) && api_walk(context, profile, stacks, visit, user));
}
