/* Which function a DIE is a copy of, and what to call it. */
#include <dwarf.h>

#include "base/numbers.h"
#include "base/text.h"
#include "dwarf/declaration.h"
#include "elf/symbols/demangle.h"

enum { MOST_ALIASES = 64 }; /* that are looked at for one address */

static const char *text_of(const struct lookup *lookup, string_id id)
{
    return string_pool_text(&lookup->map->strings, id);
}

static bool is_cpp(int language)
{
    return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
           language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14;
}

/* Go has no copies, and its main.cold is a function called `cold`. */
static string_id intern_name(struct lookup *lookup, const char *name)
{
    return lookup_intern(lookup, name,
                         lookup->language == DW_LANG_Go ? strlen(name)
                                                        : name_length_without_clone(name));
}

/* Rust's older linkage names have a hash where debug information has the types: "f<u32>". */
static string_id spell_rust_instance(struct declaration *said, const char *linkage_name)
{
    enum { HASH_BYTES = sizeof "::h0123456789abcdef" - 1 };
    struct buffer *text = &said->lookup->text;
    const char *types = strchr(said->name, '<');
    if (!types || linkage_name[1] == 'R' || !name_is_rust(linkage_name))
        return 0;
    SCOPED(buffer) path = {0};
    demangle(&path, linkage_name);
    said->lookup->out_of_memory |= path.failed;
    if (path.size <= HASH_BYTES || path.bytes[path.size - HASH_BYTES - 1] == '>')
        return 0; /* the drop glue has them already */
    int length = (int)(path.size - HASH_BYTES);
    buffer_clear(text);
    buffer_printf(text, "%.*s%s%.*s", length, path.bytes, types, HASH_BYTES, path.bytes + length);
    return lookup_intern_text(said->lookup);
}

/* The demangler gives up on some of D's templates. */
static string_id spell_d_if_needed(struct declaration *said, const char *linkage_name)
{
    buffer_clear(&said->lookup->text);
    demangle(&said->lookup->text, linkage_name);
    return name_is_mangled(buffer_text(&said->lookup->text)) ? declaration_spell_path(said, ".")
                                                             : 0;
}

/* For the languages whose symbols no pattern tells from C's. 0 for the others. */
static string_id spell_by_language(struct declaration *said)
{
    switch (said->lookup->language) {
    case DW_LANG_Ada83:
    case DW_LANG_Ada95:
        buffer_clear(&said->lookup->text);
        demangle_ada(&said->lookup->text, said->name);
        return lookup_intern_text(said->lookup);
    case DW_LANG_Fortran77:
    case DW_LANG_Fortran90:
    case DW_LANG_Fortran95:
    case DW_LANG_Fortran03:
    case DW_LANG_Fortran08:
        return declaration_spell_path(said, "::");
    case DW_LANG_Pascal83:
    case DW_LANG_Modula2:
        return declaration_spell_path(said, ".");
    default:
        return 0;
    }
}

/* In C a linkage name is an `asm` label, such as glibc's __GI_strlen. Rust's newer names are
 * demangled without what tells two versions of a crate apart, which leaves that to their files. */
static struct source_function function_of(struct declaration *said)
{
    struct lookup *lookup = said->lookup;
    bool is_mangled = said->linkage_name && name_is_mangled(said->linkage_name);
    const char *name = is_mangled || !said->name ? said->linkage_name : said->name;
    const char *exact = said->linkage_name ? said->linkage_name : said->name;
    struct source_function function = {
        .linkage_name = name ? intern_name(lookup, name) : 0,
        .compiler_name = exact ? lookup_intern(lookup, exact, strlen(exact)) : 0,
        .is_external = said->is_external && !(is_mangled && name[1] == 'R'),
    };
    if (is_cpp(lookup->language) && !is_mangled && said->name && !said->is_external)
        function.scoped_name = declaration_spell(said);
    else if (said->name && is_mangled && lookup->language == DW_LANG_D)
        function.scoped_name = spell_d_if_needed(said, name);
    else if (said->name && is_mangled)
        function.scoped_name = spell_rust_instance(said, text_of(lookup, function.linkage_name));
    else if (said->name)
        function.ignores_symbols = (function.scoped_name = spell_by_language(said));
    function.file = said->file;
    function.line = said->line;
    return function;
}

static uint32_t add_function(struct lookup *lookup, struct source_function function)
{
    if (vector_push(&lookup->map->functions, function))
        return (uint32_t)lookup->map->functions.count - 1;
    lookup->out_of_memory = true;
    return 0;
}

/* Types that have no name, or are private to a unit, can differ and yet be spelled alike. */
static bool may_be_ambiguous(const char *name)
{
    static const char *const MARKS[] = {"{", "<lambda", "<unnamed", "<(", ", (", "<>"};
    for (size_t i = 0; i < COUNT_OF(MARKS); i++)
        if (strstr(name, MARKS[i]))
            return true;
    return false;
}

/* Deduplicates a header's function across the units that describe it. Any of them may hold the
 * out-of-line copy, whose symbol names them all. */
static uint32_t intern_function(struct lookup *lookup, struct source_function function)
{
    string_id name = function.scoped_name ? function.scoped_name : function.linkage_name;
    if (!name || !function.file || may_be_ambiguous(text_of(lookup, name)))
        return add_function(lookup, function);
    uint64_t key = hash_mix(hash_mix(0, id_pair(name, function.file)), function.line);
    if (strstr(text_of(lookup, function.compiler_name), ".__uniq.")) /* each unit's own */
        key = hash_mix(key, function.compiler_name);
    struct map_entry *entry = map_put(&lookup->by_declaration, key);
    lookup->out_of_memory |= !entry;
    if (entry && !entry->number)
        entry->number = add_function(lookup, function);
    return entry ? (uint32_t)entry->number : 0;
}

static Dwarf_Die origin_of(struct lookup *lookup, Dwarf_Die die)
{
    Dwarf_Attribute attribute;
    Dwarf_Die origin;
    for (unsigned step = 0;
         step < MOST_STEPS &&
         dwarf_file_follow(lookup->file, dwarf_attr(&die, DW_AT_abstract_origin, &attribute),
                           &origin);
         step++)
        die = origin;
    return die;
}

/* Whether a symbol is that of the function which debug information calls `known`. */
static bool spells(struct lookup *lookup, const struct symbol *symbol, const char *known)
{
    const char *name = symbol_name(lookup->symbols, symbol);
    if (!name_is_mangled(name))
        return name_length_without_clone(name) == strlen(known) && text_starts_with(name, known);
    buffer_clear(&lookup->text);
    buffer_printf(&lookup->text, "%zu%.*s", strcspn(known, "<"), (int)strcspn(known, "<"), known);
    lookup->out_of_memory |= lookup->text.failed;
    return strstr(name, buffer_text(&lookup->text)) != NULL;
}

/* Among the names for the address of `best`, the function's own; or NULL. */
static const struct symbol *own_symbol(struct lookup *lookup, const struct symbol *best,
                                       const char *known)
{
    const struct symbol *end = lookup->symbols->rows.items + lookup->symbols->rows.count;
    end = best + MIN(end - best, MOST_ALIASES);
    for (const struct symbol *alias = best; alias < end && alias->address == best->address; alias++)
        if (spells(lookup, alias, known))
            return alias;
    return NULL;
}

/*
 * Prefers the symbol's name to DWARF's: it spells C++ exactly, and says `malloc` for __libc_malloc.
 * But identical code folding also puts different functions at one address, so only a reserved name
 * yields to an alias.
 */
static void adopt_symbol(struct lookup *lookup, struct source_function *function,
                         const struct symbol *best)
{
    const char *known = text_of(lookup, function->linkage_name);
    if (name_is_mangled(known) || best->unsized || function->ignores_symbols)
        return;
    const struct symbol *own = *known ? own_symbol(lookup, best, known) : NULL;
    bool is_reserved = *known == '_' && !function->scoped_name;
    const char *name = symbol_name(lookup->symbols, own && !is_reserved ? own : best);
    if (*known && !name_is_mangled(name) &&
        (strchr(name, '.') || symbols_is_equal_alias(lookup->symbols, best, known)))
        return;
    function->linkage_name = intern_name(lookup, name);
    function->scoped_name = 0;
}

uint32_t lookup_function(struct lookup *lookup, Dwarf_Die *die, const struct symbol *symbol)
{
    struct map_entry *entry = map_put(&lookup->by_origin, (uintptr_t)origin_of(lookup, *die).addr);
    if (!entry) {
        lookup->out_of_memory = true;
        return 0;
    }
    if (!entry->number) {
        struct declaration said = declaration_of(lookup, die);
        entry->number = intern_function(lookup, function_of(&said));
    }
    struct source_function *function = &lookup->map->functions.items[entry->number];
    if (entry->number && symbol)
        adopt_symbol(lookup, function, symbol);
    return function->linkage_name ? (uint32_t)entry->number : 0;
}

void lookup_finalize_functions(struct lookup *lookup)
{
    for (size_t i = lookup->first_function; i < lookup->map->functions.count; i++) {
        struct source_function *function = &lookup->map->functions.items[i];
        const char *name = text_of(lookup, function->linkage_name);
        if (*name != '_' || name_is_mangled(name) || !function->is_external)
            continue;
        struct symbol_cursor cursor;
        const struct symbol *own = symbols_find(lookup->symbols, name, &cursor);
        lookup->out_of_memory |= cursor.failed;
        const struct symbol *best = own ? symbols_at(lookup->symbols, own->address) : NULL;
        if (best)
            adopt_symbol(lookup, function, best);
    }
}
