/*
 * Mappings lie in small runs. A change makes new runs in place of those that it touches, so that
 * its cost does not follow the size of the space, and a fork goes on sharing all others.
 */
#include "process/address_space.h"

#include <string.h>

#include "base/bsearch.h"
#include "base/numbers.h"
#include "base/text.h"

enum { LONGEST_RUN = 64 };

/* The outer parts of two runs, two cut mappings, and the new one. */
enum { MOST_PIECES = 2 * LONGEST_RUN + 3, MOST_NEW_RUNS = 3 };

struct mapping_run {
    size_t users;
    size_t count; /* never 0 */
    struct mapping mappings[];
};

struct pieces {
    struct mapping mappings[MOST_PIECES];
    size_t count;
};

static void count_uses(const struct mapping_run *run, int change)
{
    for (size_t i = 0; i < run->count; i++)
        if (run->mappings[i].file)
            run->mappings[i].file->mappings += (size_t)change;
}

static struct mapping_run *run_new(const struct mapping *mappings, size_t count)
{
    struct mapping_run *run = malloc(sizeof *run + count * sizeof *mappings);
    if (!run)
        return NULL;
    *run = (struct mapping_run){1, count};
    memcpy(run->mappings, mappings, count * sizeof *mappings);
    count_uses(run, 1);
    return run;
}

static void release_runs(struct mapping_run *const *runs, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (--runs[i]->users)
            continue;
        count_uses(runs[i], -1);
        free(runs[i]);
    }
}

struct address_space *address_space_share(struct address_space *space)
{
    if (space)
        space->users++;
    return space;
}

void address_space_release(struct address_space *space)
{
    if (!space || --space->users)
        return;
    release_runs(space->runs.items, space->runs.count);
    vector_fini(&space->runs);
    free(space);
}

/* The last run that starts at or before an address, or else the first. */
static size_t run_at(const struct address_space *space, uint64_t runtime_addr)
{
    size_t started = COUNT_LEADING(i, space->runs.count,
                                   space->runs.items[i]->mappings[0].start <= runtime_addr);
    return started ? started - 1 : 0;
}

/* The index of the first mapping that ends after an address. */
static size_t first_ending_after(const struct mapping_run *run, uint64_t runtime_addr)
{
    return COUNT_LEADING(i, run->count, run->mappings[i].end <= runtime_addr);
}

const struct mapping *address_space_find(const struct address_space *space, uint64_t runtime_addr)
{
    if (!space || !space->runs.count)
        return NULL;
    struct mapping_run *run = space->runs.items[run_at(space, runtime_addr)];
    size_t i = first_ending_after(run, runtime_addr);
    return i < run->count && run->mappings[i].start <= runtime_addr ? &run->mappings[i] : NULL;
}

struct mapped_code mapping_code(const struct mapping *mapping)
{
    struct mapped_code code = {{mapping->start, mapping->end}};
    struct dso *file = mapping->file;
    if (!file)
        return code;
    /* Some sources give the vDSO's address as its offset. */
    uint64_t offset =
        *file->path == '[' && text_starts_with(file->path, "[vdso") ? 0 : mapping->file_offset;
    uint64_t bias = mapping->at_elf_addresses ? 0 : mapping->start - offset;
    /* A runtime may keep its JIT code in a file. */
    bool is_code_file = file->image
                            ? mapping->at_elf_addresses ||
                                  binary_load_bias(file->image->binary, mapping->start,
                                                   mapping->end - mapping->start, offset, &bias)
                            : !text_starts_with(file->path, "/memfd:");
    if (is_code_file) {
        code.file = file;
        code.region.load_bias = bias;
        code.region.table = file->image ? file->image->table : NULL;
    }
    return code;
}

static bool make_private(struct address_space **space)
{
    const struct address_space *shared = *space;
    if (shared && shared->users == 1)
        return true;
    size_t count = shared ? shared->runs.count : 0;
    AUTO_FREE struct address_space *copy = calloc(1, sizeof *copy);
    if (!copy || !vector_resize(&copy->runs, count))
        return false;
    for (size_t i = 0; i < count; i++)
        (copy->runs.items[i] = shared->runs.items[i])->users++;
    copy->users = 1;
    address_space_release(*space);
    *space = TAKE(copy);
    return true;
}

static void keep_below(struct pieces *pieces, const struct mapping_run *run, uint64_t runtime_addr)
{
    for (size_t i = 0; i < run->count && run->mappings[i].start < runtime_addr; i++) {
        struct mapping *piece = &pieces->mappings[pieces->count++];
        *piece = run->mappings[i];
        piece->end = MIN(piece->end, runtime_addr);
    }
}

static void keep_from(struct pieces *pieces, const struct mapping_run *run, uint64_t runtime_addr)
{
    for (size_t i = first_ending_after(run, runtime_addr); i < run->count; i++) {
        struct mapping *piece = &pieces->mappings[pieces->count++];
        *piece = run->mappings[i];
        uint64_t lost = runtime_addr - MIN(piece->start, runtime_addr);
        piece->start += lost;
        piece->file_offset += lost;
    }
}

/* Puts even runs of `pieces` in the place of those from `first` up to `end`. */
static bool splice_in(struct address_space *space, size_t first, size_t end,
                      const struct pieces *pieces)
{
    struct mapping_run *fresh[MOST_NEW_RUNS], **runs = space->runs.items;
    size_t count = (pieces->count + LONGEST_RUN - 1) / LONGEST_RUN;
    for (size_t i = 0, from = 0, to; i < count; i++, from = to) {
        to = pieces->count * (i + 1) / count;
        if (!(fresh[i] = run_new(pieces->mappings + from, to - from))) {
            release_runs(fresh, i);
            return false;
        }
    }
    release_runs(runs + first, end - first);
    if (first + count != end)
        memmove(runs + first + count, runs + end, (space->runs.count - end) * sizeof(void *));
    memcpy(runs + first, fresh, count * sizeof(void *));
    space->runs.count += count - (end - first);
    return true;
}

static bool put_over(struct address_space *space, struct mapping mapping)
{
    size_t first = run_at(space, mapping.start);
    size_t end = space->runs.count ? run_at(space, mapping.end) + 1 : 0;
    struct pieces pieces;
    pieces.count = 0;
    if (end)
        keep_below(&pieces, space->runs.items[first], mapping.start);
    pieces.mappings[pieces.count++] = mapping;
    if (end)
        keep_from(&pieces, space->runs.items[end - 1], mapping.end);
    return splice_in(space, first, end, &pieces);
}

bool address_space_map(struct address_space **space, struct mapping mapping, uint64_t version)
{
    if (mapping.end <= mapping.start)
        return true;
    if (!make_private(space))
        return false;
    (*space)->version = version;
    return vector_reserve(&(*space)->runs, (*space)->runs.count + MOST_NEW_RUNS) &&
           put_over(*space, mapping);
}

const struct mapping *address_space_file_below(const struct address_space *space,
                                               uint64_t runtime_addr)
{
    for (size_t runs = space && space->runs.count ? run_at(space, runtime_addr) + 1 : 0; runs--;) {
        struct mapping_run *run = space->runs.items[runs];
        for (size_t i = first_ending_after(run, runtime_addr); i--;)
            if (run->mappings[i].file)
                return &run->mappings[i];
    }
    return NULL;
}
