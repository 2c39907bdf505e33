#include "trace/given_names.h"

#include <string.h>

#include "base/numbers.h"
#include "base/search.h"
#include "trace/trace.h"

/* Names may arrive between samples, so the newest few are searched one by one, not sorted in. */
enum { MOST_UNSORTED = 256 };

void given_names_fini(struct given_names *names)
{
    vector_fini(&names->rows);
    arena_fini(&names->text);
}

bool given_names_add(struct given_names *names, struct given_name name)
{
    name.name = arena_copy_text(&names->text, name.name, strlen(name.name));
    name.arrival = (uint32_t)names->rows.count;
    return name.name && vector_push(&names->rows, name);
}

static int compare_names(const void *left, const void *right)
{
    const struct given_name *a = left;
    const struct given_name *b = right;
    int order = a->pid != b->pid ? COMPARE(a->pid, b->pid) : COMPARE(a->start, b->start);
    return order ? order : COMPARE(a->arrival, b->arrival);
}

static bool covers(const struct given_name *name, int32_t pid, uint64_t runtime_addr)
{
    return name->pid == pid && name->start <= runtime_addr && runtime_addr < name->end;
}

static const struct given_name *find_for(const struct given_names *names, int32_t pid,
                                         uint64_t runtime_addr)
{
    const struct given_name *rows = names->rows.items;
    for (size_t i = names->rows.count; i > names->sorted; i--)
        if (covers(&rows[i - 1], pid, runtime_addr))
            return &rows[i - 1];

    const struct given_name key = {pid, runtime_addr, .arrival = UINT32_MAX};
    size_t started = COUNT_LEADING(i, names->sorted, compare_names(&rows[i], &key) <= 0);
    return started && covers(&rows[started - 1], pid, runtime_addr) ? &rows[started - 1] : NULL;
}

const struct given_name *given_names_find(struct given_names *names, int32_t pid,
                                          uint64_t runtime_addr)
{
    if (names->rows.count - names->sorted > MOST_UNSORTED) {
        vector_sort(&names->rows, compare_names);
        names->sorted = names->rows.count;
    }
    const struct given_name *own = find_for(names, pid, runtime_addr);
    return own ? own : find_for(names, KERNEL_PID, runtime_addr);
}
