#include "runtime/v8/v8_isolate.h"

#include "base/bsearch.h"
#include "base/numbers.h"
#include "os/clock.h"

enum { FEEDBACK_SHARED = 24 };

/* How the heap of a sample's instant compares with what can be read now. */
enum evidence {
    SAME_HEAP,        /* no major collection lies between */
    OTHER_HEAP,       /* one may */
    LIKELY_SAME_HEAP, /* it is gone, soon after a long time without one */
    NO_HEAP,
};

static void free_codes(struct v8_isolate *isolate)
{
    for (struct map_entry *entry = NULL; (entry = map_next(&isolate->bytecodes, entry));)
        v8_code_free(entry->pointer);
    for (size_t i = 0; i < isolate->generated.count; i++)
        v8_code_free(isolate->generated.items[i]);
    map_fini(&isolate->bytecodes);
    vector_fini(&isolate->generated);
}

void v8_isolate_fini(struct v8_isolate *isolate)
{
    free_codes(isolate);
    v8_functions_fini(&isolate->functions);
    *isolate = (struct v8_isolate){isolate->heap, isolate->sites};
}

void v8_isolate_forget(struct v8_isolate *isolate)
{
    free_codes(isolate);
    v8_functions_forget(&isolate->functions);
    memset(isolate->recent, 0, sizeof isolate->recent);
    isolate->may_hold_garbage = false;
}

/* False if another epoch has begun. */
static bool check_epoch(struct v8_isolate *isolate)
{
    int64_t before_ns = clock_monotonic_ns();
    uint64_t epoch;
    isolate->is_gone = !v8_read_epoch(isolate->heap, isolate->owner, &epoch);
    if (isolate->is_gone)
        return true;
    bool is_same = isolate->checked_ns && epoch == isolate->epoch;
    isolate->checked_ns = before_ns;
    if (!is_same) {
        v8_isolate_forget(isolate);
        isolate->epoch = epoch;
        isolate->epoch_seen_ns = epoch ? clock_monotonic_ns() : 0;
    }
    return is_same;
}

static enum evidence evidence_for(const struct v8_isolate *isolate, const struct v8_frame *frame)
{
    enum { RARITY = 16 };
    bool is_in_epoch =
        isolate->epoch % 2 == 0 && (frame->is_blocked || frame->time_ns >= isolate->epoch_seen_ns);
    if (frame->time_ns <= isolate->checked_ns)
        return is_in_epoch ? SAME_HEAP : OTHER_HEAP;
    int64_t calm_ns = isolate->checked_ns - isolate->epoch_seen_ns;
    return is_in_epoch &&
                   frame->time_ns - isolate->checked_ns < MIN(calm_ns / RARITY, NS_PER_SECOND)
               ? LIKELY_SAME_HEAP
               : NO_HEAP;
}

static enum evidence check_evidence(struct v8_isolate *isolate, const struct v8_frame *frame)
{
    if (frame->time_ns > isolate->checked_ns && !isolate->is_gone)
        check_epoch(isolate);
    enum evidence evidence = evidence_for(isolate, frame);
    if (evidence == SAME_HEAP && isolate->may_hold_garbage)
        v8_isolate_forget(isolate);
    isolate->may_hold_garbage |= evidence == OTHER_HEAP;
    return evidence;
}

static size_t generated_below(const struct v8_isolate *isolate, uint64_t address)
{
    return COUNT_LEADING(i, isolate->generated.count, isolate->generated.items[i]->end <= address);
}

static struct v8_code *known_code(const struct v8_isolate *isolate, const struct v8_frame *frame)
{
    if (frame->bytecode)
        return map_pointer(&isolate->bytecodes, frame->bytecode);
    size_t index = generated_below(isolate, frame->address - frame->is_return);
    struct v8_code *code =
        index < isolate->generated.count ? isolate->generated.items[index] : NULL;
    return code && code->start <= frame->address - frame->is_return ? code : NULL;
}

static struct v8_code *read_code(struct v8_heap *heap, const struct v8_frame *frame)
{
    return frame->bytecode
               ? v8_bytecode_read(heap, frame->bytecode)
               : v8_code_around(heap, frame->address - frame->is_return, frame->lowest_code_addr);
}

static bool keep_code(struct v8_isolate *isolate, struct v8_code *code)
{
    if (code->kind == V8_BYTECODE)
        return map_put_pointer(&isolate->bytecodes, code->object, code);
    return vector_insert(&isolate->generated, generated_below(isolate, code->start), code);
}

/* The header of the code's heap page names the Heap that owns it. */
static uint64_t owner_of(const struct v8_isolate *isolate, const struct v8_code *code)
{
    uint64_t place = code->kind == V8_BYTECODE ? code->object : code->start;
    return v8_owner_of(isolate->heap, place, isolate->owner);
}

static struct v8_code *find_code(struct v8_isolate *isolate, const struct v8_frame *frame)
{
    struct v8_code *known = known_code(isolate, frame);
    if (known)
        return known;
    AUTO(v8_code) *code = read_code(isolate->heap, frame);
    return code && owner_of(isolate, code) == isolate->owner && keep_code(isolate, code)
               ? TAKE(code)
               : NULL;
}

static void find_owner(struct v8_isolate *isolate, const struct v8_frame *frame)
{
    AUTO(v8_code) *code = read_code(isolate->heap, frame);
    isolate->owner = code ? owner_of(isolate, code) : 0;
    isolate->found_ns = clock_monotonic_ns();
}

/* The frame's closure or its feedback vector, if either still leads to this code; or 0. A closure
 * is often young, and soon overwritten. */
static uint64_t witnessed_shared(struct v8_heap *heap, const struct v8_code *code,
                                 const struct v8_frame *frame)
{
    const struct {
        uint64_t object;
        int32_t offset;
    } witnesses[] = {{frame->function, heap->layout->function_shared},
                     {code->bytecode ? frame->feedback : 0, FEEDBACK_SHARED},
                     {frame->callee, heap->layout->function_shared}};
    for (size_t i = 0; i < COUNT_OF(witnesses); i++) {
        uint64_t shared = v8_read_field(heap, witnesses[i].object, witnesses[i].offset);
        if (v8_code_runs(heap, code, shared))
            return shared;
    }
    return 0;
}

static bool find_function(struct v8_isolate *isolate, struct v8_code *code,
                          const struct v8_frame *frame, bool needs_witness)
{
    if (!code->shared || (needs_witness && (!code->witness || code->witness != frame->function))) {
        uint64_t shared = witnessed_shared(isolate->heap, code, frame);
        if (!shared)
            return false;
        code->shared = shared;
        code->witness = frame->callee ? 0 : frame->function;
    }
    if (code->function)
        return true;
    code->function = v8_function_at(&isolate->functions, isolate->heap, code->shared);
    if (code->function)
        v8_code_read_positions(isolate->heap, code);
    return code->function;
}

static struct v8_position_row *row_at(struct v8_code *code, const struct v8_frame *frame)
{
    /* The return address of a deoptimized frame is replaced by that of an exit. */
    uint64_t end = code->exits_start ? code->exits_start : code->end + frame->is_return;
    uint64_t address = frame->address - frame->is_return;
    struct v8_position_row *row = address >= code->start && frame->address < end
                                      ? v8_positions_find(&code->positions, address - code->start)
                                      : NULL;
    return row ? row : &code->entry_row;
}

static site_id site_at(struct v8_isolate *isolate, struct v8_code *code,
                       const struct v8_frame *frame)
{
    struct v8_position_row *row = row_at(code, frame);
    if (!row->site) {
        struct managed_frame frames[V8_MOST_INLINED];
        size_t count = v8_code_frames(isolate->heap, &isolate->functions, code, row->position,
                                      frames, COUNT_OF(frames));
        row->site = sites_add_frames(isolate->sites, frames, count);
    }
    return row->site;
}

static struct v8_naming name_by(struct v8_isolate *isolate, const struct v8_frame *frame,
                                enum evidence evidence)
{
    struct v8_code *code =
        evidence == LIKELY_SAME_HEAP ? known_code(isolate, frame) : find_code(isolate, frame);
    struct v8_naming naming = {code, .guessed = evidence == LIKELY_SAME_HEAP};
    if (!code || code->kind == V8_OTHER_CODE ||
        !find_function(isolate, code, frame, evidence == OTHER_HEAP || frame->is_doubtful))
        return (struct v8_naming){code};
    /* A script that is newer than the sample may have been allocated at the very addresses of the
     * sampled one. */
    const struct v8_script *script = code->function->script;
    if (evidence == OTHER_HEAP && frame->time_ns < script->first_seen_ns) {
        if (frame->time_ns > isolate->found_ns || !script->file)
            return (struct v8_naming){code};
        naming.guessed = true;
    }
    naming.site = site_at(isolate, code, frame);
    return naming;
}

/* False if a collection has spoilt what was read for it. */
static bool name_in_same_heap(struct v8_isolate *isolate, const struct v8_frame *frame,
                              struct v8_naming *naming)
{
    uint64_t key = hash_mix(hash_mix(frame->is_return, frame->bytecode), frame->address);
    struct v8_recent_frame *recent = &isolate->recent[key % V8_RECENT_FRAMES];
    if (recent->key == key && !frame->is_doubtful) {
        *naming = recent->naming;
        return true;
    }
    uint64_t reads = isolate->heap->reads;
    *naming = name_by(isolate, frame, SAME_HEAP);
    if (naming->site)
        *recent = (struct v8_recent_frame){key, *naming};
    return reads == isolate->heap->reads || isolate->is_gone || check_epoch(isolate);
}

struct v8_naming v8_isolate_name(struct v8_isolate *isolate, const struct v8_frame *frame)
{
    enum { MOST_TRIES = 3 };
    if (!isolate->owner)
        find_owner(isolate, frame);
    for (int tries = 0; isolate->owner && tries < MOST_TRIES; tries++) {
        struct v8_naming naming;
        enum evidence evidence = check_evidence(isolate, frame);
        if (evidence == NO_HEAP)
            v8_isolate_fini(isolate);
        else if (evidence != SAME_HEAP)
            return name_by(isolate, frame, evidence);
        else if (name_in_same_heap(isolate, frame, &naming))
            return naming;
    }
    return (struct v8_naming){0};
}
