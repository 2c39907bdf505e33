#include "profile/latency.h"

#include <inttypes.h>

#include "base/text.h"
#include "profile/events.h"

event_id profile_find_event(const struct profile *profile, const char *name)
{
    for (size_t id = 0; id < profile->events.count; id++)
        if (text_equal(profile_text(profile, profile->events.items[id].name), name))
            return (event_id)id;
    return NO_EVENT;
}

bool event_is_context(const struct profile *profile, event_id event)
{
    const char *name = profile_text(profile, profile->events.items[event].name);
    return text_equal(name, EVENT_WAKEUPS) || text_equal(name, EVENT_SPANS);
}

const struct sample_label *labels_find(const struct profile *profile, label_id set, const char *key)
{
    for (; set; set = profile->labels.items[set].next)
        if (text_equal(profile_text(profile, profile->labels.items[set].key), key))
            return &profile->labels.items[set];
    return NULL;
}

void label_put_value(const struct profile *profile, const struct sample_label *label,
                     struct buffer *to)
{
    if (label->kind == LABEL_NUMBER)
        buffer_printf(to, "%" PRId64, label->number);
    else
        buffer_put_text(to, profile_text(profile, label->text));
}
