/* A profile of the caller's own stacks. A pipeline keeps its processes and names its addresses. */
#include "api/api.h"
#include "base/limits.h"
#include "base/text.h"
#include "os/clock.h"
#include "pipeline/pipeline.h"
#include "profile/pseudo_frames.h"
#include "symbolize/frames/location_batch.h"

struct cairn_builder {
    struct profile *model;
    struct pipeline *pipeline;
    struct monitor monitor; /* that of the call in progress */
    event_id event;
    bool has_times;
    VECTOR(location_id) locations;
};

DEFINE_AUTO(cairn_builder);

static struct cairn_builder *new_builder(const char *event, const char *unit, struct error *err)
{
    if (!event || !*event || !unit || !*unit)
        return as_null(fail_usage(err, "the event or its unit has no name; give both"));
    AUTO(cairn_builder) *builder = calloc(1, sizeof *builder);
    if (!builder)
        return as_null(fail_memory(err));
    struct profile *model = builder->model = profile_new(err);
    if (!model)
        return NULL;
    model->arch = arch_of_host();
    builder->event =
        profile_intern_event(model, (struct event){.name = profile_intern_string(model, event),
                                                   .unit = profile_intern_string(model, unit)});
    builder->pipeline =
        pipeline_new(model, &(struct pipeline_options){.monitor = &builder->monitor}, err);
    if (!builder->pipeline || !profile_check(model, err))
        return NULL;
    pipeline_set_origin(builder->pipeline, 0);
    return TAKE(builder);
}

struct cairn_builder *cairn_builder_new(struct cairn_context *context, const char *event,
                                        const char *unit)
{
    bool ready = api_begin(context, "building");
    return api_end_with(context, ready ? new_builder(event, unit, &context->error) : NULL);
}

void cairn_builder_free(struct cairn_builder *builder)
{
    if (!builder)
        return;
    builder->monitor = (struct monitor){0};
    pipeline_free(builder->pipeline);
    profile_free(builder->model);
    vector_fini(&builder->locations);
    free(builder);
}

static bool begin(struct cairn_context *context, struct cairn_builder *builder)
{
    builder->monitor = context->monitor;
    return api_begin(context, "building") &&
           (builder->model || fail_usage(&context->error, "the builder is finished; make another"));
}

static bool map_file(struct cairn_builder *builder, int32_t pid, struct mmap_event mapping,
                     struct error *err)
{
    struct task task = {.pid = pid, .tid = pid};
    if (!mapping.size)
        return pipeline_map_image(builder->pipeline, task, mapping.path, err);
    AUTO_FREE char *path = realpath(mapping.path, NULL);
    if (!path)
        return fail_errno(err, "cannot open %s", mapping.path);
    mapping.path = path;
    /* A pipeline distrusts a file that is newer than the profile. The caller vouches for this one.
     */
    builder->model->wall_start_ns = clock_wall_ns();
    pipeline_map(builder->pipeline, task, &mapping);
    return profile_check(builder->model, err);
}

bool cairn_builder_map(struct cairn_context *context, struct cairn_builder *builder, int32_t pid,
                       const char *path, uint64_t start, uint64_t length, uint64_t file_offset)
{
    struct mmap_event mapping = {start, length, file_offset, path};
    return api_end(context, begin(context, builder) && api_check_path(path, &context->error) &&
                                map_file(builder, pid, mapping, &context->error));
}

static location_id location_named(struct profile *model, const char *name)
{
    if (!name || !*name)
        name = "[unknown]";
    enum marker marker = marker_from_name(name, strlen(name));
    return marker ? profile_marker(model, marker)
                  : profile_intern_named_location(
                        model, (struct location){.frame = symbolize_linkage_name(model, 0, name)});
}

/* Gives the latest sample, which the pipeline added without a stack, one of names. */
static bool set_named_stack(struct cairn_builder *builder, const struct cairn_stack *stack,
                            struct error *err)
{
    struct profile *model = builder->model;
    size_t depth = MIN(stack->depth, LIMIT_FRAMES + 1);
    size_t row = model->samples.rows - 1;
    if (!vector_resize(&builder->locations, depth)) {
        model->samples.rows = row;
        return fail_memory(err);
    }
    for (size_t i = 0; i < depth; i++)
        builder->locations.items[i] = location_named(model, stack->names[i]);
    enum walk_end end = WALK_UNKNOWN;
    model->samples.stack[row] =
        profile_build_stack(model, builder->locations.items, depth, &end, STATE_RUNNING);
    model->samples.status[row].end = end;
    return profile_check(model, err);
}

static bool add_stack(struct cairn_builder *builder, const struct cairn_stack *stack,
                      struct error *err)
{
    if (!stack->depth || !stack->names == !stack->addresses)
        return fail_usage(err, "a stack needs a depth, and either names or addresses; set them");
    if (stack->time_ns < 0 || stack->pid < 0 || stack->tid < 0)
        return fail_usage(err, "a stack's time, pid or tid is negative; use 0 if it is not known");
    struct raw_sample sample = {
        .task = {stack->time_ns, stack->pid, stack->tid ? stack->tid : stack->pid},
        .event = builder->event,
        .cpu = CPU_UNKNOWN,
        .weight = stack->weight ? stack->weight : 1,
        .callchain = stack->addresses,
        .callchain_length = stack->addresses ? stack->depth : 0,
    };
    builder->has_times |= stack->time_ns != 0;
    pipeline_add_sample(builder->pipeline, &sample);
    return profile_check(builder->model, err) &&
           (!stack->names || set_named_stack(builder, stack, err));
}

bool cairn_builder_add(struct cairn_context *context, struct cairn_builder *builder,
                       const struct cairn_stack *stack)
{
    struct cairn_stack own = {0};
    return api_end(context, begin(context, builder) &&
                                api_read_struct(&own, sizeof own, stack, &context->error) &&
                                add_stack(builder, &own, &context->error));
}

/* To a pipeline, pid 0 is the kernel's idle task; to the caller it is not known. */
static void unname_unknown_tasks(struct profile *model)
{
    for (size_t id = 1; id < model->processes.count; id++)
        if (!model->processes.items[id].pid)
            model->processes.items[id].name = 0;
    for (size_t id = 1; id < model->threads.count; id++)
        if (!model->processes.items[model->threads.items[id].process].pid)
            model->threads.items[id].name = 0;
    for (size_t row = 0; row < model->samples.rows; row++)
        if (!model->threads.items[model->samples.thread[row]].tid)
            model->samples.thread[row] = 0;
}

struct cairn_profile *cairn_builder_finish(struct cairn_context *context,
                                           struct cairn_builder *builder)
{
    if (!begin(context, builder) ||
        !pipeline_symbolize(builder->pipeline, SYMBOLIZE_LINES, &context->error))
        return api_end_with(context, NULL);
    pipeline_free(TAKE(builder->pipeline));
    unname_unknown_tasks(builder->model);
    builder->model->has_times = builder->has_times;
    builder->model->wall_start_ns = 0;
    return api_end_with(context, api_profile_new(context, TAKE(builder->model)));
}
