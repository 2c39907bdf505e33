#include "dwarf/line_cache.h"

#include <string.h>

#include "base/numbers.h"

/* Past this many addresses it starts again, which keeps it to a few megabytes. */
enum { MOST_ADDRESSES = 1 << 16, MOST_IDLE_TURNS = 60 };

/* The copying of places from one map to another, with only the rows that they reach. */
struct copying {
    struct addr2line *to;
    const struct addr2line *from;
    struct hash_index *functions, *scopes; /* of `to` */
    struct map copied_scopes;
    VECTOR(uint32_t) pending;
    bool failed;
};

static void copying_fini(struct copying *copying)
{
    map_fini(&copying->copied_scopes);
    vector_fini(&copying->pending);
}

static struct copying copying_begin(struct addr2line *to, const struct addr2line *from,
                                    struct hash_index *functions, struct hash_index *scopes)
{
    bool has_none_rows =
        to->scopes.count || (vector_resize(&to->functions, 1) && vector_resize(&to->scopes, 1));
    return (struct copying){to, from, functions, scopes, .failed = !has_none_rows};
}

static string_id copy_string(struct copying *copying, string_id id)
{
    const char *text = string_pool_text(&copying->from->strings, id);
    copying->failed |= id && !string_pool_intern(&copying->to->strings, text, strlen(text), &id);
    return id;
}

static uint32_t copy_function(struct copying *copying, uint32_t id)
{
    struct source_function row = copying->from->functions.items[id];
    row.linkage_name = copy_string(copying, row.linkage_name);
    row.scoped_name = copy_string(copying, row.scoped_name);
    row.file = copy_string(copying, row.file);
    uint64_t hash = hash_mix(hash_mix(0, id_pair(row.linkage_name, row.scoped_name)),
                             id_pair(row.file, row.line));
    for (struct hash_probe probe = hash_probe(copying->functions, hash); hash_probe_next(&probe);) {
        const struct source_function *known = &copying->to->functions.items[probe.id];
        if (known->linkage_name == row.linkage_name && known->scoped_name == row.scoped_name &&
            known->file == row.file && known->line == row.line &&
            known->is_external == row.is_external)
            return probe.id;
    }
    id = (uint32_t)copying->to->functions.count;
    copying->failed |=
        !vector_push(&copying->to->functions, row) || !hash_index_add(copying->functions, hash, id);
    return id;
}

static uint32_t intern_scope(struct copying *copying, struct source_scope row)
{
    uint64_t hash = hash_bytes(&row, sizeof row);
    for (struct hash_probe probe = hash_probe(copying->scopes, hash); hash_probe_next(&probe);)
        if (memcmp(&copying->to->scopes.items[probe.id], &row, sizeof row) == 0)
            return probe.id;
    uint32_t id = (uint32_t)copying->to->scopes.count;
    copying->failed |=
        !vector_push(&copying->to->scopes, row) || !hash_index_add(copying->scopes, hash, id);
    return id;
}

/* The outer ones go first. */
static uint32_t copy_scope(struct copying *copying, uint32_t id)
{
    const struct source_scope *rows = copying->from->scopes.items;
    const struct map_entry *copied = NULL;
    for (; id && !(copied = map_find(&copying->copied_scopes, id)); id = rows[id].outer)
        copying->failed |= !vector_push(&copying->pending, id);
    uint32_t copy = copied ? (uint32_t)copied->number : 0;
    while (copying->pending.count && !copying->failed) {
        id = copying->pending.items[--copying->pending.count];
        struct source_scope row = {copy_function(copying, rows[id].function), copy};
        row.call_file = copy_string(copying, rows[id].call_file);
        row.call_line = rows[id].call_line;
        copy = intern_scope(copying, row);
        struct map_entry *entry = map_put(&copying->copied_scopes, id);
        copying->failed |= !entry;
        if (entry)
            entry->number = copy;
    }
    return copy;
}

static void copy_place(struct copying *copying, size_t index)
{
    struct source_place place = copying->from->places.items[index];
    place.scope = copy_scope(copying, place.scope);
    place.file = copy_string(copying, place.file);
    copying->failed |= !vector_push(&copying->to->places, place);
}

static void forget(struct line_cache *memory)
{
    addr2line_fini(&memory->known);
    map_fini(&memory->places);
    hash_index_fini(&memory->functions);
    hash_index_fini(&memory->scopes);
    *memory = (struct line_cache){memory->spare_bytes, .open = memory->open,
                                  .open_bytes = memory->open_bytes};
}

static void give_bytes_back(struct line_cache *memory)
{
    if (memory->open_bytes)
        *memory->spare_bytes += memory->open_bytes;
    memory->open_bytes = 0;
}

static void close_dwarf(struct line_cache *memory)
{
    give_bytes_back(memory);
    open_dwarf_free(TAKE(memory->open));
}

void line_cache_fini(struct line_cache *memory)
{
    close_dwarf(memory);
    forget(memory);
}

/* Keeps the debug information open if it fits in the shared budget. */
static void keep_open_if_room(struct line_cache *memory)
{
    give_bytes_back(memory);
    size_t bytes = memory->open ? open_dwarf_bytes(memory->open) : 0;
    if (bytes > *memory->spare_bytes) {
        close_dwarf(memory);
        return;
    }
    *memory->spare_bytes -= memory->open_bytes = bytes;
    memory->idle_turns = 0;
}

static bool learn(struct line_cache *memory, struct binary *binary, const uint64_t *elf_addrs,
                  size_t count, struct error *err)
{
    SCOPED(addr2line) fresh = {0};
    bool found = addr2line_init_open(&fresh, binary, &memory->open, elf_addrs, count, err);
    keep_open_if_room(memory);
    if (!found)
        return false;
    memory->known.has_lines = fresh.has_lines;
    SCOPED(copying) copying =
        copying_begin(&memory->known, &fresh, &memory->functions, &memory->scopes);
    for (size_t i = 0; i < count && !copying.failed; i++) {
        struct map_entry *entry = map_put(&memory->places, elf_addrs[i]);
        copying.failed = !entry;
        if (entry)
            entry->number = memory->known.places.count;
        copy_place(&copying, i);
    }
    if (copying.failed)
        forget(memory);
    return !copying.failed || fail_memory(err);
}

bool line_cache_look_up(struct addr2line *map, struct line_cache *memory, struct binary *binary,
                        const uint64_t *elf_addrs, size_t count, struct error *err)
{
    /* A result without lines is not cached: the debug file may have turned up since. */
    if (memory->places.count > MAX(MOST_ADDRESSES, 4 * count) || !memory->known.has_lines)
        forget(memory);
    AUTO_VECTOR(uint64_t) unknown = {0};
    for (size_t i = 0; i < count; i++)
        if (!map_find(&memory->places, elf_addrs[i]) && !vector_push(&unknown, elf_addrs[i]))
            return fail_memory(err);
    if (unknown.count && !learn(memory, binary, unknown.items, unknown.count, err))
        return false;

    SCOPED(hash_index) functions = {0};
    SCOPED(hash_index) scopes = {0};
    SCOPED(copying) copying = copying_begin(map, &memory->known, &functions, &scopes);
    for (size_t i = 0; i < count && !copying.failed; i++) {
        const struct map_entry *entry = map_find(&memory->places, elf_addrs[i]);
        copy_place(&copying, entry ? entry->number : 0);
    }
    map->has_lines = memory->known.has_lines;
    return !copying.failed || fail_memory(err);
}

void line_cache_age(struct line_cache *memory)
{
    if (memory->open && ++memory->idle_turns > MOST_IDLE_TURNS)
        close_dwarf(memory);
}
