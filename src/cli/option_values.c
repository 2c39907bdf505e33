/* The parsers of options' values. */
#include <ctype.h>
#include <errno.h>

#include "base/quantity.h"
#include "base/text.h"
#include "cli/options.h"

bool option_flag(const char *text, void *target, struct error *err)
{
    (void)text;
    (void)err;
    *(bool *)target = true;
    return true;
}

bool option_text(const char *text, void *target, struct error *err)
{
    *(const char **)target = text;
    return *text || fail_usage(err, "the value is empty; give one");
}

bool option_word(const char *text, void *target, struct error *err)
{
    struct word_list *list = target;
    const char **words = reallocarray((void *)list->words, list->count + 1, sizeof *words);
    if (!words)
        return fail_memory(err);
    list->words = words;
    return option_text(text, &words[list->count++], err);
}

void option_words_fini(struct word_list *list)
{
    free((void *)list->words);
}

bool option_choice(const char *text, void *target, struct error *err)
{
    struct option_choice *choice = target;
    SCOPED(buffer) names = {0};
    for (unsigned i = 0; choice->names[i]; i++) {
        if (text_equal(choice->names[i], text)) {
            choice->chosen = i;
            return true;
        }
        buffer_printf(&names, "%s%s", i ? ", " : "", choice->names[i]);
    }
    return fail_usage(err, "'%s' is not a choice; use one of %s", text, buffer_text(&names));
}

bool address_from_text(const char *text, uint64_t *address)
{
    char *end;
    errno = 0;
    *address = strtoull(text, &end, 16);
    return isxdigit((unsigned char)*text) && !*end && !errno;
}

bool option_range(const char *text, void *target, struct error *err)
{
    struct option_range *range = target;
    bool is_end = range->awaits_end;
    range->awaits_end = !is_end;
    if (!address_from_text(text, is_end ? &range->end : &range->start))
        return fail_usage(err, "'%s' is not an address; write one such as 0x20000000", text);
    return !is_end || range->end > range->start ||
           fail_usage(err, "END is not above START; give the lower address first");
}

bool option_count(const char *text, void *target, struct error *err)
{
    char *end;
    errno = 0;
    *(uint64_t *)target = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || errno)
        return fail_usage(err, "'%s' is not a whole number; write one such as 20", text);
    return true;
}

bool option_positive(const char *text, void *target, struct error *err)
{
    return option_count(text, target, err) &&
           (*(uint64_t *)target || fail_usage(err, "0 is too small; use 1 or more"));
}

bool option_percent(const char *text, void *target, struct error *err)
{
    return quantity_parse_percent(text, target) ||
           fail_usage(err, "'%s' is not a percentage; write one such as 2.5", text);
}

bool option_duration(const char *text, void *target, struct error *err)
{
    return (quantity_parse_duration(text, target) && *(int64_t *)target > 0) ||
           fail_usage(err, "'%s' is not a length of time; write seconds, or such as 500ms or 2m",
                      text);
}

bool option_size(const char *text, void *target, struct error *err)
{
    return (quantity_parse_size(text, target) && *(uint64_t *)target > 0) ||
           fail_usage(err, "'%s' is not a size; write bytes, or such as 64K, 500M or 8G", text);
}
