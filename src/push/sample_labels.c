#include "push/sample_labels.h"

#include <fnmatch.h>

#include "base/numbers.h"
#include "base/text.h"
#include "profile/latency.h"

/* The first word, of a name that wait_object_name() has made from a number. */
static string_id kind_of_object(struct profile *profile, string_id object)
{
    static const char *const NUMBERED[] = {"pipe:[[]*]", "socket:[[]*]", "lock 0x*", "child [0-9]*",
                                           "semaphore [0-9]*"};
    const char *name = profile_text(profile, object);
    for (size_t i = 0; i < COUNT_OF(NUMBERED); i++)
        if (fnmatch(NUMBERED[i], name, 0) == 0)
            return profile_intern_text(profile, name, strcspn(name, ": "));
    return object;
}

/* Gives the set that then starts at the label. */
static label_id generalize(struct profile *profile, struct sample_label label)
{
    const char *key = profile_text(profile, label.key);
    if (text_equal(key, KEY_WOKE) || text_equal(key, KEY_GOROUTINE))
        return label.next;
    if (text_equal(key, KEY_OBJECT) && label.kind == LABEL_TEXT)
        label.text = kind_of_object(profile, label.text);
    return profile_intern_label(profile, label);
}

bool sample_labels_generalize(struct profile *profile, struct error *err)
{
    size_t count = profile->labels.count;
    AUTO_FREE label_id *general = array_new(count, sizeof *general);
    if (!general)
        return fail_memory(err);
    for (size_t id = 1; id < count; id++) {
        struct sample_label label = profile->labels.items[id];
        label.next = general[label.next];
        general[id] = generalize(profile, label);
    }
    label_id *labels = profile->samples.labels;
    for (size_t row = 0; labels && row < profile->samples.rows; row++)
        labels[row] = general[labels[row]];
    return profile_check(profile, err);
}
