#include "push/labels.h"

#include "base/cleanup.h"
#include "base/text.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_" DIGITS

/* Pyroscope's defaults. Of its 30 labels, the type, process, host and service take four. */
enum { LONGEST_NAME = 1024, LONGEST_VALUE = 2048, MOST_OTHER_LABELS = 26 };

void labels_fini(struct labels *labels)
{
    vector_fini(&labels->list);
    arena_fini(&labels->texts);
}

static struct label *find(const struct labels *labels, const char *name)
{
    for (size_t i = 0; i < labels->list.count; i++)
        if (text_equal(labels->list.items[i].name, name))
            return &labels->list.items[i];
    return NULL;
}

const char *labels_value(const struct labels *labels, const char *name)
{
    const struct label *label = find(labels, name);
    return label ? label->value : NULL;
}

static bool check_name(const char *name, struct error *err)
{
    if (strlen(name) > LONGEST_NAME)
        return fail_usage(err, "a name passes the limit of %d bytes; shorten it", LONGEST_NAME);
    if (!*name || name[strspn(name, NAME_CHARACTERS)] || strchr(DIGITS, *name))
        return fail_usage(err,
                          "'%s' is not a label's name; use letters, digits and _, and begin with "
                          "a letter",
                          name);
    return !text_starts_with(name, "__") ||
           fail_usage(err, "names such as '%s' are the server's own; leave out the __", name);
}

static bool check_value(const char *name, const struct buffer *value, struct error *err)
{
    if (!value->size && text_equal(name, LABEL_SERVICE))
        return fail_usage(err, LABEL_SERVICE " cannot be empty; give it a value, or leave it out");
    return value->size <= LONGEST_VALUE ||
           fail_usage(err, "the value of %s passes the limit of %d bytes; shorten it", name,
                      LONGEST_VALUE);
}

static bool check_count(const struct labels *labels, struct error *err)
{
    size_t usual = (size_t) !!find(labels, LABEL_HOST) + !!find(labels, LABEL_SERVICE) +
                   !!find(labels, LABEL_PROCESS);
    return labels->list.count - usual <= MOST_OTHER_LABELS ||
           fail_usage(err,
                      "the limit is %d labels besides " LABEL_HOST " and " LABEL_SERVICE
                      "; leave some out",
                      MOST_OTHER_LABELS);
}

/* As in service.name or app.kubernetes.io/part-of, of which Pyroscope takes only the dots. */
static const char *name_of(struct labels *labels, const char *spelling)
{
    char *name = arena_copy_text(&labels->texts, spelling, strlen(spelling));
    for (char *mark = name; mark && (mark = strpbrk(mark, ".-/"));)
        *mark = '_';
    return name;
}

bool labels_set(struct labels *labels, const char *spelling, const char *value, struct error *err)
{
    SCOPED(buffer) safe = {0};
    text_put_safe(&safe, value);
    const struct label label = {name_of(labels, spelling),
                                arena_copy_text(&labels->texts, spelling, strlen(spelling)),
                                arena_copy_text(&labels->texts, buffer_text(&safe), safe.size)};
    if (safe.failed || !label.name || !label.spelling || !label.value)
        return fail_memory(err);
    if (!check_name(label.name, err) || !check_value(label.name, &safe, err))
        return false;
    struct label *earlier = find(labels, label.name);
    if (earlier)
        *earlier = label;
    else if (!vector_push(&labels->list, label))
        return fail_memory(err);
    return check_count(labels, err);
}

bool labels_set_default(struct labels *labels, const char *spelling, const char *value,
                        struct error *err)
{
    const char *name = name_of(labels, spelling);
    return name ? find(labels, name) || labels_set(labels, spelling, value, err) : fail_memory(err);
}

bool labels_parse(struct labels *labels, const char *text, struct error *err)
{
    const char *sign = strchr(text, '=');
    if (!sign)
        return fail_usage(err, "'%s' is not KEY=VALUE; write one such as region=north", text);
    AUTO_FREE char *name = strndup(text, (size_t)(sign - text));
    return name ? labels_set(labels, name, sign + 1, err) : fail_memory(err);
}

void label_sanitize_name(char *name)
{
    if (*name && strchr(DIGITS, *name))
        *name = '_';
    while (*(name += strspn(name, NAME_CHARACTERS)))
        *name = '_';
}
