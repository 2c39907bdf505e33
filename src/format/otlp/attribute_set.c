#include "format/otlp/attribute_set.h"

#include "base/cleanup.h"
#include "base/text.h"

void attribute_set_fini(struct attribute_set *set)
{
    vector_fini(&set->list);
    arena_fini(&set->texts);
}

static const char *keep(struct attribute_set *set, const char *text)
{
    if (!text)
        return NULL;
    SCOPED(buffer) safe = {0};
    text_put_safe(&safe, text);
    const char *kept = arena_copy_text(&set->texts, buffer_text(&safe), safe.size);
    set->failed |= safe.failed || !kept;
    return kept ? kept : "";
}

void attribute_set_add(struct attribute_set *set, struct otlp_attribute attribute)
{
    attribute.key = keep(set, attribute.key);
    for (size_t i = 0; i < set->list.count; i++)
        if (text_equal(set->list.items[i].key, attribute.key))
            return;
    attribute.text = keep(set, attribute.text);
    attribute.unit = keep(set, attribute.unit);
    set->failed |= !vector_push(&set->list, attribute);
}

void attribute_set_add_text(struct attribute_set *set, const char *key, const char *text)
{
    attribute_set_add(set, (struct otlp_attribute){key, text});
}

void attribute_set_add_label(struct attribute_set *set, const char *key, const char *text)
{
    if (text_equal(key, "host"))
        key = ATTRIBUTE_HOST;
    else if (text_equal(key, "service_name"))
        key = ATTRIBUTE_SERVICE;
    else if (text_equal(key, "process"))
        key = ATTRIBUTE_PROCESS;
    attribute_set_add_text(set, key, text);
}

void attribute_set_add_container(struct attribute_set *set, const char *id, const char *pod_uid)
{
    attribute_set_add_text(set, "container.id", id);
    attribute_set_add_text(set, "k8s.pod.uid", pod_uid);
}

Otlp__Value attribute_value(const struct otlp_attribute *attribute)
{
    Otlp__Value value = OTLP__VALUE__INIT;
    value.kind_case = attribute->text ? OTLP__VALUE__KIND_TEXT : OTLP__VALUE__KIND_NUMBER;
    if (attribute->text)
        value.text = (char *)attribute->text;
    else
        value.number = attribute->number;
    return value;
}
