/* Walks one unit's DIEs, and hands each address down to the innermost function that holds it. */
#include <dwarf.h>

#include "dwarf/lookup.h"

/* Far beyond what compilers write; it keeps a chain of inlined frames within a stack's limit. */
enum { MOST_LEVELS = 4096 };
enum { AT_GNU_DISCRIMINATOR = 0x2136 }; /* which dwarf.h lacks */

struct scope_walk {
    struct lookup *lookup;
    struct queries queries;
    size_t unplaced;
    bool is_thorough; /* it also looks inside types, and inside functions that hold no address */
    VECTOR(uint32_t) scopes; /* for each level of the way down, that which its DIEs are in */
};

static void scope_walk_fini(struct scope_walk *walk)
{
    vector_fini(&walk->scopes);
}

static uint32_t add_scope(struct lookup *lookup, Dwarf_Die *die, uint32_t outer, uint64_t start)
{
    const struct symbol *symbol = outer ? NULL : symbols_at(lookup->symbols, start);
    struct source_scope scope = {
        .function =
            lookup_function(lookup, die, symbol && symbol->address == start ? symbol : NULL),
        .outer = outer,
    };
    if (outer) {
        Dwarf_Attribute attribute;
        if (dwarf_attr(die, DW_AT_call_file, &attribute))
            scope.call_file =
                lookup_path(lookup, lookup_line_table(lookup, die), attribute_number(&attribute));
        scope.call_line = (uint32_t)attribute_number(dwarf_attr(die, DW_AT_call_line, &attribute));
        scope.call_discriminator =
            (uint32_t)attribute_number(dwarf_attr(die, AT_GNU_DISCRIMINATOR, &attribute));
    }
    if (!scope.function)
        return 0;
    lookup->out_of_memory |= !vector_push(&lookup->map->scopes, scope);
    return (uint32_t)lookup->map->scopes.count - 1;
}

static ptrdiff_t next_range(const struct lookup *lookup, Dwarf_Die *die, ptrdiff_t at,
                            Dwarf_Addr *base, Dwarf_Addr *start, Dwarf_Addr *end)
{
    return lookup->split ? split_unit_ranges(lookup->split, die, at, base, start, end)
                         : dwarf_ranges(die, at, base, start, end);
}

/* Moves the addresses that are in the DIE's ranges from scope `outer` to a new one; 0 for none. */
static uint32_t claim(struct scope_walk *walk, Dwarf_Die *die, uint32_t outer)
{
    uint32_t scope = 0;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = next_range(walk->lookup, die, at, &base, &start, &end)) > 0;) {
        if (!outer && !lookup_is_live(walk->lookup, start, end))
            continue;
        for (struct query *query = queries_from(walk->queries, start);
             query < walk->queries.end && query->address < end; query++) {
            if (query->place.scope != outer)
                continue;
            if (!scope && !(scope = add_scope(walk->lookup, die, outer, start)))
                return 0;
            query->place.scope = scope;
            walk->unplaced -= !outer;
        }
    }
    return scope;
}

/* Whether to go on to the children, and in what scope. */
static bool visit(struct scope_walk *walk, Dwarf_Die *die, uint32_t *scope)
{
    switch (dwarf_tag(die)) {
    case DW_TAG_subprogram:
        *scope = walk->unplaced ? claim(walk, die, 0) : 0;
        return *scope || walk->is_thorough;
    case DW_TAG_inlined_subroutine:
        *scope = *scope ? claim(walk, die, *scope) : 0;
        return *scope != 0;
    case DW_TAG_lexical_block:
    case DW_TAG_try_block:
    case DW_TAG_catch_block:
    case DW_TAG_namespace:
    case DW_TAG_module:
        return true;
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type:
    case DW_TAG_enumeration_type:
        *scope = 0;
        return walk->is_thorough;
    case DW_TAG_invalid:
        walk->lookup->unit_damaged = true;
        return false;
    default:
        return false;
    }
}

static bool descend(struct scope_walk *walk, Dwarf_Die *die, uint32_t scope)
{
    Dwarf_Die child;
    int status = dwarf_child(die, &child);
    walk->lookup->unit_damaged |= status < 0 || walk->scopes.count == MOST_LEVELS;
    if (status != 0)
        return false;
    bool ok = vector_push(&walk->scopes, scope);
    walk->lookup->out_of_memory |= !ok;
    *die = ok ? child : *die;
    return ok;
}

/* What follows the zero that ends a list of children is their parent's sibling, or another zero.
 * Asked for that sibling, libdw would go through all the children again. */
static bool pass_list_end(Dwarf_Die *die, void *zero)
{
    Dwarf_CU *unit = die->cu;
    return zero && *(uint8_t *)zero == 0 &&
           dwarf_die_addr_die(dwarf_cu_getdwarf(unit), (uint8_t *)zero + 1, die) && die->cu == unit;
}

/* To the next sibling of the DIE, or of the nearest above it that has one. */
static bool advance(struct scope_walk *walk, Dwarf_Die *die)
{
    Dwarf_Die next = {0};
    int status = dwarf_siblingof(die, &next);
    walk->lookup->unit_damaged |= status < 0 || (status == 0 && next.addr <= die->addr);
    if (status == 0)
        *die = next;
    if (status <= 0)
        return status == 0;
    for (void *zero = next.addr; --walk->scopes.count && pass_list_end(die, zero); zero = die->addr)
        if (*(uint8_t *)die->addr)
            return true;
    return false;
}

static void walk_unit(struct scope_walk *walk, Dwarf_Die die)
{
    struct lookup *lookup = walk->lookup;
    walk->scopes.count = 0;
    for (bool more = descend(walk, &die, 0);
         more && !lookup->unit_damaged && !lookup->out_of_memory;) {
        uint32_t scope = walk->scopes.items[walk->scopes.count - 1];
        if (!scope && !walk->unplaced && !walk->is_thorough)
            return;
        more = (visit(walk, &die, &scope) && descend(walk, &die, scope)) || advance(walk, &die);
    }
}

/* Searches the top level and namespaces first: most functions are defined there, and most DIEs lie
 * elsewhere. */
void lookup_find_scopes(struct lookup *lookup, Dwarf_Die *root, struct queries queries)
{
    lookup->language = dwarf_srclang(root);
    /* Assembly is better named by its symbols: its DIEs overlap, and keep the Thumb bit. */
    if (lookup->language == DW_LANG_Mips_Assembler)
        return;
    SCOPED(scope_walk) walk = {lookup, queries, (size_t)(queries.end - queries.first)};
    walk_unit(&walk, *root);
    walk.is_thorough = true;
    if (walk.unplaced)
        walk_unit(&walk, *root);
}
