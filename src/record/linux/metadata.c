#include "record/linux/metadata.h"

#include <sys/utsname.h>

#include "base/numbers.h"
#include "base/quantity.h"
#include "record/linux/events/event_parse.h"

static void set_fact(struct profile *profile, const char *key, const char *value)
{
    profile_set_property(profile, PROPERTY_FACT, key, value);
}

static void describe_method(struct profile *profile, const struct evlist *evlist,
                            enum stack_method wanted)
{
    const struct ring_set *rings = &evlist->rings;
    SCOPED(buffer) reason = {0};
    if (rings->method == METHOD_BPF)
        buffer_printf(&reason, "a BPF program walks the stack, or copies up to %s of it",
                      quantity_bytes(rings->sizes.copy).text);
    else if (rings->method == METHOD_PERF)
        buffer_printf(&reason, "the kernel copies at most %s of each stack",
                      quantity_bytes(rings->sizes.copy).text);
    else
        buffer_put_text(&reason, "the kernel follows frame pointers");
    if (wanted != METHOD_AUTO)
        buffer_put_text(&reason, ", as was asked for");
    else if (rings->method != METHOD_BPF)
        buffer_printf(&reason, "; %s", rings->no_bpf.message);
    set_fact(profile, FACT_METHOD, STACK_METHOD_NAMES[rings->method]);
    set_fact(profile, FACT_METHOD_REASON, buffer_text(&reason));
}

static void describe_scope(struct profile *profile, const struct evlist *evlist)
{
    static const char *const SCOPES[] = {[SAMPLE_THREADS] = "thread by thread",
                                         [SAMPLE_FILTERED] = "CPU by CPU through a BPF filter",
                                         [SAMPLE_CPUS] = "CPU by CPU"};
    SCOPED(buffer) scope = {0};
    buffer_printf(&scope, "%s, %s",
                  evlist->evsels->attr.exclude_kernel ? "user code" : "user and kernel code",
                  SCOPES[evlist->scope]);
    if (evlist->rings.no_filter.kind)
        buffer_printf(&scope, " (%s)", evlist->rings.no_filter.message);
    set_fact(profile, "scope", buffer_text(&scope));
}

event_id metadata_describe(struct profile *profile, const struct evlist *evlist,
                           const struct target *target, const struct linux_options *options)
{
    SCOPED(buffer) what = {0};
    buffer_put(&what, target->description.bytes, MIN(target->description.size, 64 * KIB));
    set_fact(profile, FACT_TARGET, buffer_text(&what));
    struct utsname system;
    if (uname(&system) == 0) {
        set_fact(profile, FACT_HOST, system.nodename);
        set_fact(profile, FACT_KERNEL, system.release);
    }
    describe_method(profile, evlist, options->method);
    describe_scope(profile, evlist);
    event_id first = (event_id)profile->events.count;
    for (const struct evsel *evsel = evlist->evsels;
         evsel < evlist->evsels + evlist->evsel_count && !event_is_dummy(&evsel->attr); evsel++)
        profile_intern_event(
            profile,
            (struct event){
                .name = profile_intern_string(profile, evsel->name),
                .unit = profile_intern_string(
                    profile, perf_layout_is_clock(&evsel->layout) ? UNIT_NANOSECONDS : UNIT_COUNT),
                .period = perf_layout_period(&evsel->layout),
                .shown = evsel == evlist->evsels &&
                         (!options->events->name || evsel->name == options->events->name)});
    return first;
}
