#include "symbolize/frames/dwarf_frames.h"

#include <string.h>

#include "dwarf/line_cache.h"

/* The copying of addr2line results into a profile. Each array has 0 for what is not yet copied. */
struct transfer {
    struct symtab_frames *symtab;
    const struct addr2line *map;
    string_id *files;       /* by the map's strings */
    function_id *functions; /* by its functions */
    frame_id *call_sites;   /* by its scopes: the frame in which each was inlined */
    struct map externals;   /* functions, by their whole name */
    struct map internals;   /* by their whole name and file */
    struct map scoped;      /* likewise, those that had no linkage name */
};

static void transfer_fini(struct transfer *transfer)
{
    free(transfer->files);
    free(transfer->functions);
    free(transfer->call_sites);
    map_fini(&transfer->externals);
    map_fini(&transfer->internals);
    map_fini(&transfer->scoped);
}

static const char *text_of(const struct transfer *transfer, string_id id)
{
    return string_pool_text(&transfer->map->strings, id);
}

static string_id file_of(struct transfer *transfer, string_id file)
{
    if (!transfer->files[file])
        transfer->files[file] =
            profile_intern_string(transfer->symtab->profile, text_of(transfer, file));
    return transfer->files[file];
}

/* Such a name has its parameters' types without their scopes, so the line identifies it too. */
static function_id copy_by_scoped_name(struct transfer *transfer, struct function row,
                                       string_id name)
{
    struct profile *profile = transfer->symtab->profile;
    row.full_name = profile_intern_string(profile, text_of(transfer, name));
    row.variant = row.line;
    function_id function = profile_intern_function(profile, row);
    struct map_entry *entry = map_put(&transfer->scoped, id_pair(row.full_name, row.file));
    if (entry)
        entry->number = function;
    return function;
}

/* The variants of a constructor have linkage names of their own, and are one function to whoever
 * wrote it. So it is the demangled name that identifies a function. */
static function_id copy_function(struct transfer *transfer, const struct source_function *source)
{
    struct profile *profile = transfer->symtab->profile;
    const char *name = text_of(transfer, source->linkage_name);
    struct function row =
        function_from_linkage_name(profile, transfer->symtab->module, name, strlen(name));
    row.file = file_of(transfer, source->file);
    row.line = source->line;
    if (source->scoped_name)
        return copy_by_scoped_name(transfer, row, source->scoped_name);
    struct map_entry *known = source->is_external
                                  ? map_put(&transfer->externals, row.full_name)
                                  : map_put(&transfer->internals, id_pair(row.full_name, row.file));
    if (known && known->number)
        return (function_id)known->number;
    function_id function = profile_intern_function(profile, row);
    if (function)
        profile->functions.items[function].line = row.line;
    if (known)
        known->number = function;
    return function;
}

static frame_id frame_in(struct transfer *transfer, struct source_place place)
{
    uint32_t source = transfer->map->scopes.items[place.scope].function;
    if (!transfer->functions[source])
        transfer->functions[source] =
            copy_function(transfer, &transfer->map->functions.items[source]);
    return profile_intern_frame(transfer->symtab->profile,
                                (struct frame){.function = transfer->functions[source],
                                               .file = file_of(transfer, place.file),
                                               .line = place.line,
                                               .outer = transfer->call_sites[place.scope]});
}

/* The function of a symbol, as debug information describes it at another address if it does. */
static function_id described_function(const struct transfer *transfer, function_id function,
                                      string_id file)
{
    const struct function *row = &transfer->symtab->profile->functions.items[function];
    const struct map_entry *known = map_find(&transfer->internals, id_pair(row->full_name, file));
    if (!known)
        known = map_find(&transfer->scoped, id_pair(row->full_name, file));
    if (!known && !row->file)
        known = map_find(&transfer->externals, row->full_name);
    return known ? (function_id)known->number : function;
}

/* Assembly has lines and no scopes, and so has a copy that GCC made of a function with the same
 * code. A function's padding has neither, and is still that function. */
static frame_id frame_without_scope(struct transfer *transfer, struct source_place place,
                                    uint64_t elf_addr)
{
    string_id file = file_of(transfer, place.file);
    function_id function =
        described_function(transfer, function_at(transfer->symtab, elf_addr), file);
    return profile_intern_frame(
        transfer->symtab->profile,
        (struct frame){.function = function, .file = file, .line = place.line});
}

/* A cached map also has the scopes of other batches, which must not enter the profile. */
static bool copy_call_sites(struct transfer *transfer, const struct source_place *places,
                            size_t count)
{
    const struct addr2line *map = transfer->map;
    AUTO_FREE bool *is_reached = array_new(map->scopes.count, sizeof *is_reached);
    for (size_t i = 0; is_reached && i < count; i++)
        for (uint32_t id = places[i].scope; id && !is_reached[id]; id = map->scopes.items[id].outer)
            is_reached[id] = true;
    for (size_t id = 1; is_reached && id < map->scopes.count; id++) {
        struct source_scope scope = map->scopes.items[id];
        if (scope.outer && is_reached[id])
            transfer->call_sites[id] = frame_in(
                transfer, (struct source_place){scope.outer, scope.call_file, scope.call_line});
    }
    return is_reached;
}

static bool set_frames(struct symtab_frames *symtab, struct location_batch batch,
                       const struct addr2line *map, const struct source_place *places)
{
    SCOPED(transfer) transfer = {symtab, map};
    transfer.files = array_new(string_pool_count(&map->strings), sizeof *transfer.files);
    transfer.functions = array_new(map->functions.count, sizeof *transfer.functions);
    transfer.call_sites = array_new(map->scopes.count, sizeof *transfer.call_sites);
    if (!transfer.files || !transfer.functions || !transfer.call_sites ||
        !copy_call_sites(&transfer, places, batch.count))
        return false;
    struct location *locations = symtab->profile->locations.items;
    for (size_t i = 0; i < batch.count; i++)
        if (places[i].scope)
            locations[batch.ids[i]].frame = frame_in(&transfer, places[i]);
    for (size_t i = 0; i < batch.count; i++)
        if (!places[i].scope)
            locations[batch.ids[i]].frame = frame_without_scope(
                &transfer, places[i], location_lookup_address(&locations[batch.ids[i]]));
    return true;
}

bool symbolize_by_dwarf(struct symtab_frames *symtab, struct location_batch batch,
                        struct binary *binary, bool *has_lines, struct error *err)
{
    AUTO_FREE uint64_t *elf_addrs = array_new(batch.count, sizeof *elf_addrs);
    if (!elf_addrs)
        return fail_memory(err);
    for (size_t i = 0; i < batch.count; i++)
        elf_addrs[i] = location_lookup_address(&symtab->profile->locations.items[batch.ids[i]]);

    SCOPED(addr2line) own = {0};
    if (!(batch.cache ? line_cache_add(batch.cache, binary, elf_addrs, batch.count, err)
                      : addr2line_add(&own, binary, elf_addrs, batch.count, err)))
        return false;
    addr2line_close(&own);
    for (size_t i = 0; batch.cache && i < batch.count; i++)
        if (!vector_push(&own.places, line_cache_place(batch.cache, elf_addrs[i])))
            return fail_memory(err);
    const struct addr2line *map = batch.cache ? &batch.cache->known : &own;
    *has_lines = map->has_lines;
    return set_frames(symtab, batch, map, own.places.items) || fail_memory(err);
}
