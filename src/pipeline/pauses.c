#include "pipeline/pauses.h"

#include <string.h>

#include "base/bsearch.h"

struct pause_turn {
    int64_t time_ns;
    bool is_paused;
};

void pauses_fini(struct pauses *pauses)
{
    vector_fini(&pauses->turns);
}

static size_t turns_by(const struct pauses *pauses, int64_t time_ns)
{
    return COUNT_LEADING(i, pauses->turns.count, pauses->turns.items[i].time_ns <= time_ns);
}

bool pauses_turn(struct pauses *pauses, int64_t time_ns, bool is_paused)
{
    const struct pause_turn turn = {time_ns, is_paused};
    size_t place = turns_by(pauses, time_ns);
    if (!vector_push(&pauses->turns, turn))
        return false;
    struct pause_turn *at = &pauses->turns.items[place];
    memmove(at + 1, at, (pauses->turns.count - 1 - place) * sizeof *at);
    *at = turn;
    return true;
}

bool pauses_at(const struct pauses *pauses, int64_t time_ns, int64_t *until_ns)
{
    size_t next = turns_by(pauses, time_ns);
    bool is_paused = next && pauses->turns.items[next - 1].is_paused;
    while (next < pauses->turns.count && pauses->turns.items[next].is_paused == is_paused)
        next++;
    *until_ns = next < pauses->turns.count ? pauses->turns.items[next].time_ns : INT64_MAX;
    return is_paused;
}

void pauses_forget_before(struct pauses *pauses, int64_t time_ns)
{
    size_t past = turns_by(pauses, time_ns);
    if (past < 2)
        return;
    pauses->turns.count -= past - 1;
    memmove(pauses->turns.items, pauses->turns.items + past - 1,
            pauses->turns.count * sizeof *pauses->turns.items);
    pauses->turns.items->time_ns = INT64_MIN;
}
