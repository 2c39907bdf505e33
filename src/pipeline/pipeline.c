/* A trace's life, its clock, and the naming of what it has found. */
#include <string.h>

#include "base/numbers.h"
#include "pipeline/state.h"
#include "symbolize/source/source_finder.h"
#include "symbolize/symbolizer.h"

struct trace *trace_new(struct profile *profile, const struct trace_options *options,
                        struct error *err)
{
    AUTO(trace) *trace = calloc(1, sizeof *trace);
    if (!trace)
        return as_null(fail_memory(err));
    trace->profile = profile;
    trace->options = *options;
    trace->generated = (struct generated_context){profile, &trace->options,
                                                  .owners.lock = PTHREAD_MUTEX_INITIALIZER};
    code_files_init(&trace->files, options);
    trace->steps = calloc(1, sizeof *trace->steps);
    trace->unwinder = unwinder_new(err);
    return trace->steps && trace->unwinder ? TAKE(trace) : as_null(fail_memory(err));
}

void trace_free(struct trace *trace)
{
    if (!trace)
        return;
    trace_free_processes(trace);
    code_files_fini(&trace->files);
    given_names_fini(&trace->given);
    symbols_fini(&trace->kernel.symbols);
    live_kernel_fini(&trace->kernel.live);
    vector_fini(&trace->kernel.unnamed.ids);
    unwinder_free(trace->unwinder);
    free(trace->steps);
    vector_fini(&trace->user_chain.frames);
    vector_fini(&trace->kernel_chain.frames);
    free(trace);
}

void trace_set_origin(struct trace *trace, int64_t time_ns)
{
    trace->has_origin = true;
    trace->origin_ns = time_ns;
}

int64_t trace_relative_ns(const struct trace *trace, int64_t time_ns)
{
    return trace->has_origin ? (int64_t)((uint64_t)time_ns - (uint64_t)trace->origin_ns) : 0;
}

void trace_forget_steps(struct trace *trace)
{
    memset(trace->steps, 0, sizeof *trace->steps);
}

void trace_loss(struct trace *trace, struct loss loss)
{
    loss.time_ns = MAX(trace_relative_ns(trace, loss.time_ns), 0);
    profile_add_loss(trace->profile, loss);
}

static struct location_batch batch_from(const struct unnamed *unnamed, size_t first,
                                        module_id module)
{
    return (struct location_batch){module, unnamed->ids.items + first, unnamed->ids.count - first};
}

/* Its symbols were read in time, but its lines would be another build's. */
static bool name_overwritten(struct profile *profile, struct location_batch batch,
                             const struct parsed_code *code, struct error *err)
{
    if (!name_user_code(profile, batch, code->binary, code->table, NAME_BY_SYMBOLS, err))
        return false;
    profile->modules.items[batch.module].problem =
        profile_intern_string(profile, "its file was overwritten during the recording; name the "
                                       "profile again with `cairn export --debug-dir DIR`");
    return true;
}

static bool name_file(struct trace *trace, struct code_file *file, enum naming_depth depth,
                      struct error *err)
{
    struct unnamed *unnamed = &file->unnamed;
    bool with_lines = depth == NAME_WITH_LINES;
    if ((with_lines ? unnamed->named_with_lines : unnamed->named_by_symbols) == unnamed->ids.count)
        return true;
    struct location_batch batch =
        batch_from(unnamed, with_lines ? 0 : unnamed->named_by_symbols, file->module);
    unnamed->named_by_symbols = unnamed->ids.count;
    unnamed->named_with_lines = with_lines ? unnamed->ids.count : unnamed->named_with_lines;
    if (with_lines && held_file_was_overwritten(&file->code->source))
        return name_overwritten(trace->profile, batch, file->code, err);
    if (trace->options.continuous) {
        batch.memory = &file->code->lines;
        batch.memory->spare_bytes = &trace->files.spare_debug_bytes;
    }
    struct binary *binary = file->code->binary;
    return name_user_code(trace->profile, batch, binary, file->code->table, depth, err) &&
           (!with_lines || !trace->options.stores_checksums ||
            store_source_checksums(trace->profile, batch, binary, &trace->options.search, err));
}

static bool name_files(struct trace *trace, enum naming_depth depth, struct error *err)
{
    SCOPED(code_file_list) loaded = {0};
    if (!code_files_list_loaded(&trace->files, &loaded))
        return fail_memory(err);
    for (size_t i = 0; i < loaded.files.count; i++) {
        bool shows_progress =
            !trace->options.continuous && (depth == NAME_WITH_LINES || !trace->options.live);
        if ((shows_progress && !monitor_step(trace->options.monitor, "naming functions", i,
                                             loaded.files.count, err)) ||
            !name_file(trace, loaded.files.items[i], depth, err))
            return false;
    }
    return true;
}

/* Leaves in `unnamed` only the locations whose symbols are right, and calls the others [kernel]. */
static bool sift_kernel(struct trace *trace, struct error *err)
{
    struct kernel_code *kernel = &trace->kernel;
    uint32_t generation = kernel->live.generation;
    struct location_batch batch = batch_from(&kernel->unnamed, 0, kernel->module);
    live_kernel_update(&kernel->live, &kernel->symbols, trace->profile, batch);
    if (kernel->live.generation != generation)
        trace_forget_steps(trace);
    kernel->unnamed.ids.count = 0;
    for (size_t i = 0; i < batch.count; i++) {
        const struct location *location = &trace->profile->locations.items[batch.ids[i]];
        struct location_batch one = {batch.module, &batch.ids[i], 1};
        if (live_kernel_vouches(&kernel->live, &kernel->symbols, location_lookup_address(location)))
            kernel->unnamed.ids.items[kernel->unnamed.ids.count++] = batch.ids[i];
        else if (!name_kernel_code(trace->profile, one, NULL, err))
            return false;
    }
    return true;
}

static bool name_kernel(struct trace *trace, struct error *err)
{
    struct kernel_code *kernel = &trace->kernel;
    if (!kernel->module)
        return true;
    const struct symbols *symbols = trace_kernel_symbols(trace);
    if ((trace->options.live && !sift_kernel(trace, err)) ||
        !name_kernel_code(trace->profile, batch_from(&kernel->unnamed, 0, kernel->module), symbols,
                          err))
        return false;
    kernel->unnamed.ids.count = 0;
    string_id problem =
        symbols ? 0 : profile_intern_string(trace->profile, kernel->why_not.message);
    struct module *module = &trace->profile->modules.items[kernel->module];
    module->problem = problem;
    module->flags |= symbols ? MODULE_HAS_SYMBOLS : 0;
    return true;
}

static void name_generated(struct trace *trace, bool finally)
{
    for (struct map_entry *entry = NULL; (entry = map_next(&trace->processes, entry));) {
        const struct live_process *process = entry->pointer;
        if (process->generated)
            generated_code_name(process->generated, &trace->generated, finally);
    }
}

/* It is now or never for the lines of a file that is let go. */
static bool release_unused_files(struct trace *trace, struct error *err)
{
    SCOPED(code_file_list) unused = {0};
    bool ok = code_files_sweep(&trace->files, &unused) || fail_memory(err);
    enum naming_depth depth = trace->options.symbols_only ? NAME_BY_SYMBOLS : NAME_WITH_LINES;
    for (size_t i = 0; i < unused.files.count; i++) {
        ok = ok && name_file(trace, unused.files.items[i], depth, err);
        code_files_release(&trace->files, unused.files.items[i]);
    }
    return ok;
}

bool trace_name(struct trace *trace, enum naming_depth depth, struct error *err)
{
    name_generated(trace, depth == NAME_WITH_LINES || !trace->options.live);
    return name_kernel(trace, err) && name_files(trace, depth, err) &&
           (!trace->options.live || release_unused_files(trace, err)) &&
           profile_check(trace->profile, err);
}
