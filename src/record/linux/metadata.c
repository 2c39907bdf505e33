#include "record/linux/metadata.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/utsname.h>

#include "base/numbers.h"
#include "base/quantity.h"
#include "record/linux/events/event_parse.h"

/* Less than this is not worth a reader's attention. */
#define NOTABLE_SHARE 0.01
#define NOTABLE_MISSING_SHARE 0.2
#define NOTABLE_MISSING_NS (100 * NS_PER_MS)
#define NOTABLE_CHILDREN_NS (20 * NS_PER_MS)
enum { MOST_NAMED_PROCESSES = 8, NOTABLE_SAMPLES = 10, DESCRIPTORS_FOR_A_BINARY = 4 };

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

static void note(struct recording *recording, const char *topic, struct buffer *text)
{
    if (text->size)
        recording_note(recording, topic, buffer_text(text));
}

static void begin_clause(struct buffer *text)
{
    buffer_put_text(text, text->size ? ", and " : "");
}

static bool is_notable(uint64_t part, uint64_t whole)
{
    return part >= NOTABLE_SAMPLES && share_of((double)part, (double)whole) >= NOTABLE_SHARE;
}

/* What a recording lacks: the part that privilege would cure, and the rest. */
struct shortfalls {
    struct buffer for_privilege, of_time, of_depth, of_files, of_processes, of_children, of_samples;
};

static void shortfalls_fini(struct shortfalls *shortfalls)
{
    buffer_fini(&shortfalls->for_privilege);
    buffer_fini(&shortfalls->of_time);
    buffer_fini(&shortfalls->of_depth);
    buffer_fini(&shortfalls->of_files);
    buffer_fini(&shortfalls->of_processes);
    buffer_fini(&shortfalls->of_children);
    buffer_fini(&shortfalls->of_samples);
}

static bool is_notable_time(int64_t part_ns, int64_t whole_ns, const struct event *event)
{
    return part_ns >= MAX(NOTABLE_MISSING_NS, NOTABLE_SAMPLES * event->period) &&
           share_of((double)part_ns, (double)whole_ns) >= NOTABLE_MISSING_SHARE;
}

static void check_time(struct shortfalls *shortfalls, const struct recording_totals *totals,
                       const struct event *event, const struct evlist *evlist,
                       const struct evlist_counts *counts)
{
    uint64_t lost = totals->losses.lost;
    for (size_t i = 1; i < evlist->evsel_count; i++)
        lost -= MIN(counts->evsels[i].lost_samples, lost);
    int64_t whole_ns = MAX(event->counted, totals->weight);
    int64_t missing_ns = whole_ns - totals->weight + totals->not_sampled_weight -
                         totals->losses.throttled_ns - (int64_t)lost * event->period;
    if (!event_is_clock(&evlist->evsels->attr) || !is_notable_time(missing_ns, whole_ns, event))
        return;
    bool is_closed = evlist->evsels->attr.exclude_kernel;
    struct buffer *text = is_closed ? &shortfalls->for_privilege : &shortfalls->of_time;
    buffer_printf(text, "%s of the %s of CPU time has no samples",
                  quantity_share((double)missing_ns, (double)whole_ns).text,
                  quantity_duration((double)whole_ns).text);
    if (evlist->scope != SAMPLE_THREADS)
        buffer_put_text(text, "; the timer ran late, as it does on a busy virtual machine");
    else
        buffer_printf(text, " (it went to %sshort tasks, and stands as [not sampled])",
                      is_closed ? "the kernel or to " : "");
}

static void check_children(struct shortfalls *shortfalls, const struct recording_totals *totals,
                           const struct evlist *evlist, const struct target *target)
{
    int64_t used_ns = target->left_out.used_ns;
    int64_t own_ns = event_is_clock(&evlist->evsels->attr) ? totals->weight : 0;
    if (used_ns >= NOTABLE_CHILDREN_NS &&
        share_of((double)used_ns, (double)(used_ns + own_ns)) >= NOTABLE_MISSING_SHARE)
        buffer_printf(
            &shortfalls->of_children,
            "children that were running already used at least %s of CPU time, and were not "
            "recorded; add --children",
            quantity_duration((double)used_ns).text);
}

static void check_depth(struct shortfalls *shortfalls, const struct recording_totals *totals,
                        const struct evlist *evlist)
{
    uint64_t truncated = totals->walks.ends[WALK_TRUNCATED];
    uint64_t whole = walk_counts_whole(&totals->walks);
    const struct error *no_bpf = &evlist->rings.no_bpf;
    if (!no_bpf->kind || !is_notable(truncated, whole))
        return;
    bool needs_privilege = no_bpf->system_code == EPERM;
    struct buffer *text = needs_privilege ? &shortfalls->for_privilege : &shortfalls->of_depth;
    begin_clause(text);
    buffer_printf(text, "%s of the stacks are truncated",
                  quantity_share((double)truncated, (double)whole).text);
    if (!needs_privilege)
        buffer_printf(text, "; BPF would copy more of them, but %s", no_bpf->message);
}

static void check_access(struct shortfalls *shortfalls, const struct recording_totals *totals,
                         const struct demux *demux)
{
    uint64_t broken = totals->walks.ends[WALK_BROKEN], whole = walk_counts_whole(&totals->walks);
    if (!demux_was_denied(demux) || geteuid() == 0 || !is_notable(broken, whole))
        return;
    begin_clause(&shortfalls->for_privilege);
    buffer_printf(
        &shortfalls->for_privilege,
        "%s of the stacks are broken (other users' mappings cannot be read without CAP_SYS_PTRACE)",
        quantity_share((double)broken, (double)whole).text);
}

static bool lacks_descriptors(void)
{
    int fds[DESCRIPTORS_FOR_A_BINARY];
    size_t count = 0;
    while (count < COUNT_OF(fds) && (fds[count] = open("/", O_PATH | O_CLOEXEC)) >= 0)
        count++;
    bool lacks = count < COUNT_OF(fds) && errno == EMFILE;
    while (count)
        close(fds[--count]);
    return lacks;
}

/* Mapped files are held until the end, so a shortage still shows. */
static void check_files(struct shortfalls *shortfalls, const struct recording_totals *totals)
{
    uint64_t broken = totals->walks.ends[WALK_BROKEN], whole = walk_counts_whole(&totals->walks);
    if (!lacks_descriptors())
        return;
    if (is_notable(broken, whole))
        buffer_printf(&shortfalls->of_files, "%s of the stacks are broken",
                      quantity_share((double)broken, (double)whole).text);
    else
        buffer_put_text(&shortfalls->of_files, "frames and names may be missing");
    buffer_put_text(&shortfalls->of_files,
                    ", since no more files could be opened; raise `ulimit -n`");
}

static void check_detachment(struct shortfalls *shortfalls, const struct evlist *evlist,
                             const struct demux *demux)
{
    if (evlist->scope == SAMPLE_THREADS && demux_detached_process(demux))
        buffer_printf(&shortfalls->of_processes,
                      "process %d was not sampled once it ran a setuid or unreadable program; "
                      "record with sudo",
                      demux_detached_process(demux));
}

static void check_losses(struct shortfalls *shortfalls, const struct recording_totals *totals,
                         const struct evlist *evlist)
{
    uint64_t lost = totals->losses.lost, whole = lost + totals->walks.samples;
    if (!is_notable(lost, whole))
        return;
    bool is_cramped = evlist->rings.shrunk && geteuid() != 0;
    struct buffer *text = is_cramped ? &shortfalls->for_privilege : &shortfalls->of_samples;
    begin_clause(text);
    buffer_printf(text, "%s of the samples were lost%s",
                  quantity_share((double)lost, (double)whole).text,
                  is_cramped ? " for want of locked memory (`ulimit -l`)" : "; use a lower rate");
}

/* A profile's losses do not say which event they are of. */
static void describe_losses(struct profile *profile, const struct evlist *evlist,
                            const struct evlist_counts *counts)
{
    if (evlist->evsel_count == 1 || !counts->lost_samples)
        return;
    SCOPED(buffer) text = {0};
    uint64_t rest = counts->lost_samples;
    for (size_t i = 0; i < evlist->evsel_count; i++) {
        uint64_t lost = counts->evsels[i].lost_samples;
        buffer_printf(&text, "%s%" PRIu64 " of %s", i ? ", " : "", lost, evlist->evsels[i].name);
        rest -= MIN(lost, rest);
    }
    if (rest)
        buffer_printf(&text, ", %" PRIu64 " of no known event", rest);
    set_fact(profile, "lost_by_event", buffer_text(&text));
}

static void note_small_copy(struct recording *recording, const struct ring_set *rings)
{
    SCOPED(buffer) text = {0};
    if (rings->method == METHOD_PERF && rings->sizes.copy < LARGEST_PERF_COPY)
        buffer_printf(&text,
                      "only %s of each stack is copied, not 64 KiB, since locked memory is short; "
                      "raise `ulimit -l`, or end this user's other recordings",
                      quantity_bytes(rings->sizes.copy).text);
    note(recording, "locked_memory", &text);
}

static void note_skipped_cpus(struct recording *recording, const struct evlist *evlist)
{
    if (!evlist->has_skipped_cpus)
        return;
    SCOPED(buffer) text = {0};
    buffer_put_text(&text,
                    "threads were watched only on the CPUs of their affinity at the start, since ");
    evlist_put_descriptor_hint(evlist, &text);
    note(recording, "affinity", &text);
}

static void note_denied(struct recording *recording, const struct id_list *denied)
{
    size_t count = denied->ids.count, named = MIN(count, MOST_NAMED_PROCESSES);
    if (!count)
        return;
    SCOPED(buffer) text = {0};
    buffer_printf(&text, "left out process%s", count > 1 ? "es" : "");
    for (size_t i = 0; i < named; i++)
        buffer_printf(&text, "%s %d", i ? "," : "", denied->ids.items[i]);
    if (count > named)
        buffer_printf(&text, " and %zu more", count - named);
    buffer_put_text(&text, ", which this user may not sample; record with sudo");
    note(recording, "denied_processes", &text);
}

void metadata_conclude(struct recording *recording, const struct evlist *evlist,
                       const struct target *target, const struct demux *demux,
                       const struct evlist_counts *counts)
{
    struct recording_totals sampled = *recording_interval_totals(recording);
    const struct recording_totals *totals = &sampled;
    sampled.losses.lost -= MIN(counts->lost_heap_samples, sampled.losses.lost);
    SCOPED(shortfalls) shortfalls = {0};
    check_time(&shortfalls, totals, recording_profile(recording)->events.items, evlist, counts);
    check_depth(&shortfalls, totals, evlist);
    check_access(&shortfalls, totals, demux);
    check_files(&shortfalls, totals);
    check_detachment(&shortfalls, evlist, demux);
    check_children(&shortfalls, totals, evlist, target);
    check_losses(&shortfalls, totals, evlist);
    if (shortfalls.for_privilege.size)
        buffer_put_text(&shortfalls.for_privilege, "; record with sudo to get more");
    note(recording, "privilege", &shortfalls.for_privilege);
    note(recording, "missing_time", &shortfalls.of_time);
    note(recording, "truncated_stacks", &shortfalls.of_depth);
    note(recording, "open_files", &shortfalls.of_files);
    note(recording, "setuid_programs", &shortfalls.of_processes);
    note(recording, "children", &shortfalls.of_children);
    note(recording, "lost_samples", &shortfalls.of_samples);
    note_denied(recording, &target->denied);
    note_small_copy(recording, &evlist->rings);
    note_skipped_cpus(recording, evlist);
    describe_losses(recording_profile(recording), evlist, counts);

    SCOPED(buffer) text = {0};
    if (counts->lost_task_records)
        buffer_printf(&text,
                      "%" PRIu64 " records of forks, mappings and exits were lost; running "
                      "processes were read again from /proc, but others may lack names",
                      counts->lost_task_records);
    note(recording, "lost_task_records", &text);
}
