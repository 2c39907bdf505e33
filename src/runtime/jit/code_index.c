/*
 * The address space is cut into cells at several levels, each 16 times as coarse as the last. A
 * piece is listed at the finest level where it touches at most two cells, so adding one is cheap
 * whatever its size.
 */
#include "runtime/jit/code_index.h"

#include "base/bsearch.h"
#include "base/numbers.h"

enum { FINEST_BITS = 11, BITS_A_LEVEL = 4, LEVELS = 14 };

void jit_index_fini(struct jit_index *index)
{
    vector_fini(&index->entries);
    vector_fini(&index->lines);
    vector_fini(&index->links);
    map_fini(&index->cells);
}

static uint64_t cell_of(uint64_t address, unsigned level)
{
    return address >> (FINEST_BITS + level * BITS_A_LEVEL) << BITS_A_LEVEL | level;
}

static bool link_last_entry(struct jit_index *index, uint64_t cell)
{
    struct map_entry *head = map_put(&index->cells, cell);
    if (!head || !vector_push(&index->links, (struct jit_link){(uint32_t)index->entries.count - 1,
                                                               (uint32_t)head->number}))
        return false;
    head->number = index->links.count;
    return true;
}

bool jit_index_add(struct jit_index *index, struct jit_entry entry)
{
    uint64_t last = entry.start + entry.size - 1;
    if (!entry.size || last < entry.start)
        return true;
    unsigned level = 0;
    while (level < LEVELS - 1 && (entry.size - 1) >> (FINEST_BITS + level * BITS_A_LEVEL))
        level++;
    index->used_levels |= 1U << level;
    uint64_t first_cell = cell_of(entry.start, level), last_cell = cell_of(last, level);
    return index->links.count < INT32_MAX && vector_push(&index->entries, entry) &&
           link_last_entry(index, first_cell) &&
           (last_cell == first_cell || link_last_entry(index, last_cell));
}

const struct jit_entry *jit_index_find(const struct jit_index *index, uint64_t runtime_addr,
                                       int64_t time_ns)
{
    const struct jit_entry *before = NULL, *after = NULL;
    for (unsigned level = 0; index->used_levels >> level; level++) {
        const struct map_entry *head = map_find(&index->cells, cell_of(runtime_addr, level));
        for (uint64_t at = head ? head->number : 0; at; at = index->links.items[at - 1].older) {
            const struct jit_entry *entry = &index->entries.items[index->links.items[at - 1].entry];
            if (runtime_addr - entry->start >= entry->size)
                continue;
            if (entry->time_ns <= time_ns) {
                before = !before || entry > before ? entry : before;
                break;
            }
            after = !after || entry < after ? entry : after;
        }
    }
    return before ? before : after;
}

struct jit_line jit_index_line(const struct jit_index *index, const struct jit_entry *entry,
                               uint64_t runtime_addr)
{
    uint64_t offset = runtime_addr - entry->start;
    size_t started = COUNT_LEADING(i, entry->line_count,
                                   index->lines.items[entry->first_line + i].offset <= offset);
    return started ? index->lines.items[entry->first_line + started - 1] : (struct jit_line){0};
}
