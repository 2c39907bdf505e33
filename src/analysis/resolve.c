/* From a FUNCTION operand to one function, or to an error that helps to name one. */
#include <ctype.h>

#include "analysis/pattern.h"
#include "analysis/tally.h"
#include "base/quantity.h"
#include "base/text.h"

enum { MOST_CANDIDATES = 8, MOST_SUGGESTIONS = 5, LONGEST_COMPARED = 128, LONGEST_LIST = 1400 };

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

enum nearness { NEAR_SLIP, NEAR_PART, NEAR_SPELLING, NEAR_NOT };

static enum nearness nearness_of(const char *wanted, const char *name)
{
    size_t length = strlen(wanted);
    size_t allowed = 1 + length / 4;
    size_t distance = SIZE_MAX;
    if (length + allowed < LONGEST_COMPARED && strlen(name) <= length + allowed)
        distance = edit_distance(wanted, name);
    if (distance <= 1)
        return NEAR_SLIP;
    if (strcasestr(name, wanted))
        return NEAR_PART;
    return distance <= allowed ? NEAR_SPELLING : NEAR_NOT;
}

static bool refuse_unknown(const struct profile *profile, const struct tally *tally,
                           const char *pattern, struct error *err)
{
    SCOPED(buffer) names = {0};
    size_t count = 0;
    for (enum nearness nearness = 0; nearness < NEAR_NOT; nearness++) {
        for (size_t i = 0; i < tally->rows.count && count < MOST_SUGGESTIONS; i++) {
            const char *name = profile_function_name(profile, tally->rows.items[i].id);
            if (names.size + strlen(name) < LONGEST_LIST && nearness_of(pattern, name) == nearness)
                buffer_printf(&names, "%s%s", count++ ? ", " : "", name);
        }
    }
    if (!count)
        return fail(err, "no sample holds a function '%s'; `cairn report` lists those there are",
                    pattern);
    return fail(err, "no sample holds a function '%s'; did you mean %s?", pattern,
                buffer_text(&names));
}

static bool refuse_ambiguous(const struct profile *profile, const struct tally *candidates,
                             const char *pattern, struct error *err)
{
    SCOPED(buffer) names = {0};
    size_t i = 0;
    for (; i < MIN(candidates->rows.count, MOST_CANDIDATES) && names.size < LONGEST_LIST; i++) {
        const struct tally_row *row = &candidates->rows.items[i];
        const char *module = profile_module_name(profile, profile->functions.items[row->id].module);
        buffer_put_text(&names, i ? ", '" : "'");
        pattern_spell_function(profile, row->id, &names);
        buffer_printf(&names, "' (%s%s%s)", cost_share(row->total, candidates->whole).text,
                      *module ? ", in " : "", module);
    }
    if (i < candidates->rows.count)
        buffer_printf(&names, " and %zu more", candidates->rows.count - i);
    return fail(err, "'%s' is ambiguous: it matches %zu functions; name one of %s", pattern,
                candidates->rows.count, buffer_text(&names));
}

static int compare_ids(const void *left, const void *right)
{
    return COMPARE(*(const function_id *)left, *(const function_id *)right);
}

/* Leaves the tally whole if none of its rows is listed. Gives the number of those that are. */
static size_t keep_listed(struct tally *tally, const struct function_list *list)
{
    size_t kept = 0;
    for (size_t i = 0; list->ids.count && i < tally->rows.count; i++)
        if (bsearch(&tally->rows.items[i].id, list->ids.items, list->ids.count, sizeof(function_id),
                    compare_ids))
            tally->rows.items[kept++] = tally->rows.items[i];
    if (kept)
        tally->rows.count = kept;
    return kept;
}

bool pattern_resolve_function(const struct profile *profile, const char *pattern,
                              function_id *function, struct error *err)
{
    SCOPED(function_list) matches = {0};
    SCOPED(tally) tally = {0};
    if (!pattern_find_functions(profile, pattern, &matches, err) ||
        !tally_init(&tally, profile, TALLY_FUNCTION, err))
        return false;
    tally_sort(&tally, TALLY_BY_TOTAL);
    size_t count = keep_listed(&tally, &matches);
    if (!count)
        return refuse_unknown(profile, &tally, pattern, err);
    *function = tally.rows.items[0].id;
    return count == 1 || refuse_ambiguous(profile, &tally, pattern, err);
}
