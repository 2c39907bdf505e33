#include "record/linux/caveats.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

#include "base/numbers.h"
#include "base/quantity.h"
#include "record/linux/events/event_parse.h"

/* Less than this is not worth a reader's attention. */
#define NOTABLE_SHARE 0.01
#define NOTABLE_MISSING_SHARE 0.2
#define NOTABLE_MISSING_NS (100 * NS_PER_MS)
#define NOTABLE_CHILDREN_NS (20 * NS_PER_MS)
enum { MOST_NAMED_PROCESSES = 8, NOTABLE_SAMPLES = 10, DESCRIPTORS_FOR_A_BINARY = 4 };

struct review {
    struct recording *recording;
    const struct evlist *evlist;
    const struct evlist_counts *counts;
    struct recording_totals totals;
    struct buffer needs_privilege; /* all that root would get, which makes one note */
};

static void review_fini(struct review *review)
{
    buffer_fini(&review->needs_privilege);
}

static struct buffer *next_privilege_clause(struct review *review)
{
    struct buffer *text = &review->needs_privilege;
    buffer_put_text(text, text->size ? ", and " : "");
    return text;
}

static bool is_notable(uint64_t part, uint64_t whole)
{
    return part >= NOTABLE_SAMPLES && share_of((double)part, (double)whole) >= NOTABLE_SHARE;
}

/* The share of the walks that ended so; "" unless it is notable. */
static struct quantity notable_walks(const struct review *review, enum walk_end end)
{
    uint64_t part = review->totals.walks.ends[end];
    uint64_t whole = walk_counts_whole(&review->totals.walks);
    return is_notable(part, whole) ? quantity_share((double)part, (double)whole)
                                   : (struct quantity){""};
}

static bool is_notable_time(int64_t part_ns, int64_t whole_ns, const struct event *event)
{
    return part_ns >= MAX(NOTABLE_MISSING_NS, NOTABLE_SAMPLES * event->period) &&
           share_of((double)part_ns, (double)whole_ns) >= NOTABLE_MISSING_SHARE;
}

static const char *cause_of_missing_time(const struct evlist *evlist)
{
    if (evlist->scope != SAMPLE_THREADS)
        return "; the timer ran late, as it does on a busy virtual machine";
    return evlist->evsels->attr.exclude_kernel
               ? " (it went to the kernel or to short tasks, and stands as [not sampled])"
               : " (it went to short tasks, and stands as [not sampled])";
}

static void check_time(struct review *review)
{
    const struct evlist *evlist = review->evlist;
    const struct recording_totals *totals = &review->totals;
    const struct event *event = recording_profile(review->recording)->events.items;
    uint64_t lost = totals->losses.lost;
    for (size_t i = 1; i < evlist->evsel_count; i++)
        lost -= MIN(review->counts->evsels[i].lost_samples, lost);
    int64_t whole_ns = MAX(event->counted, totals->weight);
    int64_t missing_ns = whole_ns - totals->weight + totals->not_sampled_weight -
                         totals->losses.throttled_ns - (int64_t)lost * event->period;
    if (!event_is_clock(&evlist->evsels->attr) || !is_notable_time(missing_ns, whole_ns, event))
        return;
    SCOPED(buffer) text = {0};
    buffer_printf(evlist->evsels->attr.exclude_kernel ? next_privilege_clause(review) : &text,
                  "%s of the %s of CPU time has no samples%s",
                  quantity_share((double)missing_ns, (double)whole_ns).text,
                  quantity_duration((double)whole_ns).text, cause_of_missing_time(evlist));
    if (text.size)
        recording_note(review->recording, "missing_time", buffer_text(&text));
}

static void check_depth(struct review *review)
{
    const struct error *no_bpf = &review->evlist->rings.no_bpf;
    const struct quantity truncated = notable_walks(review, WALK_TRUNCATED);
    if (!no_bpf->kind || !*truncated.text)
        return;
    if (no_bpf->system_code == EPERM)
        buffer_printf(next_privilege_clause(review), "%s of the stacks are truncated",
                      truncated.text);
    else
        recording_notef(review->recording, "truncated_stacks",
                        "%s of the stacks are truncated; BPF would copy more of them, but %s",
                        truncated.text, no_bpf->message);
}

static void check_access(struct review *review)
{
    const struct quantity broken = notable_walks(review, WALK_BROKEN);
    if (geteuid() != 0 && *broken.text)
        buffer_printf(next_privilege_clause(review),
                      "%s of the stacks are broken (other users' mappings cannot be read without "
                      "CAP_SYS_PTRACE)",
                      broken.text);
}

static void check_losses(struct review *review)
{
    uint64_t lost = review->totals.losses.lost, whole = lost + review->totals.walks.samples;
    if (!is_notable(lost, whole))
        return;
    const struct quantity share = quantity_share((double)lost, (double)whole);
    if (review->evlist->rings.shrunk && geteuid() != 0)
        buffer_printf(next_privilege_clause(review),
                      "%s of the samples were lost for want of locked memory (`ulimit -l`)",
                      share.text);
    else
        recording_notef(review->recording, "lost_samples",
                        "%s of the samples were lost; use a lower rate", share.text);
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

/* Mapped files stay open until the end, so an earlier EMFILE still shows. */
static void check_files(const struct review *review)
{
    const struct quantity broken = notable_walks(review, WALK_BROKEN);
    if (lacks_descriptors())
        recording_notef(review->recording, "open_files",
                        "%s%s, since no more files could be opened; raise `ulimit -n`", broken.text,
                        *broken.text ? " of the stacks are broken"
                                     : "frames and names may be missing");
}

static void check_children(const struct review *review, struct children_time used)
{
    bool is_clock = event_is_clock(&review->evlist->evsels->attr);
    int64_t own_ns = is_clock ? review->totals.weight : 0;
    int64_t used_ns = used.seen_ns + (is_clock ? MAX(used.last_ns - own_ns, 0) : 0);
    if (used_ns >= NOTABLE_CHILDREN_NS &&
        share_of((double)used_ns, (double)(used_ns + own_ns)) >= NOTABLE_MISSING_SHARE)
        recording_notef(review->recording, "children",
                        "children that were running already used at least %s of CPU time, and were "
                        "not recorded; add --children",
                        quantity_duration((double)used_ns).text);
}

static void note_denied(struct recording *recording, const struct id_list *denied)
{
    size_t count = denied->ids.count, named = MIN(count, MOST_NAMED_PROCESSES);
    if (!count)
        return;
    SCOPED(buffer) pids = {0};
    for (size_t i = 0; i < named; i++)
        buffer_printf(&pids, "%s %d", i ? "," : "", denied->ids.items[i]);
    if (count > named)
        buffer_printf(&pids, " and %zu more", count - named);
    recording_notef(recording, "denied_processes",
                    "left out process%s%s, which this user may not sample; record with sudo",
                    count > 1 ? "es" : "", buffer_text(&pids));
}

static void note_limits(struct recording *recording, const struct evlist *evlist)
{
    const struct ring_set *rings = &evlist->rings;
    if (rings->method == METHOD_PERF && rings->sizes.copy < LARGEST_PERF_COPY)
        recording_notef(recording, "locked_memory",
                        "only %s of each stack is copied, not 64 KiB, since locked memory is "
                        "short; raise `ulimit -l`, or end this user's other recordings",
                        quantity_bytes(rings->sizes.copy).text);
    if (!evlist->has_skipped_cpus)
        return;
    SCOPED(buffer) hint = {0};
    evlist_put_descriptor_hint(evlist, &hint);
    recording_notef(
        recording, "affinity",
        "threads were watched only on the CPUs of their affinity at the start, since %s",
        buffer_text(&hint));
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
    profile_set_property(profile, PROPERTY_FACT, "lost_by_event", buffer_text(&text));
}

void caveats_note(struct recording *recording, const struct evlist *evlist,
                  const struct target *target, struct demux_gaps gaps,
                  const struct evlist_counts *counts)
{
    SCOPED(review) review = {recording, evlist, counts, *recording_interval_totals(recording)};
    review.totals.losses.lost -= MIN(counts->lost_heap_samples, review.totals.losses.lost);
    check_time(&review);
    check_depth(&review);
    if (gaps.mappings_were_denied)
        check_access(&review);
    check_losses(&review);
    if (review.needs_privilege.size)
        recording_notef(recording, "privilege", "%s; record with sudo to get more",
                        buffer_text(&review.needs_privilege));
    check_files(&review);
    if (gaps.detached_pid && evlist->scope == SAMPLE_THREADS)
        recording_notef(recording, "setuid_programs",
                        "process %d was not sampled once it ran a setuid or unreadable program; "
                        "record with sudo",
                        gaps.detached_pid);
    check_children(&review, target->left_out.used);
    note_denied(recording, &target->denied);
    note_limits(recording, evlist);
    describe_losses(recording_profile(recording), evlist, counts);
    if (counts->lost_side_band)
        recording_notef(recording, "lost_task_records",
                        "%" PRIu64 " records of forks, mappings and exits were lost; running "
                        "processes were read again from /proc, but others may lack names",
                        counts->lost_side_band);
}
