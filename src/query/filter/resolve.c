/* From a FUNCTION operand to one function, or to an error that helps to name one. */
#include "base/suggest.h"
#include "base/text.h"
#include "query/filter/pattern.h"
#include "query/flat_profile.h"

enum { MOST_CANDIDATES = 8, MOST_SUGGESTIONS = 5, LONGEST_LIST = 1400 };

bool pattern_suggest_functions(const struct profile *profile, const char *pattern,
                               struct buffer *names, struct error *err)
{
    SCOPED(tally) tally = {0};
    if (!flat_profile(&tally, profile, FLAT_FUNCTION, err))
        return false;
    tally_sort(&tally, TALLY_BY_TOTAL);
    size_t count = 0;
    for (enum nearness nearness = 0; nearness < NEAR_NOT; nearness++) {
        for (size_t i = 0; i < tally.rows.count && count < MOST_SUGGESTIONS; i++) {
            const char *name = profile_function_name(profile, tally.rows.items[i].id);
            if (names->size + strlen(name) < LONGEST_LIST &&
                suggest_nearness(pattern, name) == nearness)
                buffer_printf(names, "%s%s", count++ ? ", " : "", name);
        }
    }
    return !names->failed || fail_memory(err);
}

static bool refuse_unknown(const struct profile *profile, const char *pattern, struct error *err)
{
    SCOPED(buffer) names = {0};
    if (!pattern_suggest_functions(profile, pattern, &names, err))
        return false;
    if (!names.size)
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

bool pattern_resolve_function(const struct profile *profile, const char *pattern,
                              function_id *function, struct error *err)
{
    AUTO_FREE bool *matches = pattern_mark_functions(profile, (struct word_list){&pattern, 1}, err);
    SCOPED(tally) tally = {0};
    if (!matches || !flat_profile(&tally, profile, FLAT_FUNCTION, err))
        return false;
    size_t count = 0;
    for (size_t i = 0; i < tally.rows.count; i++)
        if (matches[tally.rows.items[i].id])
            tally.rows.items[count++] = tally.rows.items[i];
    if (!count)
        return refuse_unknown(profile, pattern, err);
    tally.rows.count = count;
    tally_sort(&tally, TALLY_BY_TOTAL);
    *function = tally.rows.items[0].id;
    return count == 1 || refuse_ambiguous(profile, &tally, pattern, err);
}
