#include "query/function_names.h"

#include <stdio.h>

#include "base/hash.h"
#include "base/text.h"
#include "profile/managed.h"
#include "profile/reachable.h"

struct function_facts function_facts_of(const struct profile *profile, function_id function)
{
    const struct function *row = &profile->functions.items[function];
    return (struct function_facts){
        profile_text(profile, row->name), profile_module_name(profile, row->module),
        profile_text(profile, row->linkage_name), profile_text(profile, row->file), row->line};
}

static bool is_placed_by_file(struct function_facts facts)
{
    return language_of_module(facts.module) && *facts.file;
}

struct function_place function_place_of(struct function_facts facts)
{
    struct function_place place;
    bool by_file = is_placed_by_file(facts);
    uint32_t line = by_file ? facts.line : 0;
    snprintf(place.text, sizeof place.text, "%.*s%s%.0u", NAME_MAX,
             by_file ? source_short_name(facts.file) : facts.module, line ? ":" : "", line);
    return place;
}

void labeller_fini(struct labeller *labeller)
{
    map_fini(&labeller->in_module);
    map_fini(&labeller->in_file);
    buffer_fini(&labeller->text);
}

static uint64_t name_key(const struct function *function)
{
    return id_pair(function->name, function->module);
}

static uint64_t file_key(const struct profile *profile, const struct function *function)
{
    const char *file = source_short_name(profile_text(profile, function->file));
    return hash_mix(hash_bytes(file, strlen(file)), name_key(function));
}

static void count(struct map *counts, uint64_t key)
{
    struct map_entry *entry = map_put(counts, key);
    if (entry)
        entry->number++;
}

static bool is_shared(const struct map *counts, uint64_t key)
{
    const struct map_entry *entry = map_find(counts, key);
    return entry && entry->number > 1;
}

/* Without the memory for it, names simply go unqualified. */
static void count_namesakes(struct labeller *labeller)
{
    const struct profile *profile = labeller->profile;
    AUTO_FREE bool *used = profile_functions_in_use(profile);
    labeller->has_counted = true;
    for (function_id id = 1; used && id < profile->functions.count; id++) {
        const struct function *row = &profile->functions.items[id];
        if (!used[id] || !row->file)
            continue;
        count(&labeller->in_module, name_key(row));
        count(&labeller->in_file, file_key(profile, row));
    }
}

const char *labeller_name(struct labeller *labeller, function_id function)
{
    const struct profile *profile = labeller->profile;
    const struct function *row = &profile->functions.items[function];
    const char *name = profile_text(profile, row->name);
    if (!labeller->has_counted)
        count_namesakes(labeller);
    if (!row->file || !is_shared(&labeller->in_module, name_key(row)))
        return name;
    buffer_clear(&labeller->text);
    buffer_printf(&labeller->text, "%s@%s", name,
                  source_short_name(profile_text(profile, row->file)));
    if (row->line && is_shared(&labeller->in_file, file_key(profile, row)))
        buffer_printf(&labeller->text, ":%u", row->line);
    const char *label = buffer_text(&labeller->text);
    return labeller->text.failed ? name : label;
}

const char *labeller_name_beside_place(struct labeller *labeller, function_id function)
{
    const struct function_facts facts = function_facts_of(labeller->profile, function);
    return is_placed_by_file(facts) ? facts.name : labeller_name(labeller, function);
}
