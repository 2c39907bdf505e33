#include "profile/thread_states.h"

#include "base/numbers.h"
#include "base/quantity.h"
#include "base/text.h"

void state_times_add(struct state_times *times, const struct profile *profile, event_id id,
                     enum thread_state state, int64_t weight)
{
    const struct event *event = &profile->events.items[id];
    int64_t *total_ns = &times->ns[MIN((unsigned)state, STATE_COUNT)];
    if (text_equal(profile_text(profile, event->unit), UNIT_NANOSECONDS))
        *total_ns = add_saturating(*total_ns, weight / (int64_t)event->scale);
}

void state_times_describe(const struct state_times *times, struct buffer *text)
{
    buffer_printf(text, "%s running, %s waiting for a CPU, %s blocked",
                  quantity_duration((double)times->ns[STATE_RUNNING]).text,
                  quantity_duration((double)times->ns[STATE_RUNNABLE]).text,
                  quantity_duration((double)times->ns[STATE_BLOCKED]).text);
    if (times->ns[STATE_COUNT])
        buffer_printf(text, ", %s in unknown states",
                      quantity_duration((double)times->ns[STATE_COUNT]).text);
}
