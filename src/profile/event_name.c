#include "profile/event_name.h"

#include <fnmatch.h>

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

/* perf 5 writes the modifiers inside the slashes, and perf 6 after them. */
bool event_name_on_any_core(const char *name, bool with_precision, struct buffer *general)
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
