#include "profile/events.h"

#include <fnmatch.h>

#include "base/map.h"
#include "base/numbers.h"
#include "base/text.h"

#define MODIFIERS "ukhIGHpPSDWebR"

static bool has_core_pmu(const char *name)
{
    static const char *const PATTERNS[] = {"cpu/*/*", "cpu_*/*/*", "armv[7-9]_*/*/*",
                                           "apple_*_pmu/*/*"};
    for (size_t i = 0; i < COUNT_OF(PATTERNS); i++)
        if (fnmatch(PATTERNS[i], name, FNM_PATHNAME) == 0)
            return true;
    return false;
}

/* What follows the PMU of a kind of core, or NULL. A raw code, as in "cpu_atom/event=0x71/", may
 * mean something else on each kind. */
static const char *after_core_pmu(const char *name)
{
    const char *event = has_core_pmu(name) ? strchr(name, '/') + 1 : NULL;
    return event && event[strcspn(event, "=,/")] != '=' ? event : NULL;
}

/* The colon of a tracepoint, as in "sched:sched_switch" or "probe_app:peek", starts no modifiers.
 */
static size_t length_less_modifiers(const char *name, size_t length)
{
    const char *colon = memrchr(name, ':', length);
    if (!colon || text_starts_with(name, "probe"))
        return length;
    return colon + 1 + strspn(colon + 1, MODIFIERS) == name + length ? (size_t)(colon - name)
                                                                     : length;
}

/* Terms that say when and how a sample is taken, and not what is counted. */
static bool is_sampling_term(const char *term)
{
    static const char *const TERMS[] = {"period=", "freq=", "call-graph=", "stack-size="};
    for (size_t i = 0; i < COUNT_OF(TERMS); i++)
        if (text_starts_with(term, TERMS[i]))
            return true;
    return false;
}

void event_name_measure(const char *name, struct buffer *measure)
{
    static const struct {
        const char *alias, *measure;
    } ALIASES[] = {
        {"task-clock", "cpu-clock"},
        {"cpu", "cpu-clock"} /* pprof's */,
        {"cpu-time", "cpu-clock"} /* gmon's */,
        {"cpu-cycles", "cycles"},
        {"branch-instructions", "branches"},
        {"faults", "page-faults"},
        {"cs", "context-switches"},
        {"migrations", "cpu-migrations"},
    };
    const char *event = after_core_pmu(name);
    size_t length = event ? strcspn(event, "/") : strlen(name);
    const char *terms = event ? memchr(event, ',', length) : strchr(name, '/');
    event = event ? event : name;
    if (terms && is_sampling_term(terms + 1))
        length = (size_t)(terms - event);
    length = length_less_modifiers(event, length);
    for (size_t i = 0; i < COUNT_OF(ALIASES); i++) {
        if (strlen(ALIASES[i].alias) == length && text_starts_with(event, ALIASES[i].alias)) {
            buffer_put_text(measure, ALIASES[i].measure);
            return;
        }
    }
    buffer_put(measure, event, length);
}

/* For the event of one kind of core, appends its name on a CPU that has only one kind: "cycles:Pu"
 * for "cpu_atom/cycles/Pu", or "cycles:u" without the precision. False for any other event. perf 5
 * writes the modifiers inside the slashes, and perf 6 after them. */
static bool event_name_on_any_core(const char *name, bool with_precision, struct buffer *general)
{
    const char *event = after_core_pmu(name);
    if (!event)
        return false;
    size_t length = length_less_modifiers(event, strcspn(event, "/"));
    buffer_put(general, event, length);
    const char *separator = ":";
    for (const char *modifier = event + length; *modifier; modifier++) {
        if (strchr(with_precision ? ":/" : ":/pP", *modifier))
            continue;
        buffer_printf(general, "%s%c", separator, *modifier);
        separator = "";
    }
    return true;
}

static const char *name_of(const struct profile *profile, size_t id)
{
    return profile_text(profile, profile->events.items[id].name);
}

/* Interns the events anew after their names have changed. Those that now agree become one. */
static void intern_again(struct profile *profile)
{
    size_t count = profile->events.count;
    AUTO_FREE event_id *new_ids = array_new(count, sizeof *new_ids);
    if (!new_ids)
        profile->failure = PROFILE_NO_MEMORY;
    if (profile->failure)
        return;
    hash_index_fini(&profile->event_index);
    profile->events.count = 0;
    for (size_t id = 0; id < count; id++) {
        struct event event = profile->events.items[id];
        size_t known = profile->events.count;
        new_ids[id] = profile_intern_event(profile, event);
        if (profile->failure)
            return;
        struct event *joined = &profile->events.items[new_ids[id]];
        joined->shown |= event.shown;
        if (new_ids[id] < known)
            joined->counted = add_saturating(joined->counted, event.counted);
    }
    for (size_t row = 0; profile->events.count < count && row < profile->samples.rows; row++)
        profile->samples.event[row] = new_ids[profile->samples.event[row]];
}

/* 0 unless the event is that of one kind of core. */
static string_id name_on_any_core(struct profile *profile, size_t id, bool with_precision)
{
    SCOPED(buffer) name = {0};
    return profile->events.items[id].scale == 1 &&
                   event_name_on_any_core(name_of(profile, id), with_precision, &name)
               ? profile_intern_buffer(profile, &name)
               : 0;
}

static bool count_name(struct map *counts, string_id name)
{
    struct map_entry *entry = map_put(counts, name);
    return entry && ++entry->number;
}

/* A precision changes nothing that is counted, so it stays in a name only to tell two apart. */
void events_join_core_kinds(struct profile *profile)
{
    SCOPED(map) precise_names = {0};
    SCOPED(map) plain_names = {0};
    for (size_t id = 0; id < profile->events.count; id++) {
        string_id plain = name_on_any_core(profile, id, false);
        if (!count_name(&precise_names, name_on_any_core(profile, id, true)) ||
            !count_name(&plain_names, plain ? plain : profile->events.items[id].name))
            profile->failure = PROFILE_NO_MEMORY;
    }
    bool any = false;
    for (size_t id = 0; id < profile->events.count; id++) {
        string_id precise = name_on_any_core(profile, id, true);
        string_id plain = name_on_any_core(profile, id, false);
        uint64_t kinds =
            precise && !profile->failure ? map_find(&precise_names, precise)->number : 0;
        if (kinds < 2)
            continue;
        bool is_unique = map_find(&plain_names, plain)->number == kinds;
        profile->events.items[id].name = is_unique ? plain : precise;
        any = true;
    }
    if (any)
        intern_again(profile);
}

/* Takes the nearest sampled event before the default one, since pprof's default is its last type;
 * else the first after it. */
void events_show_sampled(struct profile *profile)
{
    size_t shown = (size_t)(profile_shown_event(profile) - profile->events.items);
    size_t before = NO_EVENT, after = NO_EVENT;
    for (size_t row = 0; row < profile->samples.rows; row++) {
        size_t id = profile->samples.event[row];
        if (id == shown || profile_shows_sample(profile, row))
            return;
        if (id > shown)
            after = MIN(after, id);
        else if (before == NO_EVENT || id > before)
            before = id;
    }
    for (size_t id = 0; profile->samples.rows && id < profile->events.count; id++)
        profile->events.items[id].shown = id == (before != NO_EVENT ? before : after);
}

struct pairing {
    const struct profile *into, *from;
    event_id *pairs; /* by event of `from` */
    bool *is_taken;  /* by event of `into` */
    struct string_pool keys;
};

static void pairing_fini(struct pairing *pairing)
{
    free(pairing->pairs);
    free(pairing->is_taken);
    string_pool_fini(&pairing->keys);
}

/* The entry for an event's unit and its name, or what it measures. NULL when memory runs out. */
static struct map_entry *entry_of(struct pairing *pairing, struct map *entries,
                                  const struct profile *profile, size_t id, bool by_measure)
{
    SCOPED(buffer) key = {0};
    buffer_printf(&key, "%s\n", profile_text(profile, profile->events.items[id].unit));
    if (by_measure)
        event_name_measure(name_of(profile, id), &key);
    else
        buffer_put_text(&key, name_of(profile, id));
    const char *text = buffer_text(&key);
    string_id number;
    return !key.failed && string_pool_intern(&pairing->keys, text, key.size, &number)
               ? map_put(entries, number)
               : NULL;
}

/* Pairs events that are still free. Of several with one key, the first gets the first. */
static bool pair_by(struct pairing *pairing, bool by_measure)
{
    SCOPED(map) free_plus_one = {0};
    for (size_t id = pairing->into->events.count; id--;) {
        struct map_entry *entry = entry_of(pairing, &free_plus_one, pairing->into, id, by_measure);
        if (!entry)
            return false;
        if (!pairing->is_taken[id])
            entry->number = id + 1;
    }
    for (size_t id = 0; id < pairing->from->events.count; id++) {
        struct map_entry *entry = entry_of(pairing, &free_plus_one, pairing->from, id, by_measure);
        if (!entry)
            return false;
        if (pairing->pairs[id] != NO_EVENT || !entry->number)
            continue;
        pairing->pairs[id] = (event_id)(entry->number - 1);
        pairing->is_taken[pairing->pairs[id]] = true;
        entry->number = 0;
    }
    return true;
}

event_id *events_pair(const struct profile *into, const struct profile *from)
{
    SCOPED(pairing) pairing = {into, from, array_new(from->events.count, sizeof(event_id)),
                               array_new(into->events.count, sizeof(bool))};
    if (!pairing.pairs || !pairing.is_taken)
        return NULL;
    for (size_t id = 0; id < from->events.count; id++)
        pairing.pairs[id] = NO_EVENT;
    return pair_by(&pairing, false) && pair_by(&pairing, true) ? TAKE(pairing.pairs) : NULL;
}

void events_generalize_name(struct profile *profile, event_id id)
{
    SCOPED(buffer) measure = {0};
    event_name_measure(name_of(profile, id), &measure);
    string_id name = profile_intern_buffer(profile, &measure);
    for (size_t other = 0; other < profile->events.count; other++)
        if (profile->events.items[other].name == name)
            return;
    profile->events.items[id].name = name;
    intern_again(profile);
}

bool events_show_shared(struct profile *leader, struct profile *follower, bool *found,
                        struct error *err)
{
    AUTO_FREE event_id *pairs = events_pair(follower, leader);
    if (!pairs)
        return fail_memory(err);
    *found = false;
    for (size_t id = 0; id < leader->events.count; id++)
        *found |= leader->events.items[id].shown && pairs[id] != NO_EVENT;
    if (!*found)
        return true;
    for (size_t id = 0; id < follower->events.count; id++)
        follower->events.items[id].shown = false;
    for (size_t id = 0; id < leader->events.count; id++) {
        leader->events.items[id].shown &= pairs[id] != NO_EVENT;
        if (leader->events.items[id].shown)
            follower->events.items[pairs[id]].shown = true;
    }
    return profile_finalize(leader, err) && profile_finalize(follower, err);
}

struct buffer *events_spell_shown(const struct profile *profile, struct buffer *names)
{
    for (size_t id = 0; id < profile->events.count; id++)
        if (profile->events.items[id].shown)
            buffer_printf(names, "%s%s", names->size ? " + " : "", name_of(profile, id));
    return names;
}

bool events_refuse(const struct profile *a, const char *a_name, const struct profile *b,
                   const char *b_name, const char *consequence, struct error *err)
{
    SCOPED(buffer) a_events = {0};
    SCOPED(buffer) b_events = {0};
    return fail(err, "%s measures %s (%s) and %s %s (%s), %s", a_name,
                buffer_text(events_spell_shown(a, &a_events)),
                profile_text(a, profile_shown_event(a)->unit), b_name,
                buffer_text(events_spell_shown(b, &b_events)),
                profile_text(b, profile_shown_event(b)->unit), consequence);
}
