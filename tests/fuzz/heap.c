/* A process's heap ring, into which it may write anything, and the rows that come of it. */
#include <sys/mman.h>

#include "fuzz/preloaded.h"
#include "fuzz/targets.h"
#include "profile/merge.h"
#include "record/linux/heap/heap_tracker.h"
#include "record/linux/heap/shared_ring.h"
#include "support/c/unit.h"

enum { PID = 7, FIRST_POSITION = HEAP_RING_BYTES - 200 /* so that records wrap around */ };
enum part_kind {
    PART_RECORD,  /* from its kind on; it gets its seal and its size */
    PART_BYTES,   /* as they are */
    PART_HEADER,  /* the ring's head and losses */
    PART_READING, /* these have no bytes */
    PART_EXEC,
    PART_EXIT,
    PART_ROTATION,
    PART_OWN_STACK, /* what the library walks by itself */
    PART_KIND_COUNT
};

struct rig {
    struct profile *profile;
    struct pipeline *pipeline;
    struct heap_tracker *tracker;
    struct shared_ring ring;
    struct merged whole;
    int64_t now_ns;
};

static void write_bytes(struct heap_ring *ring, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        memcpy((uint8_t *)ring + HEAP_HEADER_BYTES + ring->head++ % HEAP_RING_BYTES,
               (const uint8_t *)bytes + i, 1);
}

static void write_record(struct heap_ring *ring, struct cursor part)
{
    size_t start = offsetof(struct heap_record, kind), size = cursor_left(&part);
    const struct heap_record record = {heap_seal(ring->head), (uint32_t)(start + size)};
    write_bytes(ring, &record, start);
    write_bytes(ring, part.next, size);
}

static void read_ring(struct rig *rig, bool is_over)
{
    SCOPED(batch) batch = {.until_ns = rig->now_ns + 3 * NS_PER_MS};
    shared_ring_read(&rig->ring, &batch, rig->now_ns, is_over);
    shared_ring_release(&rig->ring);
    for (size_t i = 0; i < batch.items.count; i++)
        heap_tracker_add_run(rig->tracker, batch_heap_run(&batch, &batch.items.items[i]));
    heap_tracker_advance(rig->tracker, rig->now_ns = batch.until_ns);
}

static void close_interval(struct rig *rig, bool is_last)
{
    heap_tracker_end_interval(rig->tracker, rig->now_ns, is_last);
    require(pipeline_symbolize(rig->pipeline, SYMBOLIZE_FUNCTIONS, NULL) &&
            profile_finalize(rig->profile, NULL) &&
            merged_take(&rig->whole, profile_copy(rig->profile, NULL), NULL));
}

static void rotate(struct rig *rig)
{
    read_ring(rig, false);
    close_interval(rig, false);
    AUTO(profile) *closed = rig->profile;
    require(rig->profile = profile_new_interval(closed, 0, NULL));
    rig->profile->wall_start_ns = rig->now_ns;
    pipeline_rotate(rig->pipeline, rig->profile, rig->now_ns);
    heap_tracker_begin_interval(rig->tracker, rig->profile);
}

static void take_part(struct rig *rig, struct cursor part)
{
    const struct task task = {rig->now_ns, PID, PID};
    enum part_kind kind = cursor_u8(&part) % PART_KIND_COUNT;
    if (kind == PART_RECORD) {
        write_record(rig->ring.header, part);
    } else if (kind == PART_BYTES) {
        write_bytes(rig->ring.header, part.next, cursor_left(&part));
    } else if (kind == PART_HEADER) {
        cursor_copy(&part, rig->ring.header, MIN(cursor_left(&part), sizeof *rig->ring.header));
    } else if (kind == PART_READING) {
        read_ring(rig, false);
    } else if (kind == PART_EXEC) {
        pipeline_exec(rig->pipeline, task, "next");
        heap_tracker_note_exec(rig->tracker, task, "next");
    } else if (kind == PART_EXIT) {
        pipeline_exit(rig->pipeline, task);
        heap_tracker_note_exit(rig->tracker, task);
    } else if (kind == PART_OWN_STACK) {
        fuzz_walk_own_stack(part);
    } else {
        rotate(rig);
    }
}

void fuzz_heap(struct cursor in)
{
    static struct rule_bucket rules[1 << RULE_BUCKET_BITS];
    size_t choice = cursor_left(&in);
    struct rig rig = {profile_new(NULL), .ring = {PID, .read = FIRST_POSITION}, .now_ns = 1};
    rig.profile->arch = arch_of_host();
    rig.profile->has_times = true;
    rig.profile->wall_start_ns = rig.now_ns;
    rig.pipeline = pipeline_new(rig.profile, &(struct pipeline_options){0}, NULL);
    rig.tracker = heap_tracker_new(rig.pipeline, rig.profile, rules, rig.now_ns, NULL);
    rig.ring.header = mmap(NULL, HEAP_HEADER_BYTES + HEAP_RING_BYTES, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(rig.tracker && rig.ring.header != MAP_FAILED);
    rig.ring.header->head = FIRST_POSITION;
    pipeline_set_origin(rig.pipeline, rig.now_ns);
    pipeline_exec(rig.pipeline, (struct task){rig.now_ns, PID, PID}, "first");
    while (cursor_left(&in))
        take_part(&rig, fuzz_next_part(&in));
    /* Searching a whole ring for records would take most of the fuzzer's time. */
    rig.ring.header->head = rig.ring.read + MIN(rig.ring.header->head - rig.ring.read, 2 * choice);
    read_ring(&rig, true);
    close_interval(&rig, true);

    struct profile *whole = merged_profile(&rig.whole);
    if (fuzz_prepare_profile(whole, choice))
        fuzz_analyse(whole, choice);
    merged_fini(&rig.whole);
    shared_ring_fini(&rig.ring);
    heap_tracker_free(rig.tracker);
    pipeline_free(rig.pipeline);
    profile_free(rig.profile);
}
