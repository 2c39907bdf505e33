#include "symbolize/embedded_symbols.h"

#include <string.h>

#include "base/bsearch.h"
#include "base/numbers.h"
#include "base/task.h"

/* Names may arrive between samples, so the newest few are searched one by one, not sorted in. */
enum { MOST_UNSORTED = 256 };

void embedded_symbols_fini(struct embedded_symbols *names)
{
    vector_fini(&names->rows);
    arena_fini(&names->text);
}

bool embedded_symbols_add(struct embedded_symbols *names, struct embedded_symbol name)
{
    name.name = arena_copy_text(&names->text, name.name, strlen(name.name));
    name.arrival = (uint32_t)names->rows.count;
    return name.name && vector_push(&names->rows, name);
}

static int compare_names(const void *left, const void *right)
{
    const struct embedded_symbol *a = left;
    const struct embedded_symbol *b = right;
    int order = a->pid != b->pid ? COMPARE(a->pid, b->pid) : COMPARE(a->start, b->start);
    return order ? order : COMPARE(a->arrival, b->arrival);
}

static bool covers(const struct embedded_symbol *name, int32_t pid, uint64_t runtime_addr)
{
    return name->pid == pid && name->start <= runtime_addr && runtime_addr < name->end;
}

/* The last that starts no later than `key`, or NULL. */
static const struct embedded_symbol *find_sorted(const struct embedded_symbols *names,
                                                 const struct embedded_symbol *key)
{
    const struct embedded_symbol *last = NULL;
    for (size_t run = 0; run < names->runs; run++) {
        const struct embedded_symbol *rows = &names->rows.items[names->bounds[run]];
        size_t count = names->bounds[run + 1] - names->bounds[run];
        size_t started = COUNT_LEADING(i, count, compare_names(&rows[i], key) <= 0);
        if (started && (!last || compare_names(&rows[started - 1], last) > 0))
            last = &rows[started - 1];
    }
    return last;
}

static const struct embedded_symbol *find_for(const struct embedded_symbols *names, int32_t pid,
                                              uint64_t runtime_addr)
{
    const struct embedded_symbol *rows = names->rows.items;
    for (size_t i = names->rows.count; i > names->bounds[names->runs]; i--)
        if (covers(&rows[i - 1], pid, runtime_addr))
            return &rows[i - 1];

    const struct embedded_symbol key = {pid, runtime_addr, .arrival = UINT32_MAX};
    const struct embedded_symbol *last = find_sorted(names, &key);
    return last && covers(last, pid, runtime_addr) ? last : NULL;
}

/* The new run takes in only those of about its own length, so a name is seldom sorted again. */
static void add_run(struct embedded_symbols *names)
{
    size_t *bounds = names->bounds, end = names->rows.count, run = names->runs;
    while (run && bounds[run] - bounds[run - 1] <= 2 * (end - bounds[run]))
        run--;
    array_sort(&names->rows.items[bounds[run]], end - bounds[run], sizeof *names->rows.items,
               compare_names);
    names->runs = run + 1;
    bounds[names->runs] = end;
}

const struct embedded_symbol *embedded_symbols_find(struct embedded_symbols *names, int32_t pid,
                                                    uint64_t runtime_addr)
{
    if (names->rows.count - names->bounds[names->runs] > MOST_UNSORTED)
        add_run(names);
    const struct embedded_symbol *own = find_for(names, pid, runtime_addr);
    return own ? own : find_for(names, KERNEL_PID, runtime_addr);
}
