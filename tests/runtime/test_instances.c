#include "runtime/instances.h"
#include "support/c/hosted_frames.h"
#include "support/c/unit.h"

/* The state is a list of stack addresses, innermost first, up to a 0. A frame is named by its own.
 */
static bool find_frames(void *addresses, const struct raw_sample *sample __attribute__((unused)),
                        const struct unwind_frames *native, struct hosted_frames *found)
{
    for (const uint64_t *address = addresses; *address; address++)
        if (!vector_push(&found->list,
                         (struct hosted_frame){{*address}, native_frame_holding(native, *address)}))
            return false;
    return true;
}

TEST(the_frames_of_two_runtimes_go_inside_the_native_frames_that_hold_them)
{
    static const struct runtime RUNTIME = {.find_frames = find_frames};
    struct runtime_instance second = {&RUNTIME, (uint64_t[]){50, 250, 0}, 2};
    struct runtime_instance first = {&RUNTIME, (uint64_t[]){110, 120, 999, 0}, 1, &second};
    struct unwind_frame native[] = {{1, .cfa = 100}, {2, .cfa = 200}, {3, .cfa = 300}};
    struct unwind_frames frames = {native, 3};
    SCOPED(frame_merger) merger = {0};
    require(runtimes_merge_frames(&first, &(struct raw_sample){0}, &merger, &frames));

    static const struct unwind_frame EXPECTED[] = {
        {50, .runtime = 2},  {1}, {110, .runtime = 1}, {120, .runtime = 1}, {2},
        {250, .runtime = 2}, {3}, {999, .runtime = 1}};
    assert_int_equal(frames.count, 8);
    for (size_t i = 0; i < frames.count; i++) {
        assert_int_equal(frames.items[i].runtime_addr, EXPECTED[i].runtime_addr);
        assert_int_equal(frames.items[i].runtime, EXPECTED[i].runtime);
    }
}

RUN_TESTS(cmocka_unit_test(the_frames_of_two_runtimes_go_inside_the_native_frames_that_hold_them));
