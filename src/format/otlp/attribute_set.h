/* The attributes of a resource or a sample, in which no key may occur twice. */
#pragma once

#include <otlp.pb-c.h>

#include "base/arena.h"
#include "base/vector.h"

#define ATTRIBUTE_HOST "host.name"
#define ATTRIBUTE_SERVICE "service.name"
#define ATTRIBUTE_PROCESS "process.executable.name"

struct otlp_attribute {
    const char *key;
    const char *text; /* NULL for a number */
    int64_t number;
    const char *unit; /* or NULL */
};

/* All zeros is empty. When memory runs out `failed` is set and sticks. */
struct attribute_set {
    VECTOR(struct otlp_attribute) list; /* those with an empty text are not to be written */
    struct arena texts;
    bool failed;
};

void attribute_set_fini(struct attribute_set *set);

/* These copy what they are given, as safe text. The first value of a key stays, so an empty text
 * keeps its key out. */
void attribute_set_add(struct attribute_set *set, struct otlp_attribute attribute);
void attribute_set_add_text(struct attribute_set *set, const char *key, const char *text);
/* One of `record --label`, under the name that OpenTelemetry has for it. */
void attribute_set_add_label(struct attribute_set *set, const char *key, const char *text);
void attribute_set_add_container(struct attribute_set *set, const char *id, const char *pod_uid);

/* It borrows the text. */
Otlp__Value attribute_value(const struct otlp_attribute *attribute);

static inline bool attribute_is_empty(const struct otlp_attribute *attribute)
{
    return !*attribute->key || (attribute->text && !*attribute->text);
}
