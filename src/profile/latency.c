#include "profile/latency.h"

#include "base/text.h"

bool event_is_context(const struct profile *profile, event_id event)
{
    const char *name = profile_text(profile, profile->events.items[event].name);
    return text_equal(name, EVENT_WAKEUPS) || text_equal(name, EVENT_SPANS);
}
