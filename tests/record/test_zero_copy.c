/* Stacks on their way through a ring, with the test in the kernel's place. */
#include "record/linux/bpf/protocol.h"
#include "record/linux/ring/stack_reassembly.h"
#include "support/c/unit.h"

enum { RING_BYTES = 16384, CHUNK_BYTES = 200, OWNER = 7 };

struct rig {
    struct perf_event_mmap_page control;
    uint8_t data[RING_BYTES], scratch[LONGEST_PERF_RECORD];
    struct ring ring;
    struct ring_pin pin;
    struct reassembly reassembly;
    struct batch filling, taken;
};

static struct rig *rig_new(void)
{
    struct rig *rig = calloc(1, sizeof *rig);
    assert_non_null(rig);
    rig->ring = (struct ring){-1, OWNER, &rig->control, rig->data, RING_BYTES};
    rig->pin.ring = &rig->ring;
    return rig;
}

static void rig_free(struct rig *rig)
{
    ring_pin_fini(&rig->pin);
    reassembly_fini(&rig->reassembly);
    batch_fini(&rig->filling);
    batch_fini(&rig->taken);
    free(rig);
}
DEFINE_AUTO(rig);

/* Each word of a stack holds its own address. Gives the record's position. */
static uint64_t write_chunk(struct rig *rig, uint64_t address)
{
    struct __attribute__((packed)) {
        struct perf_event_header header;
        uint64_t id;
        uint32_t size;
        struct chunk_header chunk;
        uint64_t address;
        uint64_t words[CHUNK_BYTES / sizeof(uint64_t)];
        uint32_t padding;
    } record = {{PERF_RECORD_SAMPLE, 0, sizeof record},
                OWNER,
                20 + CHUNK_BYTES,
                {CHUNK_STACK, 8 + CHUNK_BYTES},
                address};
    for (size_t i = 0; i < CHUNK_BYTES / sizeof(uint64_t); i++)
        record.words[i] = address + i * sizeof(uint64_t);
    uint64_t position = rig->control.data_head;
    assert_true(position + sizeof record - rig->control.data_tail <= RING_BYTES);
    for (size_t i = 0; i < sizeof record; i++)
        rig->data[(position + i) % RING_BYTES] = ((const uint8_t *)&record)[i];
    rig->control.data_head += sizeof record;
    return position;
}

static void spoil_free_bytes(struct rig *rig)
{
    for (uint64_t at = rig->control.data_head; at < rig->control.data_tail + RING_BYTES; at++)
        rig->data[at % RING_BYTES] = 0xff;
}

static struct capture add_stack(struct rig *rig, uint64_t chunk_count)
{
    uint64_t address = 0x10000 + rig->control.data_head;
    for (uint64_t i = 0; i < chunk_count; i++) {
        uint64_t position = write_chunk(rig, address + i * CHUNK_BYTES);
        reassembly_add(&rig->reassembly, &rig->ring, position,
                       ring_record(&rig->ring, position, rig->scratch));
    }
    struct batch_item item = {.capture = reassembly_pin(&rig->reassembly, &rig->filling, &rig->pin,
                                                        rig->control.data_head)};
    assert_int_equal(item.capture.size, chunk_count * CHUNK_BYTES);
    assert_true(vector_push(&rig->filling.items, item));
    ring_pin_pass(&rig->pin, rig->control.data_head);
    spoil_free_bytes(rig);
    return item.capture;
}

static bool is_whole(const struct stack_memory *stack)
{
    const struct stack_segment *last = &stack->segments[stack->segment_count - 1];
    for (uint64_t at = stack->segments->start, word; at < last->start + last->size; at += 8)
        if (!stack_memory_read(stack, at, sizeof word, &word) || word != at)
            return false;
    return true;
}

static void read_and_return(struct rig *rig)
{
    for (size_t i = 0; i < rig->taken.items.count; i++) {
        struct stack_memory stack =
            batch_stack_memory(&rig->taken, &rig->taken.items.items[i].capture);
        assert_true(is_whole(&stack));
    }
    batch_clear(&rig->taken);
    ring_pin_release(&rig->pin);
    spoil_free_bytes(rig);
}

static void take(struct rig *rig)
{
    struct batch empty = rig->taken;
    rig->taken = rig->filling;
    rig->filling = empty;
    ring_pin_hand_over(&rig->pin);
}

TEST(a_prompt_borrower_never_costs_a_copy)
{
    AUTO(rig) *rig = rig_new();
    for (int i = 0; i < 200; i++) {
        assert_non_null(add_stack(rig, 5).pin);
        read_and_return(rig);
        take(rig);
        assert_ptr_equal(ring_pin_bytes(&rig->pin), rig->data);
    }
}

TEST(a_borrower_learns_that_its_stack_has_moved_and_finds_it_whole)
{
    AUTO(rig) *rig = rig_new();
    struct capture lent = add_stack(rig, 3);
    take(rig);
    struct stack_memory before = batch_stack_memory(&rig->taken, &lent);
    assert_false(ring_pin_has_moved(lent.pin, before.bytes));
    for (int i = 0; i < 100; i++)
        add_stack(rig, 3);
    assert_true(!is_whole(&before) && ring_pin_has_moved(lent.pin, before.bytes));
    struct stack_memory after = batch_stack_memory(&rig->taken, &lent);
    assert_true(is_whole(&after) && !ring_pin_has_moved(lent.pin, after.bytes));

    read_and_return(rig);
    take(rig);
    read_and_return(rig);
    assert_non_null(add_stack(rig, 3).pin);
}

TEST(at_any_pace_stacks_stay_whole_and_the_kernel_keeps_three_quarters_of_the_ring)
{
    for (uint64_t round = 1; round <= 20; round++) {
        AUTO(rig) *rig = rig_new();
        uint64_t seed = round;
        bool is_borrowing = false;
        for (int step = 0; step < 400; step++) {
            if (random_below(&seed, 1 + round))
                add_stack(rig, 1 + random_below(&seed, step % 50 ? 4 : 30));
            else
                ((is_borrowing = !is_borrowing) ? take : read_and_return)(rig);
            assert_true(rig->control.data_head - rig->control.data_tail <= RING_BYTES / 4);
        }
    }
}

RUN_TESTS(cmocka_unit_test(a_prompt_borrower_never_costs_a_copy),
          cmocka_unit_test(a_borrower_learns_that_its_stack_has_moved_and_finds_it_whole),
          cmocka_unit_test(
              at_any_pace_stacks_stay_whole_and_the_kernel_keeps_three_quarters_of_the_ring));
