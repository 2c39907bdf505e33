#include "symbolize/frames/location_batch.h"

#include <string.h>

#include "elf/symbols/demangle.h"
#include "process/dso_unwind.h"
#include "profile/pseudo_frames.h"
#include "symbolize/frames/dwarf_frames.h"

static frame_id frame_of(struct profile *profile, function_id function)
{
    return profile_intern_frame(profile, (struct frame){.function = function});
}

static void symbolize_by_symtab(struct symtab_frames *symtab, struct location_batch batch)
{
    for (size_t i = 0; i < batch.count; i++) {
        struct location *location = &symtab->profile->locations.items[batch.ids[i]];
        location->frame =
            frame_of(symtab->profile, function_at(symtab, location_lookup_address(location)));
    }
}

static bool has_rust(const struct profile *profile, module_id module)
{
    for (function_id id = 1; id < profile->functions.count; id++) {
        const struct function *function = &profile->functions.items[id];
        if (function->module == module &&
            name_is_rust(profile_text(profile, function->linkage_name)))
            return true;
    }
    return false;
}

static const char *problem_of(const struct profile *profile, module_id id, struct binary *binary,
                              enum symbolize_depth depth)
{
    uint8_t flags = profile->modules.items[id].flags;
    if (*binary_problem(binary))
        return binary_problem(binary);
    if (*binary_facts(binary)->path == '[')
        return ""; /* the vDSO, for which nobody has a debug file at hand */
    if (!(flags & (MODULE_HAS_SYMBOLS | MODULE_HAS_LINES)))
        return "stripped; install its debug package, give --debug-dir, or set DEBUGINFOD_URLS";
    if (depth != SYMBOLIZE_LINES || flags & MODULE_HAS_LINES)
        return "";
    return has_rust(profile, id)
               ? "no debug information; set `debug = true` in Cargo's profile, or give --debug-dir"
               : "no debug information; build with -g, install its debug package, or give "
                 "--debug-dir";
}

static void describe_module(struct profile *profile, module_id id, struct binary *binary,
                            enum symbolize_depth depth, bool has_lines)
{
    struct module *module = &profile->modules.items[id];
    module->flags |=
        (binary_has_symbols(binary) ? MODULE_HAS_SYMBOLS : 0) | (has_lines ? MODULE_HAS_LINES : 0);
    module->problem = profile_intern_string(profile, problem_of(profile, id, binary, depth));
}

bool symbolize_user_code(struct profile *profile, struct location_batch batch,
                         struct binary *binary, struct unwind_table *table,
                         enum symbolize_depth depth, struct error *err)
{
    if (depth == SYMBOLIZE_LINES)
        binary_fetch_debug_file(binary);
    SCOPED(symtab_frames) symtab = {profile, batch.module, binary_symbols(binary), table};
    bool has_lines = false;
    if (depth == SYMBOLIZE_FUNCTIONS)
        symbolize_by_symtab(&symtab, batch);
    else if (!symbolize_by_dwarf(&symtab, batch, binary, &has_lines, err))
        return false;
    describe_module(profile, batch.module, binary, depth, has_lines);
    return profile_check(profile, err);
}

struct profile *profile_of_addresses(struct binary *binary, const uint64_t *elf_addrs, size_t count,
                                     enum symbolize_depth depth, struct error *err)
{
    AUTO(profile) *profile = profile_new(err);
    AUTO(unwind_table) *table = profile ? dso_unwind_table_new(binary, err) : NULL;
    if (!table)
        return NULL;
    AUTO_FREE location_id *ids = array_new(count, sizeof *ids);
    if (!ids)
        return as_null(fail_memory(err));
    struct module row = {.path = profile_intern_string(profile, binary_facts(binary)->path)};
    module_id module = profile_intern_module(profile, row);
    for (size_t i = 0; i < count; i++) {
        struct location location = {.address = elf_addrs[i],
                                    .module = module,
                                    .variant = (uint32_t)i,
                                    .flags = LOCATION_HAS_ADDRESS};
        ids[i] = profile_intern_location(profile, location);
    }
    struct location_batch batch = {module, ids, count};
    return symbolize_user_code(profile, batch, binary, table, depth, err) ? TAKE(profile) : NULL;
}

bool symbolize_kernel_code(struct profile *profile, struct location_batch batch,
                           const struct symbols *symbols, struct error *err)
{
    SCOPED(symtab_frames) symtab = {profile, batch.module, symbols, NULL};
    for (size_t i = 0; i < batch.count; i++) {
        struct location *location = &profile->locations.items[batch.ids[i]];
        const struct symbol *symbol =
            symbols ? symbols_at(symbols, location_lookup_address(location)) : NULL;
        location->frame = symbol ? frame_of(profile, function_of_symbol(&symtab, symbol))
                                 : profile_plain_frame(profile, batch.module, "[kernel]");
    }
    if (symbols && symbols->rows.count)
        profile->modules.items[batch.module].flags |= MODULE_HAS_SYMBOLS;
    return profile_check(profile, err);
}

static function_id intern_by_linkage_name(struct profile *profile, module_id module,
                                          const char *name)
{
    return profile_intern_function(profile,
                                   function_from_linkage_name(profile, module, name, strlen(name)));
}

frame_id symbolize_jit_code(struct profile *profile, module_id module, const struct jit_code *code)
{
    profile->modules.items[module].flags |=
        MODULE_HAS_SYMBOLS | (code->file ? MODULE_HAS_LINES : 0);
    return profile_intern_frame(profile,
                                (struct frame){
                                    .function = intern_by_linkage_name(profile, module, code->name),
                                    .file = profile_intern_string(profile, code->file),
                                    .line = code->line,
                                });
}

frame_id symbolize_linkage_name(struct profile *profile, module_id module, const char *linkage_name)
{
    return frame_of(profile, intern_by_linkage_name(profile, module, linkage_name));
}
