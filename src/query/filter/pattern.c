#include "query/filter/pattern.h"

#include <fnmatch.h>
#include <locale.h>

#include "base/numbers.h"
#include "base/text.h"
#include "profile/pseudo_frames.h"
#include "profile/reachable.h"

/* fnmatch() needs memory to widen a long name. Without it, the name is matched byte by byte. */
static bool glob_matches(const char *pattern, const char *name)
{
    int verdict = fnmatch(pattern, name, 0);
    if (verdict == 0 || verdict == FNM_NOMATCH)
        return verdict == 0;
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL), before = uselocale(plain);
    verdict = fnmatch(pattern, name, 0);
    uselocale(before);
    if (plain)
        freelocale(plain);
    return verdict == 0;
}

bool pattern_matches(const char *pattern, enum pattern_rule rule, const char *name)
{
    if (rule == PATTERN_EXACT)
        return text_equal(pattern, name);
    /* "[blocked]" means the marker even where there is none, not a function of one letter. */
    return strpbrk(pattern, "*?[\\") && !marker_from_name(pattern, strlen(pattern)) &&
           glob_matches(pattern, name);
}

void function_list_fini(struct function_list *list)
{
    vector_fini(&list->ids);
}

static bool has_name(const struct profile *profile, const struct function *function,
                     const char *pattern, enum pattern_rule rule)
{
    return pattern_matches(pattern, rule, profile_text(profile, function->name)) ||
           (function->full_name != function->name &&
            pattern_matches(pattern, rule, profile_text(profile, function->full_name))) ||
           (function->linkage_name != function->full_name &&
            pattern_matches(pattern, rule, profile_text(profile, function->linkage_name)));
}

static bool find_by_name(const struct profile *profile, const char *pattern,
                         struct function_list *list)
{
    AUTO_FREE bool *used = profile_functions_in_use(profile);
    if (!used)
        return false;
    list->ids.count = 0;
    for (enum pattern_rule rule = 0; rule < PATTERN_RULE_COUNT && !list->ids.count; rule++)
        for (function_id id = 1; id < profile->functions.count; id++)
            if (used[id] && has_name(profile, &profile->functions.items[id], pattern, rule) &&
                !vector_push(&list->ids, id))
                return false;
    return true;
}

/* 0 unless all of the text is a number. */
static unsigned long whole_number(const char *text)
{
    return text_is_number(text) ? strtoul(text, NULL, 10) : 0;
}

/* By the whole path, or by its last parts. */
static bool path_matches(const char *pattern, const char *path)
{
    for (const char *part = path; part; part = strchr(part, '/')) {
        part += part != path || *part == '/';
        if (text_equal(pattern, path) || text_equal(pattern, part) ||
            pattern_matches(pattern, PATTERN_GLOB, part))
            return true;
    }
    return false;
}

static void keep_in_place(const struct profile *profile, char *place, struct function_list *list)
{
    char *colon = strrchr(place, ':');
    unsigned long line = colon ? whole_number(colon + 1) : 0;
    if (line)
        *colon = '\0';
    size_t kept = 0;
    for (size_t i = 0; i < list->ids.count; i++) {
        const struct function *function = &profile->functions.items[list->ids.items[i]];
        string_id module_path = profile->modules.items[function->module].path;
        if ((!line || function->line == line) &&
            (path_matches(place, profile_text(profile, function->file)) ||
             path_matches(place, profile_text(profile, module_path))))
            list->ids.items[kept++] = list->ids.items[i];
    }
    list->ids.count = kept;
}

static void keep_nth(unsigned long number, struct function_list *list)
{
    bool exists = number && number <= list->ids.count;
    if (exists)
        list->ids.items[0] = list->ids.items[number - 1];
    list->ids.count = exists;
}

static bool find_qualified(const struct profile *profile, const char *pattern, char separator,
                           struct function_list *list)
{
    const char *found = strrchr(pattern, separator);
    if (list->ids.count || !found || !found[1])
        return true;
    AUTO_FREE char *name = strdup(pattern);
    if (!name)
        return false;
    char *qualifier = name + (found - pattern);
    *qualifier++ = '\0';
    if (!find_by_name(profile, name, list))
        return false;
    if (separator == '@')
        keep_in_place(profile, qualifier, list);
    else
        keep_nth(whole_number(qualifier), list);
    return true;
}

bool pattern_find_functions(const struct profile *profile, const char *pattern,
                            struct function_list *list, struct error *err)
{
    return (find_by_name(profile, pattern, list) && find_qualified(profile, pattern, '@', list) &&
            find_qualified(profile, pattern, '#', list)) ||
           fail_memory(err);
}

bool *pattern_mark_functions(const struct profile *profile, struct word_list patterns,
                             struct error *err)
{
    AUTO_FREE bool *marks = array_new(profile->functions.count, sizeof *marks);
    if (!marks)
        return as_null(fail_memory(err));
    for (size_t i = 0; i < patterns.count; i++) {
        SCOPED(function_list) matches = {0};
        if (!pattern_find_functions(profile, patterns.words[i], &matches, err))
            return NULL;
        for (size_t j = 0; j < matches.ids.count; j++)
            marks[matches.ids.items[j]] = true;
    }
    return TAKE(marks);
}

/* Takes back what was appended from `start` on, unless it matches the function alone. */
static bool keep_if_unique(const struct profile *profile, function_id function, struct buffer *to,
                           size_t start)
{
    SCOPED(function_list) matches = {0};
    const char *text = buffer_text(to);
    if (to->failed || !pattern_find_functions(profile, text + start, &matches, NULL)) {
        to->failed = true;
        return true;
    }
    if (matches.ids.count == 1 && matches.ids.items[0] == function)
        return true;
    to->size = start;
    return false;
}

static void spell_by_number(const struct profile *profile, function_id function, struct buffer *to)
{
    const char *name = profile_function_name(profile, function);
    SCOPED(function_list) namesakes = {0};
    to->failed |= !find_by_name(profile, name, &namesakes);
    size_t number = 0;
    while (number < namesakes.ids.count && namesakes.ids.items[number] <= function)
        number++;
    buffer_printf(to, "%s#%zu", name, number);
}

void pattern_spell_function(const struct profile *profile, function_id function, struct buffer *to)
{
    const struct function *row = &profile->functions.items[function];
    const char *name = profile_function_name(profile, function);
    const char *file = text_base_name(profile_text(profile, row->file));
    const char *places[] = {"", file, profile_module_name(profile, row->module)};
    size_t start = to->size;
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        buffer_printf(to, "%s%s%s", name, *places[i] ? "@" : "", places[i]);
        if (keep_if_unique(profile, function, to, start))
            return;
    }
    buffer_printf(to, "%s@%s:%u", name, file, row->line);
    if (!keep_if_unique(profile, function, to, start))
        spell_by_number(profile, function, to);
}
