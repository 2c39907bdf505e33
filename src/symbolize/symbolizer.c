#include "symbolize/symbolizer.h"

#include "runtime/instances.h"

void symbolizer_fini(struct symbolizer *symbolizer)
{
    dso_frames_fini(&symbolizer->files);
    kernel_frames_fini(&symbolizer->kernel);
    jit_frames_fini(&symbolizer->jit);
    embedded_symbols_fini(&symbolizer->embedded);
    managed_sources_fini(&symbolizer->managed);
}

void symbolizer_rotate(struct symbolizer *symbolizer, struct profile *next)
{
    symbolizer->profile = next;
    dso_frames_rotate(&symbolizer->files);
    jit_frames_fini(&symbolizer->jit);
    managed_sources_fini(&symbolizer->managed);
    symbolizer->kernel.module = 0;
    symbolizer->kernel.pending.count = 0;
}

static location_id locate_embedded(struct profile *profile, struct location location,
                                   const struct embedded_symbol *symbol)
{
    location.kind = symbol->kind;
    location.frame = symbolize_linkage_name(profile, location.module, symbol->name);
    if (location.module)
        profile->modules.items[location.module].flags |= MODULE_HAS_SYMBOLS;
    return profile_intern_named_location(profile, location);
}

location_id symbolizer_locate(struct symbolizer *symbolizer, const struct process_view *view,
                              struct location location, bool *lasting)
{
    struct profile *profile = symbolizer->profile;
    uint64_t lookup_addr = location_lookup_address(&location);
    struct mapped_code code;
    bool is_mapped = process_find_code(view, lookup_addr, &code);
    *lasting = code.file;
    location.address -= code.region.load_bias;
    if (code.file && code.file->image)
        return dso_frames_locate(&symbolizer->files, profile, code.file, location);
    if (code.file)
        location.module = dso_frames_module(&symbolizer->files, profile, code.file);
    const struct embedded_symbol *symbol =
        embedded_symbols_find(&symbolizer->embedded, view->process->pid, lookup_addr);
    if (symbol)
        return locate_embedded(profile, location, symbol);
    return is_mapped && !code.file && jit_process_of(symbolizer->discovery, view->process)
               ? jit_frames_locate(&symbolizer->jit, profile, view, location)
               : profile_intern_location(profile, location);
}

location_id symbolizer_locate_managed(struct symbolizer *symbolizer,
                                      const struct process_view *view,
                                      const struct unwind_frame *frame)
{
    size_t first_new = symbolizer->profile->locations.count;
    location_id id = runtimes_locate(view->runtimes, symbolizer->profile, frame);
    if (id >= first_new && symbolizer->files.stores_checksums && symbolizer->files.source->live)
        managed_sources_note(&symbolizer->managed, symbolizer->profile, id, view->process->pid);
    return id;
}

module_id symbolizer_program(struct symbolizer *symbolizer, const struct process_view *view)
{
    struct mapped_code code;
    process_find_code(view, view->process->program_addr, &code);
    return code.file ? dso_frames_module(&symbolizer->files, symbolizer->profile, code.file) : 0;
}

bool symbolizer_run(struct symbolizer *symbolizer, enum symbolize_depth depth, struct error *err)
{
    if (depth == SYMBOLIZE_LINES)
        managed_sources_store_checksums(&symbolizer->managed, symbolizer->profile);
    jit_frames_symbolize(&symbolizer->jit, symbolizer->profile,
                         depth == SYMBOLIZE_LINES || !symbolizer->files.source->live);
    return kernel_frames_symbolize(&symbolizer->kernel, symbolizer->profile, err) &&
           dso_frames_symbolize(&symbolizer->files, symbolizer->profile, depth, err);
}

bool symbolizer_sweep(struct symbolizer *symbolizer, struct dso_cache *cache,
                      enum symbolize_depth depth, struct error *err)
{
    SCOPED(dso_list) unused = {0};
    bool ok = dso_cache_sweep(cache, &unused) || fail_memory(err);
    for (size_t i = 0; i < unused.files.count; i++) {
        struct dso *file = unused.files.items[i];
        ok &= dso_frames_release(&symbolizer->files, symbolizer->profile, file, depth,
                                 ok ? err : NULL);
        dso_cache_release(cache, file);
    }
    return ok;
}
