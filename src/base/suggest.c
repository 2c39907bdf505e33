#include "base/suggest.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/numbers.h"

enum { LONGEST_COMPARED = 128 };

/* Levenshtein's, without regard to case. Both texts are shorter than LONGEST_COMPARED. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t length = strlen(b);
    size_t row[LONGEST_COMPARED] = {0};
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            bool differs = tolower((unsigned char)*a) != tolower((unsigned char)b[j - 1]);
            size_t best = MIN(diagonal + differs, MIN(row[j], row[j - 1]) + 1);
            diagonal = row[j];
            row[j] = best;
        }
    }
    return row[length];
}

enum nearness suggest_nearness(const char *typed, const char *name)
{
    size_t length = strlen(typed);
    size_t allowed = 1 + length / 4;
    size_t distance = SIZE_MAX;
    if (length + allowed < LONGEST_COMPARED && strlen(name) <= length + allowed)
        distance = edit_distance(typed, name);
    if (distance <= 1)
        return NEAR_SLIP;
    if (strcasestr(name, typed))
        return NEAR_PART;
    return distance <= allowed ? NEAR_SPELLING : NEAR_NOT;
}

void near_names_offer(struct near_names *near, const char *name)
{
    enum nearness nearness = *name ? suggest_nearness(near->typed, name) : NEAR_NOT;
    if (nearness == NEAR_NOT || (near->count && nearness > near->nearness))
        return;
    if (nearness < near->nearness) {
        buffer_clear(&near->list);
        near->count = 0;
    }
    near->nearness = nearness;
    if (near->count < MOST_NEAR_NAMES && !strstr(buffer_text(&near->list), name))
        buffer_printf(&near->list, "%s%s", near->count++ ? ", " : "", name);
}

void near_names_fini(struct near_names *near)
{
    buffer_fini(&near->list);
}

bool near_names_fail(struct near_names *near, const char *what, const char *hint, struct error *err)
{
    return near->count
               ? fail(err, "%s '%s'; did you mean %s?", what, near->typed, buffer_text(&near->list))
               : fail(err, "%s '%s'; %s", what, near->typed, hint);
}
