/* Which function a DIE is a copy of, and what to call it. */
#include <dwarf.h>

#include "base/text.h"
#include "binary/demangle.h"
#include "binary/dwarf/lookup.h"

/* Of references from a copy to its declaration, and of scopes around that. Loops end here. */
enum { MOST_STEPS = 32 };

/* What a DIE and those that it refers to say. The nearest that says a thing counts. */
struct description {
    struct lookup *lookup;
    Dwarf_Die die; /* the one being read, and in the end the declaration */
    const char *name, *linkage_name;
    string_id file;
    uint32_t line;
    bool is_external;
    Dwarf_Attribute next;
};

static int note_attribute(Dwarf_Attribute *attribute, void *context)
{
    struct description *said = context;
    struct lookup *lookup = said->lookup;
    unsigned code = attribute->code;
    if (code == DW_AT_name && !said->name)
        said->name = dwarf_file_string(&lookup->file, attribute);
    else if ((code == DW_AT_linkage_name || code == DW_AT_MIPS_linkage_name) && !said->linkage_name)
        said->linkage_name = dwarf_file_string(&lookup->file, attribute);
    else if (code == DW_AT_decl_file && !said->file)
        said->file =
            lookup_path(lookup, lookup_line_table(lookup, &said->die), attribute_number(attribute));
    else if (code == DW_AT_decl_line && !said->line)
        said->line = (uint32_t)attribute_number(attribute);
    else if (code == DW_AT_external)
        dwarf_formflag(attribute, &said->is_external);
    else if (code == DW_AT_abstract_origin || code == DW_AT_specification)
        said->next = *attribute;
    return DWARF_CB_OK;
}

static struct description describe(struct lookup *lookup, const Dwarf_Die *die)
{
    struct description said = {.lookup = lookup, .die = *die};
    for (unsigned step = 0; step < MOST_STEPS; step++) {
        said.next.code = 0;
        dwarf_getattrs(&said.die, note_attribute, &said, 0);
        Dwarf_Die target;
        if (!said.next.code || !dwarf_file_follow(&lookup->file, &said.next, &target))
            break;
        said.die = target;
    }
    return said;
}

/* Steps from a DIE to the child under which `target` lies. False if that is the target itself. */
static bool step_towards(Dwarf_Die *die, const Dwarf_Die *target)
{
    Dwarf_Die child, sibling;
    if (dwarf_child(die, &child) != 0)
        return false;
    while (dwarf_siblingof(&child, &sibling) == 0 && sibling.addr > child.addr &&
           sibling.addr <= target->addr)
        child = sibling;
    *die = child;
    return child.addr < target->addr;
}

static void put_scope(struct description *inner, Dwarf_Die *scope)
{
    struct buffer *text = &inner->lookup->text;
    int tag = dwarf_tag(scope);
    if (tag == DW_TAG_lexical_block)
        return;
    struct description said = describe(inner->lookup, scope);
    bool is_lambda = tag != DW_TAG_namespace && tag != DW_TAG_subprogram &&
                     (!said.name || *said.name == '<' || *said.name == '.');
    if (is_lambda)
        buffer_printf(text, "{lambda:%u}::", said.line);
    else
        buffer_printf(text, "%s::", said.name ? said.name : "(anonymous namespace)");
    inner->file = inner->file ? inner->file : said.file;
    inner->line = inner->line ? inner->line : said.line;
}

/* GCC gives no linkage name to what cannot be seen from another unit. */
static string_id scoped_name(struct description *said)
{
    struct lookup *lookup = said->lookup;
    buffer_clear(&lookup->text);
    Dwarf_Die scope;
    if (dwarf_diecu(&said->die, &scope, NULL, NULL))
        for (unsigned step = 0; step < MOST_STEPS && step_towards(&scope, &said->die); step++)
            put_scope(said, &scope);
    buffer_put_text(&lookup->text, said->name);
    lookup->out_of_memory |= lookup->text.failed;
    const char *name = buffer_text(&lookup->text);
    return lookup_intern(lookup, name, strlen(name));
}

static const char *text_of(const struct lookup *lookup, string_id id)
{
    return string_pool_text(&lookup->map->strings, id);
}

/* In C a linkage name is an `asm` label, such as glibc's __GI_strlen. */
static struct source_function function_of(struct description *said)
{
    bool is_mangled = said->linkage_name && name_is_mangled(said->linkage_name);
    const char *name = is_mangled || !said->name ? said->linkage_name : said->name;
    struct source_function function = {.is_external = said->is_external};
    if (name)
        function.linkage_name = lookup_intern(said->lookup, name, name_length_without_clone(name));
    if (said->lookup->is_cpp && !is_mangled && said->name && !said->is_external)
        function.scoped_name = scoped_name(said);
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

/* Units that include one header each describe its functions, and any of them may have the copy
 * whose symbol names them all. Templates and lambdas can differ and yet be spelled alike. */
static uint32_t intern_function(struct lookup *lookup, struct source_function function)
{
    string_id name = function.scoped_name ? function.scoped_name : function.linkage_name;
    if (!name || !function.file || strpbrk(text_of(lookup, name), "<{"))
        return add_function(lookup, function);
    uint64_t key = hash_mix(hash_mix(0, id_pair(name, function.file)), function.line);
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
         dwarf_file_follow(&lookup->file, dwarf_attr(&die, DW_AT_abstract_origin, &attribute),
                           &origin);
         step++)
        die = origin;
    return die;
}

/* A symbol has the parameters that a bare C++ name lacks, and says `malloc` for __libc_malloc. */
static void adopt_symbol(struct lookup *lookup, struct source_function *function,
                         const struct symbol *symbol)
{
    const char *known = text_of(lookup, function->linkage_name);
    const char *name = symbol_name(lookup->symbols, symbol);
    if (name_is_mangled(known) || symbol->unsized)
        return;
    if (*known && !name_is_mangled(name) &&
        (strchr(name, '.') || symbols_is_equal_alias(lookup->symbols, symbol, known)))
        return;
    function->linkage_name = lookup_intern(lookup, name, name_length_without_clone(name));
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
        struct description said = describe(lookup, die);
        entry->number = intern_function(lookup, function_of(&said));
    }
    struct source_function *function = &lookup->map->functions.items[entry->number];
    if (entry->number && symbol)
        adopt_symbol(lookup, function, symbol);
    return function->linkage_name ? (uint32_t)entry->number : 0;
}

void lookup_settle_functions(struct lookup *lookup)
{
    for (size_t i = 1; i < lookup->map->functions.count; i++) {
        struct source_function *function = &lookup->map->functions.items[i];
        const char *name = text_of(lookup, function->linkage_name);
        /* Only reserved names: other functions share an address because a linker folded them. */
        if (*name != '_' || name_is_mangled(name) || !function->is_external)
            continue;
        const struct symbol *own = symbols_find(lookup->symbols, name, NULL);
        const struct symbol *best = own ? symbols_at(lookup->symbols, own->address) : NULL;
        if (best)
            adopt_symbol(lookup, function, best);
    }
}
