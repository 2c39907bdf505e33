#include "profile/idle_samples.h"

#include "base/text.h"
#include "profile/latency.h"

#define KEY "core"
#define IDLE "idle"

label_id profile_idle_labels(struct profile *profile)
{
    return profile_intern_label(profile,
                                (struct sample_label){profile_intern_string(profile, KEY),
                                                      profile_intern_string(profile, IDLE)});
}

bool labels_say_idle(const struct profile *profile, label_id set)
{
    const struct sample_label *label = labels_find(profile, set, KEY);
    return label && text_equal(profile_text(profile, label->text), IDLE);
}
