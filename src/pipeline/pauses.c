#include "pipeline/pauses.h"

#include "base/bsearch.h"

struct pause_change {
    int64_t time_ns;
    bool is_paused;
};

void pauses_fini(struct pauses *pauses)
{
    vector_fini(&pauses->changes);
}

static size_t changes_until(const struct pauses *pauses, int64_t time_ns)
{
    return COUNT_LEADING(i, pauses->changes.count, pauses->changes.items[i].time_ns <= time_ns);
}

bool pauses_set(struct pauses *pauses, int64_t time_ns, bool is_paused)
{
    return vector_insert(&pauses->changes, changes_until(pauses, time_ns),
                         (struct pause_change){time_ns, is_paused});
}

bool pauses_at(const struct pauses *pauses, int64_t time_ns, int64_t *until_ns)
{
    size_t next = changes_until(pauses, time_ns);
    bool is_paused = next && pauses->changes.items[next - 1].is_paused;
    while (next < pauses->changes.count && pauses->changes.items[next].is_paused == is_paused)
        next++;
    *until_ns = next < pauses->changes.count ? pauses->changes.items[next].time_ns : INT64_MAX;
    return is_paused;
}

void pauses_forget_before(struct pauses *pauses, int64_t time_ns)
{
    size_t past = changes_until(pauses, time_ns);
    if (past < 2)
        return;
    vector_remove(&pauses->changes, 0, past - 1);
    pauses->changes.items->time_ns = INT64_MIN;
}
