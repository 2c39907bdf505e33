#include "dwarf/addr2line.h"

#include <inttypes.h>

#include "base/limits.h"
#include "base/numbers.h"
#include "base/text.h"
#include "dwarf/go_lines.h"
#include "dwarf/lookup.h"
#include "elf/search/debug_file_search.h"

struct open_dwarf {
    struct dwarf_file file, shared;
    struct elf_file *shared_file; /* dwz's common file, or NULL */
};

void addr2line_close(struct addr2line *map)
{
    if (!map->open)
        return;
    dwarf_file_fini(&map->open->file);
    dwarf_file_fini(&map->open->shared);
    elf_file_free(map->open->shared_file);
    free(TAKE(map->open));
}

size_t addr2line_open_bytes(const struct addr2line *map)
{
    size_t bytes = 0;
    for (size_t i = 0; map->open && i < DEBUG_SECTION_COUNT; i++)
        bytes += map->open->file.sections[i].size + map->open->shared.sections[i].size;
    return bytes;
}

void addr2line_fini(struct addr2line *map)
{
    addr2line_close(map);
    vector_fini(&map->places);
    vector_fini(&map->scopes);
    vector_fini(&map->functions);
    string_pool_fini(&map->strings);
}

static void lookup_fini(struct lookup *lookup)
{
    for (struct map_entry *entry = NULL; (entry = map_next(&lookup->line_tables, entry));)
        if (entry->pointer)
            line_table_fini(entry->pointer);
    map_fini(&lookup->line_tables);
    map_fini(&lookup->by_origin);
    map_fini(&lookup->by_declaration);
    arena_fini(&lookup->arena);
    buffer_fini(&lookup->text);
    split_file_fini(&lookup->package);
}

/* A resource error in dwz's common file is reported as the binary's, which does not know that
 * file. */
static void report_resource_error(struct lookup *lookup)
{
    const struct elf_file *shared = lookup->map->open->shared_file;
    if (shared)
        elf_file_note_errno(binary_file(lookup->binary), shared->resource_errno);
    binary_report_resource_error(lookup->binary);
}

static void report_excess(struct lookup *lookup, const struct dwarf_file *file)
{
    for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++)
        if (file->sections[i].too_large)
            binary_report(lookup->binary,
                          "%s: a compressed section expands past the limit of %" PRIu64
                          " GiB, so names come from the symbols; run `objcopy "
                          "--decompress-debug-sections` on it",
                          file->elf_file->path, DEFAULT_EXPANSION_BYTES / GIB);
}

/* The first report is the one that counts. */
static void report_damage(struct lookup *lookup)
{
    report_resource_error(lookup);
    report_excess(lookup, lookup->file);
    report_excess(lookup, &lookup->map->open->shared);
    binary_report(lookup->binary,
                  "%s: its debug information is damaged or of an unknown kind, so names come from "
                  "the symbols; build or install it again",
                  lookup->file->elf_file->path);
}

/* Gives dwz's common file, if there is one. `*ok` is false if it is missing. */
static struct elf_file *open_shared(struct lookup *lookup, const struct elf_file *debug_file,
                                    bool *ok)
{
    SCOPED(section) section = {0};
    *ok = !section_init(&section, debug_file, ".gnu_debugaltlink");
    if (*ok)
        return NULL;
    struct cursor in = section_whole(&section);
    const char *link = cursor_string(&in);
    char build_id[BUILD_ID_TEXT_SIZE];
    text_from_bytes(build_id, in.next, MIN(cursor_left(&in), BUILD_ID_TEXT_SIZE / 2));

    struct binary *binary = lookup->binary;
    struct locator locator = binary_locator(binary);
    struct elf_file *shared = locate_shared_debug_file(&locator, debug_file, link, build_id);
    if (!shared)
        shared = locate_remote(locator.server, ARTIFACT_DEBUG_FILE, build_id, link);
    *ok = shared != NULL;
    elf_file_note_errno(debug_file, locator.error.system_code);
    if (!shared)
        binary_report(binary,
                      "%s: the part of its debug information that is in %s is missing or stale, so "
                      "names come from the symbols; give that file's folder with --debug-dir",
                      binary_facts(binary)->path, link);
    return shared;
}

static bool open_dwarf(struct lookup *lookup, const struct elf_file *debug_file)
{
    struct open_dwarf *open = lookup->map->open;
    bool is_whole;
    open->shared_file = open_shared(lookup, debug_file, &is_whole);
    if (!is_whole)
        return false;
    if (!dwarf_file_init(&open->file, debug_file) ||
        (open->shared_file && !dwarf_file_init(&open->shared, open->shared_file))) {
        report_damage(lookup);
        return false;
    }
    if (open->shared_file)
        dwarf_file_share(&open->file, &open->shared);
    return true;
}

static bool sequence_is_live(const struct lookup *lookup, struct line_rows rows)
{
    if (rows.row.address)
        return true;
    while (!rows.row.ends_sequence && line_rows_next(&rows))
        continue;
    return lookup_is_live(lookup, 0, rows.row.address);
}

/* Runs the sequence whose first row `rows` is at. Gives how many addresses it placed. */
static size_t place_sequence(struct lookup *lookup, struct line_table *table,
                             struct line_rows *rows, struct queries queries)
{
    size_t placed = 0;
    struct query *query =
        sequence_is_live(lookup, *rows) ? queries_from(queries, rows->row.address) : queries.end;
    for (struct line_row row = rows->row; !row.ends_sequence && line_rows_next(rows);
         row = rows->row) {
        for (; query < queries.end && query->address < rows->row.address; query++) {
            if (query->has_row)
                continue;
            query->has_row = true;
            query->place.file = lookup_path(lookup, table, row.file);
            query->place.line = row.line;
            query->place.discriminator = row.discriminator;
            placed++;
        }
    }
    return placed;
}

static void find_lines(struct lookup *lookup, Dwarf_Die *root, struct queries queries)
{
    struct line_table *table = lookup_line_table(lookup, root);
    if (!table)
        return;
    struct line_rows rows = line_table_rows(table);
    for (size_t left = (size_t)(queries.end - queries.first); left && line_rows_next(&rows);)
        left -= place_sequence(lookup, table, &rows, queries);
    lookup->unit_damaged |= rows.in.failed;
}

static void forget(struct queries queries)
{
    for (struct query *query = queries.first; query < queries.end; query++)
        query->place = (struct source_place){0};
}

static void read_unit(struct lookup *lookup, struct queries queries)
{
    Dwarf_Die root;
    uint64_t next;
    lookup->unit_damaged = !dwarf_file_root(lookup->file, queries.first->unit, &root, &next);
    if (!lookup->unit_damaged) {
        dwarf_file_fill(lookup->file, &root);
        find_lines(lookup, &root, queries);
        lookup_find_unit_scopes(lookup, &root, queries);
    }
    if (lookup->unit_damaged) {
        forget(queries);
        report_damage(lookup);
    }
}

static int compare_addresses(const void *a, const void *b)
{
    return COMPARE(((const struct query *)a)->address, ((const struct query *)b)->address);
}

static int compare_units(const void *a, const void *b)
{
    int order = COMPARE(((const struct query *)a)->unit, ((const struct query *)b)->unit);
    return order ? order : compare_addresses(a, b);
}

static void answer(struct lookup *lookup, struct queries all)
{
    size_t count = (size_t)(all.end - all.first);
    array_sort(all.first, count, sizeof *all.first, compare_addresses);
    lookup_find_units(lookup, all);
    array_sort(all.first, count, sizeof *all.first, compare_units);
    for (struct queries unit = {all.first, all.first};
         unit.first < all.end && unit.first->unit != NO_UNIT && !lookup->out_of_memory;
         unit.first = unit.end) {
        while (unit.end < all.end && unit.end->unit == unit.first->unit)
            unit.end++;
        read_unit(lookup, unit);
    }
    lookup_finalize_functions(lookup);
    lookup->map->has_lines = !dwarf_file_is_damaged(lookup->file);
    if (!lookup->map->has_lines) {
        forget(all);
        report_damage(lookup);
    }
}

static bool look_up(struct lookup *lookup, const uint64_t *elf_addrs, size_t count)
{
    AUTO_FREE struct query *queries = array_new(count, sizeof *queries);
    if (!queries)
        return false;
    struct queries all = {queries, queries};
    for (size_t i = 0; i < count; i++) {
        /* PLT stubs have no debug information, and finding that out would read every unit's
         * header. */
        const struct symbol *symbol = symbols_at(lookup->symbols, elf_addrs[i]);
        if (!symbol || !symbol->is_stub)
            *all.end++ = (struct query){.address = elf_addrs[i], .unit = NO_UNIT, .index = i};
    }
    answer(lookup, all);
    report_resource_error(lookup);
    struct source_place *places = lookup->map->places.items + lookup->map->places.count - count;
    for (const struct query *query = all.first; query < all.end; query++)
        places[query->index] = query->place;
    return !lookup->out_of_memory;
}

/* False when memory runs out. */
static bool add_dwarf_lines(struct addr2line *map, struct binary *binary, const uint64_t *elf_addrs,
                            size_t count)
{
    const struct elf_file *debug_file = binary_debug_file(binary);
    map->has_lines = false;
    /* The DWARF of an object file is not yet relocated. */
    if (!elf_file_has_dwarf(debug_file) || debug_file->header.e_type == ET_REL ||
        debug_file->memory)
        return true;

    if (map->open && map->open->file.elf_file != debug_file)
        addr2line_close(map);
    bool was_open = map->open;
    if (!was_open && !(map->open = calloc(1, sizeof *map->open)))
        return false;
    SCOPED(lookup) lookup = {map, binary, binary_symbols(binary), map->functions.count,
                             &map->open->file};
    bool ok = !(was_open || open_dwarf(&lookup, debug_file)) || look_up(&lookup, elf_addrs, count);
    if (!ok || !map->has_lines)
        addr2line_close(map);
    return ok;
}

bool addr2line_add(struct addr2line *map, struct binary *binary, const uint64_t *elf_addrs,
                   size_t count, struct error *err)
{
    return (vector_resize(&map->places, map->places.count + count) &&
            (map->scopes.count ||
             (vector_resize(&map->functions, 1) && vector_resize(&map->scopes, 1))) &&
            add_dwarf_lines(map, binary, elf_addrs, count) &&
            go_add_lines(map, binary, elf_addrs, count)) ||
           fail_memory(err);
}
