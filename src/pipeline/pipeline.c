/* A pipeline's life, its clock, and the naming of what it has found. */
#include <string.h>

#include "base/numbers.h"
#include "pipeline/state.h"
#include "symbolize/frames/location_batch.h"
#include "symbolize/source/source_finder.h"

struct pipeline *pipeline_new(struct profile *profile, const struct pipeline_options *options,
                              struct error *err)
{
    AUTO(pipeline) *pipeline = calloc(1, sizeof *pipeline);
    if (!pipeline)
        return as_null(fail_memory(err));
    pipeline->profile = profile;
    pipeline->options = *options;
    pipeline->generated = (struct jit_discovery){profile, &pipeline->options,
                                                 .owners.lock = PTHREAD_MUTEX_INITIALIZER};
    dso_cache_init(&pipeline->files, options);
    pipeline->steps = calloc(1, sizeof *pipeline->steps);
    pipeline->unwinder = unwinder_new(err);
    return pipeline->steps && pipeline->unwinder ? TAKE(pipeline) : as_null(fail_memory(err));
}

void pipeline_free(struct pipeline *pipeline)
{
    if (!pipeline)
        return;
    trace_free_processes(pipeline);
    dso_cache_fini(&pipeline->files);
    embedded_symbols_fini(&pipeline->given);
    symbols_fini(&pipeline->kernel.symbols);
    live_kernel_fini(&pipeline->kernel.live);
    vector_fini(&pipeline->kernel.unnamed.ids);
    unwinder_free(pipeline->unwinder);
    free(pipeline->steps);
    vector_fini(&pipeline->user_chain.frames);
    vector_fini(&pipeline->kernel_chain.frames);
    free(pipeline);
}

void pipeline_set_origin(struct pipeline *pipeline, int64_t time_ns)
{
    pipeline->has_origin = true;
    pipeline->origin_ns = time_ns;
}

int64_t trace_relative_ns(const struct pipeline *pipeline, int64_t time_ns)
{
    return pipeline->has_origin ? (int64_t)((uint64_t)time_ns - (uint64_t)pipeline->origin_ns) : 0;
}

void trace_forget_steps(struct pipeline *pipeline)
{
    memset(pipeline->steps, 0, sizeof *pipeline->steps);
}

void pipeline_add_loss(struct pipeline *pipeline, struct loss loss)
{
    loss.time_ns = MAX(trace_relative_ns(pipeline, loss.time_ns), 0);
    profile_add_loss(pipeline->profile, loss);
}

static struct location_batch batch_from(const struct unnamed *unnamed, size_t first,
                                        module_id module)
{
    return (struct location_batch){module, unnamed->ids.items + first, unnamed->ids.count - first};
}

/* Its symbols were read in time, but its lines would be another build's. */
static bool name_overwritten(struct profile *profile, struct location_batch batch,
                             const struct dso_image *code, struct error *err)
{
    if (!symbolize_user_code(profile, batch, code->binary, code->table, SYMBOLIZE_FUNCTIONS, err))
        return false;
    profile->modules.items[batch.module].problem =
        profile_intern_string(profile, "its file was overwritten during the recording; name the "
                                       "profile again with `cairn export --debug-dir DIR`");
    return true;
}

static bool name_file(struct pipeline *pipeline, struct dso *file, enum symbolize_depth depth,
                      struct error *err)
{
    struct unnamed *unnamed = &file->unnamed;
    bool with_lines = depth == SYMBOLIZE_LINES;
    if ((with_lines ? unnamed->named_with_lines : unnamed->named_by_symbols) == unnamed->ids.count)
        return true;
    struct location_batch batch =
        batch_from(unnamed, with_lines ? 0 : unnamed->named_by_symbols, file->module);
    unnamed->named_by_symbols = unnamed->ids.count;
    unnamed->named_with_lines = with_lines ? unnamed->ids.count : unnamed->named_with_lines;
    if (with_lines && held_file_was_overwritten(&file->code->source))
        return name_overwritten(pipeline->profile, batch, file->code, err);
    if (pipeline->options.continuous) {
        batch.memory = &file->code->lines;
        batch.memory->spare_bytes = &pipeline->files.spare_debug_bytes;
    }
    struct binary *binary = file->code->binary;
    return symbolize_user_code(pipeline->profile, batch, binary, file->code->table, depth, err) &&
           (!with_lines || !pipeline->options.stores_checksums ||
            store_source_checksums(pipeline->profile, batch, binary, &pipeline->options.search,
                                   err));
}

static bool name_files(struct pipeline *pipeline, enum symbolize_depth depth, struct error *err)
{
    SCOPED(dso_list) loaded = {0};
    if (!dso_cache_list_loaded(&pipeline->files, &loaded))
        return fail_memory(err);
    for (size_t i = 0; i < loaded.files.count; i++) {
        bool shows_progress =
            !pipeline->options.continuous && (depth == SYMBOLIZE_LINES || !pipeline->options.live);
        if ((shows_progress && !monitor_step(pipeline->options.monitor, "naming functions", i,
                                             loaded.files.count, err)) ||
            !name_file(pipeline, loaded.files.items[i], depth, err))
            return false;
    }
    return true;
}

/* Leaves in `unnamed` only the locations whose symbols are right, and calls the others [kernel]. */
static bool sift_kernel(struct pipeline *pipeline, struct error *err)
{
    struct kernel_code *kernel = &pipeline->kernel;
    uint32_t generation = kernel->live.generation;
    struct location_batch batch = batch_from(&kernel->unnamed, 0, kernel->module);
    live_kernel_update(&kernel->live, &kernel->symbols, pipeline->profile, batch);
    if (kernel->live.generation != generation)
        trace_forget_steps(pipeline);
    kernel->unnamed.ids.count = 0;
    for (size_t i = 0; i < batch.count; i++) {
        const struct location *location = &pipeline->profile->locations.items[batch.ids[i]];
        struct location_batch one = {batch.module, &batch.ids[i], 1};
        if (live_kernel_vouches(&kernel->live, &kernel->symbols, location_lookup_address(location)))
            kernel->unnamed.ids.items[kernel->unnamed.ids.count++] = batch.ids[i];
        else if (!symbolize_kernel_code(pipeline->profile, one, NULL, err))
            return false;
    }
    return true;
}

static bool name_kernel(struct pipeline *pipeline, struct error *err)
{
    struct kernel_code *kernel = &pipeline->kernel;
    if (!kernel->module)
        return true;
    const struct symbols *symbols = trace_kernel_symbols(pipeline);
    if ((pipeline->options.live && !sift_kernel(pipeline, err)) ||
        !symbolize_kernel_code(pipeline->profile, batch_from(&kernel->unnamed, 0, kernel->module),
                               symbols, err))
        return false;
    kernel->unnamed.ids.count = 0;
    string_id problem =
        symbols ? 0 : profile_intern_string(pipeline->profile, kernel->why_not.message);
    struct module *module = &pipeline->profile->modules.items[kernel->module];
    module->problem = problem;
    module->flags |= symbols ? MODULE_HAS_SYMBOLS : 0;
    return true;
}

static void name_generated(struct pipeline *pipeline, bool finally)
{
    for (struct map_entry *entry = NULL; (entry = map_next(&pipeline->processes, entry));) {
        const struct live_process *process = entry->pointer;
        if (process->generated)
            jit_process_name(process->generated, &pipeline->generated, finally);
    }
}

/* It is now or never for the lines of a file that is let go. */
static bool release_unused_files(struct pipeline *pipeline, struct error *err)
{
    SCOPED(dso_list) unused = {0};
    bool ok = dso_cache_sweep(&pipeline->files, &unused) || fail_memory(err);
    enum symbolize_depth depth =
        pipeline->options.symbols_only ? SYMBOLIZE_FUNCTIONS : SYMBOLIZE_LINES;
    for (size_t i = 0; i < unused.files.count; i++) {
        ok = ok && name_file(pipeline, unused.files.items[i], depth, err);
        dso_cache_release(&pipeline->files, unused.files.items[i]);
    }
    return ok;
}

bool pipeline_symbolize(struct pipeline *pipeline, enum symbolize_depth depth, struct error *err)
{
    name_generated(pipeline, depth == SYMBOLIZE_LINES || !pipeline->options.live);
    return name_kernel(pipeline, err) && name_files(pipeline, depth, err) &&
           (!pipeline->options.live || release_unused_files(pipeline, err)) &&
           profile_check(pipeline->profile, err);
}
