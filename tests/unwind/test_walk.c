/* How walks go and end, on x86-64. */
#include <dwarf.h>

#include "base/limits.h"
#include "support/c/made_up_code.h"

enum { RBX = 3, RDI = 5, RBP = 6, RSP = 7, RIP = 16 };

#define assert_walk(scene, pc, words) assert_string_equal(walk_from(scene, pc), words)

/* A leaf at 1000, called by a function at 1100 with a frame of 32 bytes, called by the entry. */
static struct scene *three_frames(void)
{
    struct scene *scene = scene_new(ARCH_X86_64);
    cfi_function(scene, 0x1000, 0x10);
    cfi_function(scene, 0x1100, 0x10);
    CFI(scene, DW_CFA_advance_loc | 4, DW_CFA_def_cfa_offset, 32);
    put_word(scene, STACK, 0x1109);
    put_word(scene, STACK + 32, ENTRY + 5);
    return scene;
}

TEST(a_walk_is_complete_in_entry_code_without_rules)
{
    AUTO(scene) *scene = three_frames();
    assert_walk(scene, 0x1002, "1002 1109 1f05 complete");
}

TEST(entry_code_ends_where_another_function_begins)
{
    AUTO(scene) *scene = three_frames();
    cfi_function(scene, ENTRY + 1, 1);
    assert_walk(scene, 0x1002, "1002 1109 1f05 broken");
}

TEST(a_walk_is_complete_where_the_return_address_is_undefined)
{
    AUTO(scene) *scene = three_frames();
    CFI(scene, DW_CFA_undefined, RIP);
    assert_walk(scene, 0x1002, "1002 1109 complete");
}

TEST(a_return_address_that_is_no_code_is_no_frame)
{
    AUTO(scene) *scene = three_frames();
    put_word(scene, STACK + 32, 0);
    assert_walk(scene, 0x1002, "1002 1109 broken");
    put_word(scene, STACK + 32, 0xaaaaaaaaaaaaaaaa);
    assert_walk(scene, 0x1002, "1002 1109 broken");
}

TEST(running_off_a_copy_is_truncated)
{
    AUTO(scene) *scene = three_frames();
    scene->stack.size = 39;
    assert_walk(scene, 0x1002, "1002 1109 truncated");
    scene->stack.size = 40;
    assert_walk(scene, 0x1002, "1002 1109 1f05 complete");
    scene->stack = (struct stack_memory){0};
    assert_walk(scene, 0x1002, "1002 truncated");
}

TEST(a_hole_matters_only_where_a_word_is_needed)
{
    AUTO(scene) *scene = three_frames();
    struct stack_segment segment = {STACK + 32, 8, 32};
    scene->stack = (struct stack_memory){STACK, scene->stack_bytes, 8, &segment, 1};
    assert_walk(scene, 0x1002, "1002 1109 1f05 complete");
    segment = (struct stack_segment){STACK + 33, 7, 33};
    assert_walk(scene, 0x1002, "1002 1109 truncated");
}

TEST(a_copy_may_lie_in_two_places_and_be_parted_at_any_byte)
{
    AUTO(scene) *scene = three_frames();
    enum { SIZE = 40 };
    const uint8_t *whole = scene->stack.bytes;
    for (uint32_t seam = 1; seam < SIZE; seam++) {
        uint8_t bytes[3 * SIZE] = {0};
        struct stack_segment parts[] = {{STACK + seam, SIZE - seam, 0}, {STACK, seam, 2 * SIZE}};
        memcpy(bytes + parts[1].offset, whole, seam);
        memcpy(bytes, whole + seam, SIZE - seam);
        scene->stack = (struct stack_memory){.bytes = bytes, .segments = parts, .segment_count = 2};
        assert_walk(scene, 0x1002, "1002 1109 1f05 complete");
        parts[0].size--;
        assert_walk(scene, 0x1002, "1002 1109 truncated");
    }
}

TEST(each_frame_but_the_outermost_has_its_cfa)
{
    AUTO(scene) *scene = three_frames();
    for (int full_steps_only = 0; full_steps_only < 2; full_steps_only++) {
        const struct unwind_frame *frames = scene_walk(scene, 0x1002)->items;
        assert_int_equal(frames[0].cfa, STACK + 8);
        assert_int_equal(frames[1].cfa, STACK + 40);
        assert_int_equal(frames[2].cfa, 0);
        scene->regs.valid = 1 << unwind_register_number(ARCH_X86_64, "rsp");
    }
}

TEST(a_stack_past_the_depth_limit_is_truncated)
{
    AUTO(scene) *scene = three_frames();
    for (uint64_t i = 0; i < LIMIT_FRAMES; i++)
        put_word(scene, STACK + 8 * i, 0x1005);
    put_word(scene, STACK + 8 * (LIMIT_FRAMES - 1), ENTRY + 5);
    const struct unwind_frames *frames = scene_walk(scene, 0x1002);
    assert_true(frames->count == LIMIT_FRAMES && frames->end == WALK_TRUNCATED);
    put_word(scene, STACK + 8 * (LIMIT_FRAMES - 2), ENTRY + 5);
    frames = scene_walk(scene, 0x1002);
    assert_true(frames->count == LIMIT_FRAMES && frames->end == WALK_COMPLETE);
}

TEST(a_frame_that_makes_no_progress_is_broken)
{
    AUTO(scene) *scene = three_frames();
    CFI(scene, DW_CFA_def_cfa_offset, 0);
    assert_walk(scene, 0x1002, "1002 1109 broken");
}

TEST(a_call_may_be_the_last_instruction)
{
    AUTO(scene) *scene = three_frames();
    cfi_function(scene, 0x1110, 0x10);
    PUT_CODE(scene, 0x110b, "\xe8\xf0\xfe\xff\xff");
    put_word(scene, STACK, 0x1110);
    assert_walk(scene, 0x1002, "1002 1110 1f05 complete");
}

TEST(a_functions_address_on_the_stack_is_no_call_from_its_neighbour)
{
    AUTO(scene) *scene = three_frames();
    cfi_function(scene, 0x1110, 0x10);
    put_word(scene, STACK, 0x1110);
    assert_walk(scene, 0x1002, "1002 !1110 broken");
}

TEST(a_planted_function_without_a_caller_is_a_fibers_entry)
{
    AUTO(scene) *scene = three_frames();
    cfi_function(scene, 0x1110, 0x10);
    CFI(scene, DW_CFA_undefined, RIP);
    put_word(scene, STACK, 0x1110);
    assert_walk(scene, 0x1002, "1002 !1110 complete");
}

TEST(code_without_rules_is_passed_by_frame_pointer_as_a_guess)
{
    AUTO(scene) *scene = three_frames();
    put_word(scene, STACK, 0x1015); /* just after the leaf */
    set_register(scene, "rbp", STACK + 24);
    assert_walk(scene, 0x1002, "1002 1015 ?1f05 complete");
    set_register(scene, "rbp", 0);
    assert_walk(scene, 0x1002, "1002 1015 broken");
    set_register(scene, "rbp", STACK + GIB);
    assert_walk(scene, 0x1002, "1002 1015 broken");
}

TEST(a_leaf_without_rules_is_passed_only_if_a_call_left_its_return_address)
{
    AUTO(scene) *scene = three_frames();
    assert_walk(scene, 0x1800, "1800 broken");
    PUT_CODE(scene, 0x1106, "\xff\x50\x08");
    assert_walk(scene, 0x1800, "1800 ?1109 1f05 complete");
}

TEST(a_rule_may_need_a_register_that_an_inner_frame_saved)
{
    AUTO(scene) *scene = scene_new(ARCH_X86_64);
    cfi_function(scene, 0x1000, 0x10);
    CFI(scene, DW_CFA_def_cfa_offset, 16, DW_CFA_offset | RBX, 2);
    cfi_function(scene, 0x1100, 0x10);
    CFI(scene, DW_CFA_def_cfa, RBX, 8);
    put_word(scene, STACK, STACK + 80);
    put_word(scene, STACK + 8, 0x1105);
    put_word(scene, STACK + 80, ENTRY + 5);
    assert_walk(scene, 0x1002, "1002 1105 1f05 complete");
}

TEST(a_trampoline_without_rules_is_known_by_its_code)
{
    AUTO(scene) *scene = three_frames();
    PUT_CODE(scene, 0x1800, "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05");
    put_word(scene, STACK, 0x1800);
    put_word(scene, STACK + 8 + 160, STACK + 512);
    put_word(scene, STACK + 8 + 168, 0x1100);
    put_word(scene, STACK + 512, ENTRY + 5);
    assert_walk(scene, 0x1002, "1002 !1800 !1100 1f05 complete");
}

TEST(a_signal_frame_that_leads_to_itself_is_broken)
{
    AUTO(scene) *scene = scene_new(ARCH_X86_64);
    cfi_common(scene, true);
    cfi_function(scene, 0x1000, 0x10);
    CFI(scene, DW_CFA_val_offset, RSP, 1);
    put_word(scene, STACK, 0x1002);
    const struct unwind_frames *frames = scene_walk(scene, 0x1002);
    assert_true(frames->end == WALK_BROKEN && frames->count < 100);
}

TEST(the_new_thread_of_a_clone_has_no_caller)
{
    AUTO(scene) *scene = three_frames();
    PUT_CODE(scene, 0x1800, "\x0f\x05\x48\x85\xc0\x7c\x18\x74\x01\xc3");
    assert_walk(scene, 0x1802, "1802 complete");
    set_register(scene, "rax", 4711);
    assert_walk(scene, 0x1802, "1802 1109 1f05 complete");
}

TEST(a_second_walk_works_out_no_rule_and_asks_for_no_region)
{
    AUTO(scene) *scene = three_frames();
    scene->version = 7;
    scene_walk(scene, 0x1002);
    scene_walk(scene, 0x1002);
    struct unwind_counters counters = unwinder_counters(scene->unwinder);
    assert_true(counters.rule_misses == 3 && counters.frames == 6);
    assert_true(counters.region_misses == 1 && counters.full_steps == 0);
    scene->version++;
    scene_walk(scene, 0x1002);
    assert_int_equal(unwinder_counters(scene->unwinder).region_misses, 2);
}

TEST(perfs_registers_are_renumbered)
{
    const uint64_t values[] = {11, 12, 13, 14, 15, 16}; /* rbx, rdi, rsp, rip, flags, r15 */
    struct unwind_regs regs;
    require(unwind_regs_from_perf(&regs, ARCH_X86_64, 0x8003a2, values));
    assert_true(regs.values[RBX] == 11 && regs.values[RDI] == 12 && regs.values[15] == 16);
    assert_true(unwind_regs_sp(&regs) == 13 && unwind_regs_pc(&regs) == 14);
    assert_false(unwind_regs_has(&regs, RBP));
    assert_false(unwind_regs_from_perf(&regs, ARCH_X86_64, 0xff, (uint64_t[8]){0}));
}

RUN_TESTS(cmocka_unit_test(a_walk_is_complete_in_entry_code_without_rules),
          cmocka_unit_test(entry_code_ends_where_another_function_begins),
          cmocka_unit_test(a_walk_is_complete_where_the_return_address_is_undefined),
          cmocka_unit_test(a_return_address_that_is_no_code_is_no_frame),
          cmocka_unit_test(running_off_a_copy_is_truncated),
          cmocka_unit_test(a_hole_matters_only_where_a_word_is_needed),
          cmocka_unit_test(a_copy_may_lie_in_two_places_and_be_parted_at_any_byte),
          cmocka_unit_test(each_frame_but_the_outermost_has_its_cfa),
          cmocka_unit_test(a_stack_past_the_depth_limit_is_truncated),
          cmocka_unit_test(a_frame_that_makes_no_progress_is_broken),
          cmocka_unit_test(a_call_may_be_the_last_instruction),
          cmocka_unit_test(a_functions_address_on_the_stack_is_no_call_from_its_neighbour),
          cmocka_unit_test(a_planted_function_without_a_caller_is_a_fibers_entry),
          cmocka_unit_test(code_without_rules_is_passed_by_frame_pointer_as_a_guess),
          cmocka_unit_test(a_leaf_without_rules_is_passed_only_if_a_call_left_its_return_address),
          cmocka_unit_test(a_rule_may_need_a_register_that_an_inner_frame_saved),
          cmocka_unit_test(a_trampoline_without_rules_is_known_by_its_code),
          cmocka_unit_test(a_signal_frame_that_leads_to_itself_is_broken),
          cmocka_unit_test(the_new_thread_of_a_clone_has_no_caller),
          cmocka_unit_test(a_second_walk_works_out_no_rule_and_asks_for_no_region),
          cmocka_unit_test(perfs_registers_are_renumbered));
