/* What is particular to arm64, Cortex-M and RV32, where an emulator cannot show it. */
#include <dwarf.h>

#include "support/c/made_up_code.h"

enum { ARM64_FP = 29, ARM64_LR = 30, ARM_LR = 14, RISCV_RA = 1, THUMB_STATE = 1 << 24 };

#define assert_walk(scene, pc, words) assert_string_equal(walk_from(scene, pc), words)

/* A function at 1000 whose frame record is at the bottom of its 48 bytes. */
static struct scene *arm64_function(void)
{
    struct scene *scene = scene_new(ARCH_ARM64);
    cfi_function(scene, 0x1000, 0x20);
    CFI(scene, DW_CFA_advance_loc | 4, DW_CFA_AARCH64_negate_ra_state, DW_CFA_advance_loc | 4);
    CFI(scene, DW_CFA_def_cfa_offset, 48, DW_CFA_offset | ARM64_FP, 6, DW_CFA_offset | ARM64_LR, 5);
    return scene;
}

TEST(arm64_signatures_are_stripped_whatever_the_address_size)
{
    AUTO(scene) *scene = arm64_function();
    set_register(scene, "x30", 0x0055000000001010);
    put_word(scene, STACK + 8, 0x0023000000001f04);
    assert_walk(scene, 0x1004, "1004 1010 1f04 complete");
    put_word(scene, STACK + 8, 0x0023ff8000001f04);
    assert_walk(scene, 0x1010, "1010 1f04 complete");
}

TEST(arm64_a_caller_cannot_have_its_return_address_in_the_link_register)
{
    AUTO(scene) *scene = arm64_function();
    set_register(scene, "lr", 0x1004);
    assert_walk(scene, 0x1000, "1000 1004 broken");
}

TEST(arm64_finds_its_stack_pointer_again_after_generated_code)
{
    AUTO(scene) *scene = arm64_function();
    set_register(scene, "fp", STACK + 16);
    put_word(scene, STACK + 16, STACK + 160);
    put_word(scene, STACK + 24, 0x1010);
    put_word(scene, STACK + 168, 0x1014);
    put_word(scene, STACK + 216, 0x1f04);
    assert_walk(scene, 0x9000, "9000 ?1010 1014 1f04 complete");
}

TEST(arm64_code_without_rules_keeps_its_caller_frame_or_no_frame)
{
    AUTO(scene) *scene = arm64_function();
    PUT_CODE(scene, 0x100c, "\x40\x00\x3f\xd6"); /* blr x2 */
    set_register(scene, "lr", 0x1010);
    put_word(scene, STACK + 16, STACK + 160);
    put_word(scene, STACK + 24, 0x1010);
    put_word(scene, STACK + 168, 0x1014);
    put_word(scene, STACK + 216, 0x1f04);
    set_register(scene, "fp", STACK + 160);
    assert_walk(scene, 0x9000, "9000 ?1010 1014 1f04 complete");
    set_register(scene, "fp", STACK + 16);
    assert_walk(scene, 0x9000, "9000 ?1010 1014 1f04 complete");
}

/* A leaf handler at 1000 has interrupted the first instruction of a leaf at 1100. That was called
 * from 1200, whose frame is at `caller_sp`. */
static struct scene *interrupted(uint32_t mark, uint32_t frame, uint32_t xpsr, uint32_t caller_sp)
{
    struct scene *scene = scene_new(ARCH_ARM);
    cfi_function(scene, 0x1000, 0x10);
    cfi_function(scene, 0x1100, 0x10);
    cfi_function(scene, 0x1200, 0x10);
    CFI(scene, DW_CFA_def_cfa_offset, 8, DW_CFA_offset | ARM_LR, 1, DW_CFA_offset | 4, 2);
    set_register(scene, "lr", mark);
    put_word(scene, frame + 0x14, 0x1207);
    put_word(scene, frame + 0x18, 0x1100);
    put_word(scene, frame + 0x1c, xpsr);
    put_word(scene, caller_sp + 4, ENTRY + 5);
    return scene;
}

TEST(cortex_m_passes_every_kind_of_exception_frame)
{
    enum { ON_PROCESS_STACK = 1, WITH_FPU = 2, PADDED = 4, SECURE = 8, PROCESS_SP = STACK + 0x400 };
    for (unsigned kind = 0; kind < 16; kind++) {
        uint32_t mark = 0xffffffc9 | (kind & ON_PROCESS_STACK ? 4 : 0) |
                        (kind & WITH_FPU ? 0 : 0x10) | (kind & SECURE ? 0 : 0x20);
        uint32_t frame = (kind & ON_PROCESS_STACK ? PROCESS_SP : STACK) + (kind & SECURE ? 40 : 0);
        uint32_t size = (kind & WITH_FPU ? 104 : 32) + (kind & PADDED ? 4 : 0);
        AUTO(scene) *scene =
            interrupted(mark, frame, THUMB_STATE | (kind & PADDED ? 0x200 : 0), frame + size);
        set_register(scene, "PSP", PROCESS_SP);
        assert_walk(scene, 0x1002, "1002 !1100 1206 1f04 complete");
    }
}

TEST(cortex_m_passes_an_exception_within_an_exception)
{
    AUTO(scene) *scene = interrupted(0xfffffff1, STACK + 32, THUMB_STATE, STACK + 64);
    put_word(scene, STACK + 0x14, 0xfffffff9);
    put_word(scene, STACK + 0x18, 0x1004);
    put_word(scene, STACK + 0x1c, THUMB_STATE | 15);
    assert_walk(scene, 0x1002, "1002 !1004 !1100 1206 1f04 complete");
}

TEST(cortex_m_stops_without_the_process_stack_pointer_or_a_true_frame)
{
    AUTO(scene) *scene = interrupted(0xfffffffd, STACK, 0, STACK + 32);
    assert_walk(scene, 0x1002, "1002 truncated");
    set_register(scene, "psp", STACK);
    assert_walk(scene, 0x1002, "1002 broken");
}

TEST(cortex_m_is_complete_at_the_link_registers_reset_value)
{
    AUTO(scene) *scene = interrupted(0xffffffff, STACK, 0, STACK);
    assert_walk(scene, 0x1002, "1002 complete");
}

static const char *task_symbols(void *context, uint64_t elf_addr, struct unwind_range *range)
{
    (void)context;
    *range = (struct unwind_range){elf_addr & ~UINT64_C(0xff), (elf_addr | 0xff) + 1};
    return range->start == 0x1300 ? "prvTaskExitError" : range->start == 0x1200 ? "main" : "other";
}

TEST(firmware_is_complete_at_a_tasks_entry_or_where_reset_jumped_to_main)
{
    AUTO(scene) *scene = interrupted(0x1301, STACK, 0, STACK + 32);
    scene->source.symbol_at = task_symbols;
    assert_walk(scene, 0x1102, "1102 !1300 complete");
    assert_walk(scene, 0x1202, "1202 complete");
    put_word(scene, STACK + 4, 0xdeadbeef);
    assert_walk(scene, 0x1202, "1202 broken");
    set_register(scene, "lr", 0);
    assert_walk(scene, 0x1102, "1102 broken");
}

static bool read_and_count(void *context, uint64_t address, void *to, size_t size)
{
    struct scene *scene = context;
    scene->version++;
    memcpy(to, scene->stack_bytes + (address - STACK), size);
    return true;
}

TEST(a_target_is_asked_only_for_the_words_that_the_walk_needs)
{
    AUTO(scene) *scene = interrupted(0xfffffff9, STACK, THUMB_STATE, STACK + 32);
    scene->stack = (struct stack_memory){.read = read_and_count, .context = scene};
    assert_walk(scene, 0x1002, "1002 !1100 1206 1f04 complete");
    assert_int_equal(scene->version, 4); /* pc, xPSR, and two return addresses */
}

TEST(exidx_rules_are_inline_or_in_extab_or_refused)
{
    static const uint32_t TABLE[] = {
        (0x1000 - SECTION) & INT32_MAX,      0x8001a8b0, /* sp += 8; pop {r4, lr} */
        (0x1100 - SECTION - 8) & INT32_MAX,  (0x1800 - SECTION - 12) & INT32_MAX,
        (0x1200 - SECTION - 16) & INT32_MAX, 1,
    };
    AUTO(scene) *scene = scene_new(ARCH_ARM);
    scene->source.arm_exidx = (struct unwind_bytes){(const uint8_t *)TABLE, sizeof TABLE, SECTION};
    /* sp += 0x208; vpop {d8, d9}; pop {lr} */
    PUT_CODE(scene, 0x1800, "\x01\xb2\x01\x81\x00\x84\x81\xc9");
    PUT_CODE(scene, 0x1004, "\x98\x47"); /* blx r3 */
    put_word(scene, STACK + 12, 0x1107);
    put_word(scene, STACK + 16 + 0x218, 0x1207);
    assert_walk(scene, 0x1004, "1004 1106 1206 broken");
}

TEST(rv32_mepc_serves_one_trap_only)
{
    AUTO(scene) *scene = scene_new(ARCH_RISCV32);
    cfi_function(scene, 0x1000, 0x10);
    CFI(scene, DW_CFA_def_cfa_offset, 16, DW_CFA_offset | RISCV_RA, 1);
    PUT_CODE(scene, 0x100c, "\x73\x00\x20\x30");
    cfi_function(scene, 0x1100, 0x10);
    put_word(scene, STACK + 12, ENTRY + 4);
    assert_walk(scene, 0x1004, "1004 broken");
    set_register(scene, "mepc", 0x1100);
    assert_walk(scene, 0x1004, "1004 !1100 1f04 complete");
    set_register(scene, "mepc", 0x1008);
    assert_walk(scene, 0x1004, "1004 !1008 broken");
}

RUN_TESTS(cmocka_unit_test(arm64_signatures_are_stripped_whatever_the_address_size),
          cmocka_unit_test(arm64_a_caller_cannot_have_its_return_address_in_the_link_register),
          cmocka_unit_test(arm64_finds_its_stack_pointer_again_after_generated_code),
          cmocka_unit_test(arm64_code_without_rules_keeps_its_caller_frame_or_no_frame),
          cmocka_unit_test(cortex_m_passes_every_kind_of_exception_frame),
          cmocka_unit_test(cortex_m_passes_an_exception_within_an_exception),
          cmocka_unit_test(cortex_m_stops_without_the_process_stack_pointer_or_a_true_frame),
          cmocka_unit_test(cortex_m_is_complete_at_the_link_registers_reset_value),
          cmocka_unit_test(firmware_is_complete_at_a_tasks_entry_or_where_reset_jumped_to_main),
          cmocka_unit_test(a_target_is_asked_only_for_the_words_that_the_walk_needs),
          cmocka_unit_test(exidx_rules_are_inline_or_in_extab_or_refused),
          cmocka_unit_test(rv32_mepc_serves_one_trap_only));
