/* Moves a pipeline to a new profile: every id of the old one must go. */
#include "base/numbers.h"
#include "pipeline/state.h"

/* Profiles agree on a process by the wall-clock time of its start, so time that the source's clock
 * missed, as while the machine slept, goes into its age. */
static void keep_wall_start(int64_t *start_ns, int64_t missed_ns)
{
    *start_ns -= *start_ns ? missed_ns : 0;
}

static void carry_process(struct live_process *process, int64_t missed_ns)
{
    process->row = process->unknown_thread_row = 0;
    keep_wall_start(&process->start_ns, missed_ns);
    for (struct map_entry *entry = NULL; (entry = map_next(&process->threads, entry));) {
        struct live_thread *thread = entry->pointer;
        thread->row = 0;
        keep_wall_start(&thread->start_ns, missed_ns);
    }
    if (process->generated)
        jit_process_forget_locations(process->generated);
}

static void forget_locations(struct unnamed *unnamed)
{
    vector_fini(&unnamed->ids);
    *unnamed = (struct unnamed){0};
}

static module_id carry_module(struct profile *to, const struct profile *from, module_id id)
{
    struct module module = from->modules.items[id];
    module.path = profile_intern_string(to, profile_text(from, module.path));
    module.build_id = profile_intern_string(to, profile_text(from, module.build_id));
    module.problem = profile_intern_string(to, profile_text(from, module.problem));
    return profile_intern_module(to, module);
}

void pipeline_rotate(struct pipeline *pipeline, struct profile *next, int64_t origin_ns)
{
    const struct profile *earlier = pipeline->profile;
    int64_t missed_ns =
        next->wall_start_ns - earlier->wall_start_ns - trace_relative_ns(pipeline, origin_ns);
    pipeline_set_origin(pipeline, origin_ns);
    pipeline->profile = pipeline->generated.profile = next;
    trace_forget_steps(pipeline);
    pipeline->kernel.module = 0;
    forget_locations(&pipeline->kernel.unnamed);
    for (struct map_entry *entry = NULL; (entry = map_next(&pipeline->processes, entry));)
        carry_process(entry->pointer, MAX(missed_ns, 0));

    SCOPED(dso_list) loaded = {0};
    if (!dso_cache_list_loaded(&pipeline->files, &loaded))
        trace_out_of_memory(pipeline);
    for (size_t i = 0; i < loaded.files.count; i++) {
        struct dso *file = loaded.files.items[i];
        file->module = carry_module(next, earlier, file->module);
        forget_locations(&file->unnamed);
        if (file->code)
            line_cache_age(&file->code->lines);
    }
    if (pipeline->options.live)
        trace_retire_vanished(pipeline, origin_ns);
}
