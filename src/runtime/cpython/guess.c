#include "runtime/cpython/guess.h"

#include "base/numbers.h"
#include "os/clock.h"

/* A snapshot taken this soon after a sample may replace it, if the sample has no stack copy. */
#define MOST_SNAPSHOT_DELAY_NS (10 * NS_PER_MS)
#define ANY_CODE UINT64_MAX

enum { MOST_FRAMES = 1 << 18, MOST_THREADS = 1 << 12, MOST_EXAMINED_CALLS = 128 };
enum { RECENT_SNAPSHOTS = 8 };

struct seen_thread {
    uint64_t state;
    int64_t snapshot_ns;
    uint32_t innermost;                /* of the latest snapshot; 0 if that found nothing */
    uint32_t earlier;                  /* of the snapshot before it */
    uint32_t recent[RECENT_SNAPSHOTS]; /* a ring, without repeats in a row */
    size_t recent_count;               /* of all that it has held */
};

/* One guess. */
struct guess {
    struct guesser *guesser;
    struct python_codes *codes;
    const struct raw_sample *sample;
    const struct unwind_frames *native;
    const struct seen_thread *thread;
    uint32_t calls; /* of the eval loop, in the native stack */
    struct python_stack *stack;
};

void guesser_fini(struct guesser *guesser)
{
    for (struct map_entry *entry = NULL; (entry = map_next(&guesser->threads, entry));)
        free(entry->pointer);
    vector_fini(&guesser->frames);
    vector_fini(&guesser->running.bytecodes);
    vector_fini(&guesser->snapshot.list);
    map_fini(&guesser->frame_ids);
    map_fini(&guesser->latest);
    map_fini(&guesser->threads);
}

static struct seen_frame frame_of(const struct guesser *guesser, uint32_t id)
{
    return id ? guesser->frames.items[id - 1] : (struct seen_frame){0};
}

/* Snapshots. */

/* 0 when memory runs out. */
static uint32_t intern_frame(struct guesser *guesser, struct seen_frame frame)
{
    uint64_t hash =
        hash_mix(hash_mix(frame.code, id_pair(frame.offset, frame.caller)), frame.calls);
    struct map_entry *entry = map_put(&guesser->frame_ids, hash);
    if (entry && !entry->number && vector_push(&guesser->frames, frame))
        entry->number = guesser->frames.count;
    return entry ? (uint32_t)entry->number : 0;
}

static uint64_t latest_key(const struct guess *guess, code_key code, code_key outer)
{
    return hash_mix(hash_mix(code, (uint32_t)guess->sample->task.tid), outer);
}

static bool note_latest(struct guesser *guesser, uint64_t key, uint32_t id)
{
    struct map_entry *entry = map_put(&guesser->latest, key);
    return entry && (entry->number = id);
}

/* Gives the frame's id; 0 when memory runs out. */
static uint32_t note_frame(const struct guess *guess, const struct live_frame *live,
                           uint32_t caller_id, uint32_t calls)
{
    struct guesser *guesser = guess->guesser;
    const struct seen_frame caller = frame_of(guesser, caller_id);
    const struct seen_frame frame = {running_code_note(&guesser->running, guess->codes, live),
                                     caller.calls == calls ? caller.outer : caller.code,
                                     live->frame.offset, caller_id, calls};
    uint32_t id = intern_frame(guesser, frame);
    bool ok = note_latest(guesser, latest_key(guess, frame.code, frame.outer), id) &&
              note_latest(guesser, latest_key(guess, frame.code, ANY_CODE), id);
    return ok ? id : 0;
}

/* False when memory runs out. */
static bool take_snapshot(const struct guess *guess, struct seen_thread *thread)
{
    struct live_frames *frames = &guess->guesser->snapshot;
    thread->snapshot_ns = clock_monotonic_ns();
    thread->earlier = thread->innermost;
    thread->innermost = 0;
    if (!live_frames_read(frames, guess->codes,
                          thread_anchor(guess->codes->live, guess->sample->task.tid),
                          &thread->state))
        return true;
    uint32_t calls = 0;
    for (size_t i = frames->list.count; i--;) {
        const struct live_frame *live = &frames->list.items[i];
        calls += live->frame.flags & CPYTHON_ENTRY;
        if (!(live->frame.flags & CPYTHON_HIDDEN) &&
            !(thread->innermost = note_frame(guess, live, thread->innermost, calls)))
            return false;
    }
    if (thread->innermost &&
        thread->innermost != thread->recent[thread->recent_count % RECENT_SNAPSHOTS])
        thread->recent[++thread->recent_count % RECENT_SNAPSHOTS] = thread->innermost;
    return true;
}

/* Takes a snapshot unless there is one from after the sample. NULL when memory runs out. */
static const struct seen_thread *require_thread(const struct guess *guess)
{
    struct guesser *guesser = guess->guesser;
    if (guesser->frames.count > MOST_FRAMES || guesser->threads.count > MOST_THREADS)
        guesser_fini(guesser);
    struct map_entry *entry = map_put(&guesser->threads, (uint32_t)guess->sample->task.tid);
    if (entry && !entry->pointer)
        entry->pointer = calloc(1, sizeof(struct seen_thread));
    struct seen_thread *thread = entry ? entry->pointer : NULL;
    return thread && (thread->snapshot_ns > guess->sample->task.time_ns ||
                      take_snapshot(guess, thread))
               ? thread
               : NULL;
}

/* Putting a stack together. */

static bool has_stack_copy(const struct raw_sample *sample)
{
    return sample->walker && sample->regs && sample->stack && sample->stack->size;
}

/* The innermost function of each of the innermost calls. Its code is 0 where it is not found. */
static void find_leaves(const struct guess *guess, const struct eval_loop *loop,
                        struct python_frame leaves[static MOST_EXAMINED_CALLS])
{
    const struct raw_sample *sample = guess->sample;
    struct registers_at calls[MOST_EXAMINED_CALLS];
    size_t count = MIN(guess->calls, MOST_EXAMINED_CALLS);
    for (size_t i = 0; i < count; i++)
        calls[i].depth = eval_loop_next(loop, guess->native, i ? calls[i - 1].depth + 1 : 0);
    count = unwind_registers_at(sample->walker->unwinder, sample->regs, sample->stack,
                                &sample->walker->space, calls, count);
    for (size_t i = 0; i < count; i++)
        if (!running_code_find(&guess->guesser->running, guess->codes, &calls[i].regs,
                               sample->stack, guess->native->items[calls[i].depth].cfa, &leaves[i]))
            leaves[i].code = 0;
}

/* Transient code counts only if it was there both before and after the sample. Otherwise 0. */
static code_key validate(const struct guess *guess, code_key key)
{
    struct python_code *code = python_codes_get(guess->codes, key);
    bool is_valid = code && (!python_codes_is_transient(guess->codes, code) ||
                             (code->first_seen_ns < guess->sample->task.time_ns &&
                              python_codes_is_alive(guess->codes, code)));
    return is_valid ? key : 0;
}

static bool push_frame(const struct guess *guess, code_key code, uint32_t offset, uint32_t call)
{
    return vector_push(&guess->stack->frames,
                       (struct python_frame){validate(guess, code), offset, call});
}

/* Appends a frame and those of its callers that the same call ran, and moves on to the next. */
static bool push_run(const struct guess *guess, struct seen_frame *frame, uint32_t call)
{
    for (uint32_t calls = frame->calls; frame->calls == calls;
         *frame = frame_of(guess->guesser, frame->caller))
        if (!push_frame(guess, frame->code, frame->offset, call))
            return false;
    return true;
}

static bool push_callers(const struct guess *guess, struct seen_frame frame, uint32_t call)
{
    while (frame.calls)
        if (!push_run(guess, &frame, call++))
            return false;
    return true;
}

static bool has_all_calls(const struct guess *guess)
{
    return guess->native->end == WALK_COMPLETE;
}

/* The innermost frame that all recent snapshots share. None for a truncated stack, in which its
 * call cannot be told. A caller's id is less than those of its callees. */
static struct seen_frame common_ancestor(const struct guess *guess)
{
    uint32_t shared = has_all_calls(guess) ? guess->thread->innermost : 0;
    for (size_t i = 0; i < RECENT_SNAPSHOTS; i++) {
        for (uint32_t other = guess->thread->recent[i]; shared && shared != other;) {
            uint32_t *deeper = shared > other ? &shared : &other;
            *deeper = frame_of(guess->guesser, *deeper).caller;
        }
    }
    return frame_of(guess->guesser, shared);
}

/* For a call whose innermost function is in no snapshot. `expected` is left at the next call. */
static bool push_unseen(const struct guess *guess, struct python_frame leaf, code_key outer,
                        struct seen_frame *expected)
{
    if (leaf.code && !push_frame(guess, leaf.code, leaf.offset, leaf.call))
        return false;
    if (leaf.code && guess->codes->plan->layout.minor < 11)
        return true;
    const struct seen_frame common = common_ancestor(guess);
    if (common.calls == guess->calls - leaf.call && common.outer == outer &&
        common.code != leaf.code)
        *expected = common;
    return push_frame(guess, 0, NO_OFFSET, leaf.call) &&
           (!expected->calls || push_run(guess, expected, leaf.call));
}

/* Appends the frames of a call that was running `leaf`, while the next outer call ran `outer`.
 * `expected` is that call's frame in the snapshot used so far, and is left at the next call. */
static bool push_call(const struct guess *guess, struct python_frame leaf, code_key outer,
                      struct seen_frame *expected)
{
    if (leaf.code &&
        (expected->code != leaf.code || (outer != ANY_CODE && expected->outer != outer))) {
        const struct map_entry *latest =
            map_find(&guess->guesser->latest, latest_key(guess, leaf.code, outer));
        *expected = frame_of(guess->guesser, latest ? (uint32_t)latest->number : 0);
    }
    if (leaf.code && leaf.offset != NO_OFFSET)
        expected->offset = leaf.offset;
    return expected->calls ? push_run(guess, expected, leaf.call)
                           : push_unseen(guess, leaf, outer, expected);
}

static bool guess_by_registers(const struct guess *guess, const struct eval_loop *loop)
{
    struct python_frame leaves[MOST_EXAMINED_CALLS + 1] = {0}; /* the last stands for any further */
    struct seen_frame expected = {0};
    find_leaves(guess, loop, leaves);
    for (uint32_t call = 0; call < guess->calls; call++) {
        struct python_frame leaf = leaves[MIN(call, MOST_EXAMINED_CALLS)];
        code_key outer = leaves[MIN(call + 1, MOST_EXAMINED_CALLS)].code;
        bool is_outermost = call + 1 == guess->calls && has_all_calls(guess);
        leaf.call = call;
        if (!push_call(guess, leaf, outer || is_outermost ? outer : ANY_CODE, &expected))
            return false;
    }
    return has_all_calls(guess) || push_callers(guess, expected, guess->calls);
}

/* Without a stack copy, or with one that ends in C code before any call of the eval loop. In the
 * latter case two snapshots in a row must agree. */
static bool guess_by_snapshot(const struct guess *guess)
{
    const struct seen_thread *thread = guess->thread;
    struct seen_frame found = frame_of(guess->guesser, thread->innermost);
    bool agrees = has_all_calls(guess) ? found.calls == guess->calls : found.calls >= guess->calls;
    if (agrees && thread->snapshot_ns - guess->sample->task.time_ns <= MOST_SNAPSHOT_DELAY_NS &&
        (thread->innermost == thread->earlier || !has_stack_copy(guess->sample)))
        return push_callers(guess, found, 0);
    return (!guess->calls && !found.calls) || push_frame(guess, 0, NO_OFFSET, 0);
}

bool guess_stack(struct guesser *guesser, struct python_codes *codes, const struct eval_loop *loop,
                 const struct raw_sample *sample, const struct unwind_frames *native,
                 struct python_stack *stack)
{
    struct guess guess = {
        guesser, codes, sample, native, .calls = eval_loop_count(loop, native), .stack = stack};
    stack->guessed = true;
    if (!guess.calls && has_all_calls(&guess))
        return true;
    if (!(guess.thread = require_thread(&guess)) || codes->live->process.was_denied)
        return guess.thread;
    return guess.calls && has_stack_copy(sample) ? guess_by_registers(&guess, loop)
                                                 : guess_by_snapshot(&guess);
}
