#include "symbolize/short_names.h"

#include <string.h>

#include "base/map.h"
#include "base/text.h"
#include "elf/symbols/demangle.h"
#include "elf/symbols/simplify_name.h"
#include "profile/reachable.h"

#define SEVERAL UINT64_MAX

struct shortening {
    struct profile *profile;
    VECTOR(function_id) pending;
    VECTOR(string_id) offers; /* one for each of `pending` */
    struct map claims;        /* from a shown name to the whole name that has it, or SEVERAL */
    struct buffer text;
};

static void shortening_fini(struct shortening *work)
{
    vector_fini(&work->pending);
    vector_fini(&work->offers);
    map_fini(&work->claims);
    buffer_fini(&work->text);
}

static bool claim(struct shortening *work, string_id shown, string_id whole)
{
    struct map_entry *entry = map_put(&work->claims, shown);
    if (entry)
        entry->number = !entry->number || entry->number == whole ? whole : SEVERAL;
    return entry != NULL;
}

/* Or was spelled from debug information, which adds scopes and parameters to a bare name. */
static bool was_demangled(const struct profile *profile, const struct function *function)
{
    const char *linkage = profile_text(profile, function->linkage_name);
    const char *full = profile_text(profile, function->full_name);
    return function->linkage_name != function->full_name &&
           (name_is_mangled(linkage) || strstr(full, "::") ||
            (text_starts_with(full, linkage) && full[strlen(linkage)] == '('));
}

static bool gather(struct shortening *work)
{
    const struct profile *profile = work->profile;
    AUTO_FREE bool *in_use = profile_functions_in_use(profile);
    bool ok = in_use != NULL;
    /* A span's marker is named after its function, and is no namesake of it. */
    for (size_t id = 1; ok && id < profile->locations.count; id++)
        if (profile->locations.items[id].kind == CODE_MARKER)
            in_use[profile->frames.items[profile->locations.items[id].frame].function] = false;
    for (size_t id = 1; ok && id < profile->functions.count; id++)
        if (in_use[id] && was_demangled(profile, &profile->functions.items[id]))
            ok = vector_push(&work->pending, (function_id)id);
    for (size_t id = 1; ok && work->pending.count && id < profile->functions.count; id++) {
        const struct function *function = &profile->functions.items[id];
        if (in_use[id] && !was_demangled(profile, function))
            ok = claim(work, function->name, function->full_name);
    }
    return ok && vector_resize(&work->offers, work->pending.count);
}

/* Gives this much detail to the functions for which it is enough, and leaves the rest pending. */
static bool settle(struct shortening *work, enum name_detail detail)
{
    struct profile *profile = work->profile;
    for (size_t i = 0; i < work->pending.count; i++) {
        string_id whole = profile->functions.items[work->pending.items[i]].full_name;
        buffer_clear(&work->text);
        name_shorten(&work->text, profile_text(profile, whole), detail);
        work->offers.items[i] = profile_intern_string(profile, buffer_text(&work->text));
        if (!claim(work, work->offers.items[i], whole))
            return false;
    }
    size_t left = 0;
    for (size_t i = 0; i < work->pending.count; i++) {
        struct function *function = &profile->functions.items[work->pending.items[i]];
        string_id offer = work->offers.items[i];
        const struct map_entry *owner = map_find(&work->claims, offer);
        bool is_enough = offer && owner && owner->number != SEVERAL;
        function->name = is_enough ? offer : function->full_name;
        if (!is_enough)
            work->pending.items[left++] = work->pending.items[i];
    }
    work->pending.count = left;
    return !work->text.failed;
}

bool profile_shorten_names(struct profile *profile, struct error *err)
{
    SCOPED(shortening) work = {.profile = profile};
    bool ok = gather(&work);
    for (enum name_detail detail = DETAIL_LEAST; ok && detail < DETAIL_WHOLE; detail++)
        ok = settle(&work, detail);
    return ok ? profile_check(profile, err) : fail_memory(err);
}
