#include "dwarf/go_lines.h"

#include "elf/symbols/go_pclntab.h"

enum { MOST_INLINED_CALLS = 256 };

/* One function of a chain of inlined calls, and an address that has a place in it. */
struct level {
    const char *name;
    uint32_t first_line;
    uint64_t elf_addr;
};

/* Innermost first. Gives how many. */
static size_t find_levels(const struct go_table *table, const struct go_function *function,
                          uint64_t elf_addr, struct level *levels)
{
    size_t count = 0;
    struct go_inlined_call call;
    while (count < MOST_INLINED_CALLS && go_inlined_call_at(table, function, elf_addr, &call)) {
        levels[count++] = (struct level){call.name, call.line, elf_addr};
        elf_addr = call.call_addr;
    }
    levels[count] = (struct level){function->name, function->line, elf_addr};
    return count + 1;
}

static bool intern(struct addr2line *map, const char *text, string_id *id)
{
    return string_pool_intern(&map->strings, text, strlen(text), id);
}

/* Moves `place` from a call to the level that it calls. */
static bool descend(struct addr2line *map, const struct go_table *table,
                    const struct go_function *function, struct level level,
                    struct source_place *place)
{
    const struct source_scope scope = {(uint32_t)map->functions.count, place->scope, place->file,
                                       place->line};
    struct source_function source = {.line = level.first_line, .is_external = true};
    if (!intern(map, level.name, &source.linkage_name) ||
        !intern(map, go_file_at(table, function, level.elf_addr), &source.file))
        return false;
    struct go_run line;
    bool has_line = go_run_at(table, function, GO_LINE, level.elf_addr, &line);
    *place = (struct source_place){(uint32_t)map->scopes.count, source.file,
                                   has_line ? (uint32_t)line.value : 0};
    return vector_push(&map->functions, source) && vector_push(&map->scopes, scope);
}

static bool add_place(struct addr2line *map, const struct go_table *table, uint64_t elf_addr,
                      struct source_place *place)
{
    struct go_function function;
    struct level levels[MOST_INLINED_CALLS + 1];
    if (!go_function_at(table, elf_addr, &function))
        return true;
    map->has_lines = true;
    for (size_t i = find_levels(table, &function, elf_addr, levels); i--;)
        if (!descend(map, table, &function, levels[i], place))
            return false;
    return true;
}

bool go_add_lines(struct addr2line *map, struct binary *binary, const uint64_t *elf_addrs,
                  size_t count)
{
    SCOPED(go_table) table = {0};
    for (size_t i = 0; i < count; i++) {
        struct source_place *place = &map->places.items[map->places.count - count + i];
        if (place->scope || place->line)
            continue;
        if (!table.file && !go_table_init(&table, binary_file(binary)))
            return true;
        if (!add_place(map, &table, elf_addrs[i], place))
            return false;
    }
    return true;
}
