/* Moves a trace to a new profile: every id of the old one must go. */
#include <string.h>

#include "trace/state.h"

static void forget_rows(struct live_process *process)
{
    process->row = 0;
    for (struct map_entry *entry = NULL; (entry = map_next(&process->threads, entry));)
        ((struct live_thread *)entry->pointer)->row = 0;
    if (process->generated)
        generated_code_forget_locations(process->generated);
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

void trace_switch_profile(struct trace *trace, struct profile *next)
{
    const struct profile *earlier = trace->profile;
    trace->profile = trace->generated.profile = next;
    memset(trace->steps, 0, sizeof *trace->steps << STEP_SLOT_BITS);
    trace->kernel.module = 0;
    forget_locations(&trace->kernel.unnamed);
    for (struct map_entry *entry = NULL; (entry = map_next(&trace->processes, entry));)
        forget_rows(entry->pointer);

    SCOPED(code_file_list) loaded = {0};
    if (!code_files_list_loaded(&trace->files, &loaded))
        trace_out_of_memory(trace);
    for (size_t i = 0; i < loaded.files.count; i++) {
        struct code_file *file = loaded.files.items[i];
        file->module = carry_module(next, earlier, file->module);
        forget_locations(&file->unnamed);
    }
}
