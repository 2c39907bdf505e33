#include "symbolize/frames/symtab_frames.h"

#include <inttypes.h>

#include "base/limits.h"
#include "base/text.h"
#include "elf/symbols/demangle.h"
#include "unwind/unwind_table.h"

void symtab_frames_fini(struct symtab_frames *symtab)
{
    if (symtab->text.failed)
        symtab->profile->failure = PROFILE_NO_MEMORY;
    map_fini(&symtab->functions);
    buffer_fini(&symtab->text);
}

struct function function_from_linkage_name(struct profile *profile, module_id module,
                                           const char *linkage_name, size_t length)
{
    /* A damaged string table can hold an endless name, which must not cost the whole profile. */
    string_id linkage = profile_intern_text(profile, linkage_name, MIN(length, LIMIT_NAME_BYTES));
    struct function function = {.linkage_name = linkage, .full_name = linkage, .module = module};
    if (!name_is_mangled(profile_text(profile, linkage)))
        return function;
    SCOPED(buffer) full = {0};
    demangle(&full, profile_text(profile, linkage));
    function.full_name = profile_intern_string(profile, buffer_text(&full));
    if (full.failed)
        profile->failure = PROFILE_NO_MEMORY;
    return function;
}

static bool share_origin(const struct symbol *a, const struct symbol *b)
{
    return a->label_kind == LABEL_ORIGIN && b->label_kind == LABEL_ORIGIN && a->label == b->label;
}

/* The parts of a function are local symbols even when it is not. A function of which only copies
 * are left has no symbol of its own. */
static const struct symbol *parent_symbol(struct symtab_frames *symtab, const struct symbol *part,
                                          size_t length)
{
    if (part->label_kind != LABEL_ORIGIN)
        return part;
    buffer_clear(&symtab->text);
    buffer_put(&symtab->text, symbol_name(symtab->symbols, part), length);
    const struct symbol *whole = NULL;
    struct symbol_cursor cursor;
    for (const struct symbol *namesake =
             symbols_find(symtab->symbols, buffer_text(&symtab->text), &cursor);
         namesake; namesake = symbols_next(&cursor)) {
        if (share_origin(namesake, part) || (!whole && namesake->label_kind != LABEL_ORIGIN))
            whole = namesake;
    }
    if (cursor.failed)
        symtab->profile->failure = PROFILE_NO_MEMORY;
    const struct symbol *best = whole ? symbols_at(symtab->symbols, whole->address) : NULL;
    return best ? best : part;
}

/* Symbols know a source file by its last part only, and folders may each have a util.c. */
static uint32_t origin_variant(const struct symbols *symbols, const struct symbol *symbol)
{
    const char *origin = symbol_label(symbols, symbol);
    if (!*origin)
        return symbol->label + 1U;
    uint32_t earlier = 0;
    for (size_t label = 0; label < symbol->label; label++) {
        const char *other = (const char *)symbols->text.bytes + symbols->labels.items[label];
        earlier += *other == *origin && text_equal(other, origin);
    }
    return earlier;
}

static function_id intern_symbol(struct symtab_frames *symtab, const struct symbol *symbol)
{
    const char *name = symbol_name(symtab->symbols, symbol);
    size_t length = name_length_without_clone(name);
    if (name[length]) {
        symbol = parent_symbol(symtab, symbol, length);
        name = symbol_name(symtab->symbols, symbol);
        length = name_length_without_clone(name);
    }
    struct function function =
        function_from_linkage_name(symtab->profile, symtab->module, name, length);
    /* Rust's names are unique, and its units, which are no files, each have copies. */
    if (symbol->label_kind == LABEL_ORIGIN && !name_is_rust(name)) {
        const char *origin = symbol_label(symtab->symbols, symbol);
        function.file = profile_intern_text(symtab->profile, origin, strnlen(origin, PATH_MAX));
        function.variant = origin_variant(symtab->symbols, symbol);
    }
    return profile_intern_function(symtab->profile, function);
}

function_id function_of_symbol(struct symtab_frames *symtab, const struct symbol *symbol)
{
    struct map_entry *known = map_put(&symtab->functions, (uintptr_t)symbol);
    if (!known)
        return intern_symbol(symtab, symbol);
    if (!known->number)
        known->number = intern_symbol(symtab, symbol);
    return (function_id)known->number;
}

function_id function_at(struct symtab_frames *symtab, uint64_t elf_addr)
{
    const struct symbol *symbol = symbols_at(symtab->symbols, elf_addr);
    if (symbol && !symbol->unsized)
        return function_of_symbol(symtab, symbol);

    /* A symbol without a size does not reach over the start of another function's rules. */
    struct unwind_range range;
    bool has_range = symtab->table && unwind_table_function(symtab->table, elf_addr, &range);
    if (has_range && (!symbol || symbol->address < range.start))
        symbol = symbols_at(symtab->symbols, range.start);
    if (symbol && (!has_range || symbol->address >= range.start))
        return function_of_symbol(symtab, symbol);

    buffer_clear(&symtab->text);
    buffer_printf(&symtab->text, "%s+0x%" PRIx64,
                  profile_module_name(symtab->profile, symtab->module),
                  has_range ? range.start : elf_addr);
    string_id name = profile_intern_string(symtab->profile, buffer_text(&symtab->text));
    return profile_intern_function(symtab->profile,
                                   (struct function){.full_name = name, .module = symtab->module});
}
