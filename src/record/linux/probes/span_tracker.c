#include "record/linux/probes/span_tracker.h"

#include "base/limits.h"
#include "base/numbers.h"
#include "profile/latency.h"
#include "profile/pseudo_frames.h"
#include "record/linux/probes/span_rows.h"

enum {
    MOST_OPEN_SPANS = 1 << 16, /* of a thread; then the oldest is given up */
    MOST_THREAD_LABELS = 16,   /* and as many names of spans */
    RETURN_POPS = sizeof(void *),
    X86_64_G = 14,
    ARM64_G = 28,
};

struct open_span {
    int64_t start_ns;
    int64_t jumped_ns; /* when it last took a jump that may have ended it; or 0 */
    int64_t left_ns;   /* when its thread was first seen outside it; or 0 */
    uint64_t sp;       /* 0 for a mark's */
    uint64_t return_addr;
    string_id name; /* in the tracker's strings */
    int32_t tid;
    bool may_reenter;
};

struct thread_label {
    char key[MARK_TEXT_BYTES], value[MARK_TEXT_BYTES];
};

/* A thread, or a goroutine. */
struct runner {
    int32_t pid;
    uint64_t goroutine;
    VECTOR(struct open_span) spans; /* the latest last */
    VECTOR(struct thread_label) labels;
};

struct span_tracker {
    struct recording *recording;
    struct span_rows rows;
    struct string_pool strings;
    VECTOR(string_id) names;
    struct map runners;
};

static void runner_free(struct runner *runner)
{
    if (runner) {
        vector_fini(&runner->spans);
        vector_fini(&runner->labels);
    }
    free(runner);
}

void span_tracker_free(struct span_tracker *tracker)
{
    if (!tracker)
        return;
    for (struct map_entry *entry = NULL; (entry = map_next(&tracker->runners, entry));)
        runner_free(entry->pointer);
    map_fini(&tracker->runners);
    vector_fini(&tracker->names);
    string_pool_fini(&tracker->strings);
    span_rows_fini(&tracker->rows);
    free(tracker);
}

static void check_memory(const struct span_tracker *tracker, bool ok)
{
    if (!ok)
        recording_profile(tracker->recording)->failure = PROFILE_NO_MEMORY;
}

static string_id intern_name(struct span_tracker *tracker, const char *name, size_t most)
{
    string_id id = 0;
    check_memory(tracker, string_pool_intern(&tracker->strings, name, most, &id));
    return id;
}

struct span_tracker *span_tracker_new(struct recording *recording, struct pipeline *pipeline,
                                      struct word_list names)
{
    struct span_tracker *tracker = calloc(1, sizeof *tracker);
    if (!tracker || !vector_resize(&tracker->names, names.count)) {
        span_tracker_free(tracker);
        return NULL;
    }
    tracker->recording = recording;
    span_rows_init(&tracker->rows, pipeline, recording_profile(recording));
    for (size_t i = 0; i < names.count; i++)
        tracker->names.items[i] =
            intern_name(tracker, names.words[i], strcspn(names.words[i], "@"));
    return tracker;
}

static uint64_t runner_key(struct task task, uint64_t goroutine)
{
    return goroutine ? hash_mix((uint64_t)task.pid, goroutine) : (uint32_t)task.tid;
}

static struct runner *require_runner(struct span_tracker *tracker, struct task task,
                                     uint64_t goroutine)
{
    struct map_entry *entry = map_put(&tracker->runners, runner_key(task, goroutine));
    if (entry && !entry->pointer && (entry->pointer = malloc(sizeof(struct runner))))
        *(struct runner *)entry->pointer = (struct runner){task.pid, goroutine};
    check_memory(tracker, entry && entry->pointer);
    return entry ? entry->pointer : NULL;
}

static struct sample_label text_label(struct profile *profile, const char *key, const char *text)
{
    return (struct sample_label){profile_intern_string(profile, key),
                                 profile_intern_string(profile, text)};
}

/* Fills at most twice MOST_THREAD_LABELS and one. `ending` counts even if it has been left. */
static size_t list_labels(const struct span_tracker *tracker, struct profile *profile,
                          const struct runner *runner, const struct open_span *ending,
                          struct sample_label *labels)
{
    string_id names[MOST_THREAD_LABELS];
    size_t count = 0;
    size_t end = ending ? (size_t)(ending - runner->spans.items) + 1 : runner->spans.count;
    for (size_t index = end; index-- && count < MOST_THREAD_LABELS && end - index <= 256;) {
        const struct open_span *span = &runner->spans.items[index];
        bool is_new = !span->left_ns || span == ending;
        for (size_t i = 0; i < count; i++)
            is_new &= names[i] != span->name;
        if (!is_new)
            continue;
        names[count] = span->name;
        labels[count++] =
            text_label(profile, KEY_SPAN, string_pool_text(&tracker->strings, span->name));
    }
    if (count && runner->goroutine)
        labels[count++] =
            (struct sample_label){profile_intern_string(profile, KEY_GOROUTINE),
                                  .number = (int64_t)runner->goroutine, .kind = LABEL_NUMBER};
    for (size_t i = 0; i < runner->labels.count; i++)
        labels[count++] =
            text_label(profile, runner->labels.items[i].key, runner->labels.items[i].value);
    return count;
}

static void close_span(struct span_tracker *tracker, struct runner *runner, size_t index,
                       int64_t end_ns, bool is_finished)
{
    struct profile *profile = recording_profile(tracker->recording);
    struct open_span *span = &runner->spans.items[index];
    struct sample_label labels[2 * MOST_THREAD_LABELS + 2];
    size_t count = list_labels(tracker, profile, runner, span, labels);
    if (!is_finished)
        labels[count++] = text_label(profile, KEY_UNFINISHED, "yes");
    span_rows_add(&tracker->rows, profile, (struct task){span->start_ns, runner->pid, span->tid},
                  end_ns - span->start_ns, string_pool_text(&tracker->strings, span->name),
                  profile_intern_labels(profile, labels, count));
    memmove(span, span + 1, (--runner->spans.count - index) * sizeof *span);
}

/* For one whose end was not seen. A jump that it has taken was a tail call after all. */
static void give_up(struct span_tracker *tracker, struct runner *runner, size_t index,
                    int64_t now_ns)
{
    const struct open_span *span = &runner->spans.items[index];
    int64_t end_ns = span->jumped_ns ? span->jumped_ns : span->left_ns ? span->left_ns : now_ns;
    close_span(tracker, runner, index, MAX(end_ns, span->start_ns), span->jumped_ns);
}

/* The thread is at `sp`, so it has left the calls further in. Another fiber's stack may lie just
 * below, so they stay open, in case they go on. Gives the index after the calls at or beyond it. */
static size_t note_depth(struct runner *runner, uint64_t sp, int64_t now_ns)
{
    size_t end = runner->spans.count;
    for (; end; end--) {
        struct open_span *span = &runner->spans.items[end - 1];
        if (span->sp && span->sp >= sp && !span->left_ns)
            break;
        if (span->sp && sp - span->sp - 1 < LIMIT_STACK_BYTES && !span->left_ns)
            span->left_ns = now_ns;
    }
    return end;
}

static void open_span(struct span_tracker *tracker, struct runner *runner, struct open_span span)
{
    if (runner->spans.count == MOST_OPEN_SPANS)
        give_up(tracker, runner, 0, span.start_ns);
    check_memory(tracker, vector_push(&runner->spans, span));
}

static void enter(struct span_tracker *tracker, struct runner *runner, const struct probe_hit *hit)
{
    string_id name = tracker->names.items[hit->cookie.is.span];
    size_t live = note_depth(runner, hit->sp, hit->time_ns);
    while (live && runner->spans.items[live - 1].sp == hit->sp)
        live--;
    for (size_t i = runner->spans.count; i-- > live;) {
        struct open_span *span = &runner->spans.items[i];
        bool is_same_call = span->return_addr == hit->return_addr;
        if (span->sp != hit->sp || (is_same_call && span->name != name)) /* it has jumped here */
            continue;
        if (is_same_call && span->may_reenter) {
            span->may_reenter = false;
            return;
        }
        give_up(tracker, runner, i, hit->time_ns);
    }
    open_span(tracker, runner,
              (struct open_span){hit->time_ns, .sp = hit->sp, hit->return_addr, name, hit->tid});
}

/* Several have one stack pointer if one function has jumped to another. */
static void leave(struct span_tracker *tracker, struct runner *runner, const struct probe_hit *hit,
                  unsigned roles)
{
    bool has_returned = roles == PROBE_RETURNED, has_matched = false;
    uint64_t sp = hit->sp - (has_returned && arch_of_host() == ARCH_X86_64 ? RETURN_POPS : 0);
    for (size_t i = runner->spans.count;
         i-- && !(has_matched && runner->spans.items[i].sp != sp);) {
        struct open_span *span = &runner->spans.items[i];
        if (span->sp != sp ||
            !(has_returned ? span->jumped_ns : span->return_addr == hit->return_addr))
            continue;
        has_matched = true;
        if (roles & (PROBE_RETURN | PROBE_RETURNED))
            close_span(tracker, runner, i, hit->time_ns, true);
        else if (roles & PROBE_REENTRY)
            span->may_reenter = true;
        else
            span->jumped_ns = hit->time_ns;
    }
    note_depth(runner, sp, hit->time_ns);
}

static void set_label(const struct span_tracker *tracker, struct runner *runner,
                      const struct probe_hit *hit)
{
    size_t kept = 0;
    for (size_t i = 0; i < runner->labels.count; i++)
        if (strncmp(runner->labels.items[i].key, hit->texts[0], MARK_TEXT_BYTES) != 0)
            runner->labels.items[kept++] = runner->labels.items[i];
    runner->labels.count = kept;
    struct thread_label label = {0};
    memcpy(label.key, hit->texts[0], MARK_TEXT_BYTES - 1);
    memcpy(label.value, hit->texts[1], MARK_TEXT_BYTES - 1);
    if (*label.key && *label.value && kept < MOST_THREAD_LABELS)
        check_memory(tracker, vector_push(&runner->labels, label));
}

static void take_mark(struct span_tracker *tracker, struct runner *runner,
                      const struct probe_hit *hit)
{
    enum mark_kind kind = hit->cookie.is.mark;
    if (kind == MARK_LABEL) {
        set_label(tracker, runner, hit);
        return;
    }
    if (kind == MARK_PAUSE || kind == MARK_RESUME) {
        pipeline_set_paused(tracker->rows.pipeline, hit->time_ns, kind == MARK_PAUSE);
        return;
    }
    string_id name = intern_name(tracker, hit->texts[0], MARK_TEXT_BYTES);
    size_t end = runner->spans.count;
    while (kind == MARK_END && end &&
           (runner->spans.items[end - 1].sp || runner->spans.items[end - 1].name != name))
        end--;
    if (kind == MARK_BEGIN)
        open_span(tracker, runner, (struct open_span){hit->time_ns, .name = name, hit->tid});
    else if (end)
        close_span(tracker, runner, end - 1, hit->time_ns, true);
}

void span_tracker_take(struct span_tracker *tracker, const struct probe_hit *hit)
{
    struct runner *runner =
        tracker ? require_runner(tracker, (struct task){0, hit->pid, hit->tid}, hit->goroutine)
                : NULL;
    unsigned roles = hit->cookie.is.roles;
    if (!runner)
        return;
    if (roles & PROBE_RETURNED)
        leave(tracker, runner, hit, PROBE_RETURNED);
    if (roles & PROBE_ENTRY && hit->cookie.is.span < tracker->names.count)
        enter(tracker, runner, hit);
    if (roles & (PROBE_RETURN | PROBE_JUMP | PROBE_REENTRY))
        leave(tracker, runner, hit, roles & ~PROBE_RETURNED);
    if (hit->cookie.is.mark)
        take_mark(tracker, runner, hit);
}

static void give_up_all(struct span_tracker *tracker, struct runner *runner, int64_t now_ns)
{
    while (runner && runner->spans.count)
        give_up(tracker, runner, runner->spans.count - 1, now_ns);
}

void span_tracker_note_exit(struct span_tracker *tracker, struct task task)
{
    struct runner *runner = tracker ? map_pointer(&tracker->runners, runner_key(task, 0)) : NULL;
    if (!runner)
        return;
    give_up_all(tracker, runner, task.time_ns);
    runner_free(runner);
    map_remove(&tracker->runners, runner_key(task, 0));
}

void span_tracker_flush(struct span_tracker *tracker)
{
    if (tracker)
        span_rows_flush(&tracker->rows);
}

void span_tracker_finish(struct span_tracker *tracker, int64_t end_ns)
{
    for (struct map_entry *entry = NULL; tracker && (entry = map_next(&tracker->runners, entry));)
        give_up_all(tracker, entry->pointer, end_ns);
    span_tracker_flush(tracker);
}

static struct runner *runner_at(struct span_tracker *tracker, struct task task,
                                const struct unwind_regs *regs)
{
    uint64_t g = regs ? regs->values[regs->arch == ARCH_ARM64 ? ARM64_G : X86_64_G] : 0;
    struct runner *runner = g ? map_pointer(&tracker->runners, runner_key(task, g)) : NULL;
    if (runner)
        return runner;
    runner = map_pointer(&tracker->runners, runner_key(task, 0));
    if (runner && regs)
        note_depth(runner, unwind_regs_sp(regs), task.time_ns);
    return runner;
}

label_id span_tracker_labels(struct span_tracker *tracker, struct profile *profile,
                             struct task task, const struct unwind_regs *regs,
                             const struct sample_label *own, size_t own_count)
{
    const struct runner *runner = tracker ? runner_at(tracker, task, regs) : NULL;
    struct sample_label labels[MOST_OWN_LABELS + 2 * MOST_THREAD_LABELS + 1];
    size_t count = runner ? list_labels(tracker, profile, runner, NULL, labels) : 0;
    for (size_t i = 0; i < own_count; i++)
        labels[count++] = own[i];
    return count ? profile_intern_labels(profile, labels, count) : 0;
}
