#include "push/pairs.h"

#include <strings.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "format/common/lines.h"

void pairs_fini(struct pairs *pairs)
{
    vector_fini(&pairs->list);
    free(TAKE(pairs->text));
}

/* False for a % that starts no escape, or that of a NUL. */
static bool unescape(char *text)
{
    for (const char *from = text; (*text = *from); text++, from++) {
        if (*from != '%')
            continue;
        int high = text_hex_digit(from[1]), low = high < 0 ? -1 : text_hex_digit(from[2]);
        if (low < 0 || !(*text = (char)(high << 4 | low)))
            return false;
        from += 2;
    }
    return true;
}

bool pairs_parse(struct pairs *pairs, const char *variable, const char *text, struct error *err)
{
    if (!(pairs->text = strdup(text)))
        return fail_memory(err);
    for (char *rest = pairs->text; rest;) {
        char *value = strsep(&rest, ",");
        const char *key = trim_blanks(strsep(&value, "="));
        if (!*key && !value)
            continue;
        if (!*key || !value || !unescape(value = trim_blanks(value)))
            return fail(err,
                        "%s: entry %zu is not KEY=VALUE; in a value, write %%2C for a comma and "
                        "%%25 for a percent sign",
                        variable, pairs->list.count + 1);
        if (!vector_push(&pairs->list, (struct pair){key, value}))
            return fail_memory(err);
    }
    return true;
}

const char *pairs_find(const struct pairs *pairs, const char *key)
{
    for (size_t i = 0; i < pairs->list.count; i++)
        if (strcasecmp(pairs->list.items[i].key, key) == 0)
            return pairs->list.items[i].value;
    return NULL;
}
