/* Call frame instructions and expressions, sound and damaged. */
#include <dwarf.h>

#include "base/numbers.h"
#include "base/vector.h"
#include "support/c/made_up_code.h"

enum { RBP = 6, RSP = 7, RIP = 16, CALLER = ENTRY + 1 };

/* One function at 1000. Each word of the stack returns to the entry, and tells its own place. */
static struct scene *one_function(void)
{
    struct scene *scene = scene_new(ARCH_X86_64);
    cfi_function(scene, CODE, ENTRY - CODE - 1);
    for (unsigned i = 0; i < 100; i++)
        put_word(scene, STACK + 8 * i, CALLER + i);
    return scene;
}

/* In bytes; 0 if the walk finds no caller. */
static uint64_t frame_size_at(struct scene *scene, uint64_t pc)
{
    const struct unwind_frames *frames = scene_walk(scene, pc);
    assert_int_equal(frames->end == WALK_COMPLETE, frames->count == 2);
    return frames->count == 2 ? (frames->items[1].runtime_addr - CALLER + 1) * 8 : 0;
}

TEST(each_row_holds_from_its_address_to_the_next)
{
    AUTO(scene) *scene = one_function();
    CFI(scene, DW_CFA_advance_loc | 1, DW_CFA_def_cfa_offset, 16, DW_CFA_remember_state);
    CFI(scene, DW_CFA_advance_loc1, 0x10, DW_CFA_def_cfa_offset_sf, 0x7d);
    CFI(scene, DW_CFA_advance_loc2, 0, 1, DW_CFA_restore_state, DW_CFA_GNU_args_size, 8);
    CFI(scene, DW_CFA_advance_loc4, 1, 0, 0, 0, DW_CFA_def_cfa_register, RBP);
    CFI(scene, DW_CFA_advance_loc | 1, DW_CFA_offset_extended_sf, RIP, 2, DW_CFA_offset | 40, 1);
    CFI(scene, DW_CFA_advance_loc | 1, DW_CFA_restore | RIP);
    set_register(scene, "rbp", STACK + 64);
    static const uint16_t SIZES[][2] = {{0x1000, 8},  {0x1001, 16}, {0x1010, 16},
                                        {0x1011, 24}, {0x1110, 24}, {0x1111, 16},
                                        {0x1112, 80}, {0x1113, 72}, {0x1114, 80}};
    for (size_t i = 0; i < COUNT_OF(SIZES); i++)
        assert_int_equal(frame_size_at(scene, SIZES[i][0]), SIZES[i][1]);
}

TEST(a_long_program_gives_the_same_rows_in_any_order)
{
    enum { ROWS = 3000 };
    AUTO(scene) *scene = one_function();
    for (unsigned i = 0; i < ROWS; i++) {
        CFI(scene, DW_CFA_def_cfa_offset, 8 + i % 13 * 8, DW_CFA_advance_loc | 1);
        CFI(scene, DW_CFA_remember_state, DW_CFA_def_cfa_offset, 0, DW_CFA_restore_state);
    }
    for (uint64_t seed = 1; seed < 500;) {
        uint64_t row = random_below(&seed, ROWS);
        assert_int_equal(frame_size_at(scene, CODE + row), 8 + row % 13 * 8);
    }
}

/* The value of an expression, as the number of words in the frame; 0 if it fails. */
static uint64_t value_of(const uint8_t *code, uint8_t size)
{
    AUTO(scene) *scene = one_function();
    CFI(scene, DW_CFA_def_cfa_expression, size + 5);
    cfi_add(scene, code, size);
    CFI(scene, DW_OP_lit8, DW_OP_mul, DW_OP_breg7, 0, DW_OP_plus);
    return frame_size_at(scene, CODE + 3) / 8;
}
#define VALUE_OF(...) value_of((uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__}))

TEST(expressions_calculate)
{
    assert_int_equal(VALUE_OF(DW_OP_lit9, DW_OP_lit2, DW_OP_minus), 7);
    assert_int_equal(VALUE_OF(DW_OP_const1s, 0xf7, DW_OP_lit2, DW_OP_div, DW_OP_neg), 4);
    assert_int_equal(VALUE_OF(DW_OP_const2u, 9, 1, DW_OP_lit10, DW_OP_mod), 5);
    assert_int_equal(VALUE_OF(DW_OP_consts, 0x70, DW_OP_lit2, DW_OP_shra, DW_OP_abs), 4);
    assert_int_equal(VALUE_OF(DW_OP_lit0, DW_OP_not, DW_OP_constu, 61, DW_OP_shr), 7);
    assert_int_equal(VALUE_OF(DW_OP_lit3, DW_OP_lit2, DW_OP_shl, DW_OP_lit5, DW_OP_xor), 9);
    assert_int_equal(VALUE_OF(DW_OP_consts, 0x7f, DW_OP_lit0, DW_OP_lt, DW_OP_plus_uconst, 4), 5);
    assert_int_equal(VALUE_OF(DW_OP_breg16, 0, DW_OP_lit15, DW_OP_and), 3);
    assert_int_equal(VALUE_OF(DW_OP_bregx, RSP, 16, DW_OP_deref_size, 1), 3);
}

TEST(expressions_shuffle_and_branch)
{
    assert_int_equal(VALUE_OF(DW_OP_lit1, DW_OP_lit2, DW_OP_lit3, DW_OP_rot), 2);
    assert_int_equal(VALUE_OF(DW_OP_lit1, DW_OP_lit2, DW_OP_lit3, DW_OP_rot, DW_OP_pick, 2), 3);
    assert_int_equal(VALUE_OF(DW_OP_lit1, DW_OP_lit2, DW_OP_swap, DW_OP_over), 2);
    assert_int_equal(VALUE_OF(DW_OP_lit5, DW_OP_dup, DW_OP_bra, 1, 0, DW_OP_lit6), 5);
    assert_int_equal(VALUE_OF(DW_OP_lit5, DW_OP_lit0, DW_OP_bra, 1, 0, DW_OP_lit6), 6);
}

TEST(a_faulty_expression_gives_no_frame)
{
    assert_int_equal(VALUE_OF(DW_OP_lit1, DW_OP_skip, 0xfd, 0xff), 0);
    assert_int_equal(VALUE_OF(DW_OP_lit1, DW_OP_skip, 0xfc, 0xff), 0);
    assert_int_equal(VALUE_OF(DW_OP_lit1, DW_OP_skip, 0x00, 0x80), 0);
    assert_int_equal(VALUE_OF(DW_OP_lit1, DW_OP_lit0, DW_OP_div), 0);
    assert_int_equal(VALUE_OF(DW_OP_lit1, DW_OP_plus), 0);
    assert_int_equal(VALUE_OF(DW_OP_lit1, DW_OP_rot), 0);
    assert_int_equal(VALUE_OF(DW_OP_bregx, 99, 0), 0);
    assert_int_equal(VALUE_OF(DW_OP_breg7, 0, DW_OP_deref_size, 9), 0);
    assert_int_equal(VALUE_OF(DW_OP_lit1, DW_OP_lit1, DW_OP_call_ref), 0);
}

TEST(faulty_instructions_give_no_frame)
{
    static const uint8_t FAULTS[][20] = {
        {DW_CFA_restore_state},
        {0x3f},
        {DW_CFA_def_cfa, 99, 8},
        {DW_CFA_register, RIP, 99},
        {DW_CFA_def_cfa_expression, 100},
        {DW_CFA_same_value, RIP},
        "\x0a\x0a\x0a\x0a\x0a\x0a\x0a\x0a\x0a\x0a\x0a\x0a\x0a\x0a\x0a\x0a\x0a", /* remember_state */
    };
    for (size_t i = 0; i < COUNT_OF(FAULTS); i++) {
        AUTO(scene) *scene = one_function();
        cfi_add(scene, FAULTS[i], sizeof FAULTS[i]);
        assert_int_equal(frame_size_at(scene, CODE + 3), 0);
    }
}

static struct unwind_bytes debug_frame(void *context)
{
    static const uint8_t BYTES[] =
        "\x10\0\0\0\xff\xff\xff\xff\x04\0\x08\0\x01\x78\x10\x0c\x07\x08\x90\x01"
        "\x16\0\0\0\0\0\0\0"
        "\0\x11\0\0\0\0\0\0\x10\0\0\0\0\0\0\0\x0e\x18" /* 1100 to 1110: 24 bytes */
        "\x16\0\0\0\0\0\0\0"
        "\0\0\0\0\0\0\0\0\0\x18\0\0\0\0\0\0\x0e\x20"; /* discarded, and so at 0 */
    ((struct scene *)context)->version++;
    return (struct unwind_bytes){BYTES, sizeof BYTES - 1};
}

TEST(debug_frame_is_loaded_once_for_what_eh_frame_lacks)
{
    AUTO(scene) *scene = scene_new(ARCH_X86_64);
    cfi_function(scene, 0x1000, 0x10);
    cfi_function(scene, ENTRY, 0x10);
    scene->source.load_debug_frame = debug_frame;
    put_word(scene, STACK, CALLER);
    put_word(scene, STACK + 16, CALLER + 2);
    put_word(scene, STACK + 24, CALLER + 3);
    assert_int_equal(frame_size_at(scene, 0x1002), 8);
    assert_int_equal(scene->version, 0);
    assert_int_equal(frame_size_at(scene, 0x1102), 24);
    assert_int_equal(frame_size_at(scene, 0x1050), 0);
    assert_int_equal(scene->version, 1);

    struct unwind_range range;
    assert_true(unwind_table_function(scene->table, 0x110f, &range));
    assert_true(range.start == 0x1100 && range.end == 0x1110);
    assert_true(unwind_table_function(scene->table, 0x1110, &range) && range.start == 0x1110);
}

/* In a block of its own size, so that a sanitizer sees any read past it. */
static uint8_t *cut_table(struct scene *scene, size_t size)
{
    uint8_t *bytes = array_new(size, 1);
    require(bytes);
    scene->source.eh_frame = (struct unwind_bytes){memcpy(bytes, scene->cfi, size), size, SECTION};
    return bytes;
}

TEST(a_table_cut_at_any_byte_gives_the_right_frame_or_none)
{
    for (size_t size = 0, whole = 1; size <= whole; size++) {
        AUTO(scene) *scene = one_function();
        CFI(scene, DW_CFA_def_cfa_offset, 16, DW_CFA_advance_loc | 1, DW_CFA_def_cfa_offset, 40);
        whole = scene->cfi_size;
        AUTO_FREE uint8_t *bytes = cut_table(scene, size);
        assert_int_equal(frame_size_at(scene, CODE + 3), size == whole ? 40 : 0);
    }
}

static void fill_with_noise(struct scene *scene, uint64_t *seed)
{
    for (size_t i = 0; i < sizeof scene->code; i++)
        scene->code[i] = random_next(seed);
    for (uint64_t offset = 0; offset < 1024; offset += 8)
        put_word(scene, STACK + offset, (offset % 16 ? CODE : STACK) + random_below(seed, 0x1000));
    for (uint32_t start = CODE; start < CODE + 0x800; start += 0x100) {
        cfi_function(scene, start, 0x100);
        for (unsigned i = 0; i < 6; i++)
            CFI(scene, random_below(seed, random_below(seed, 4) ? 0x18 : 0x100));
    }
    for (unsigned i = 0; i < 3; i++)
        scene->cfi[random_below(seed, scene->cfi_size)] = random_next(seed);
}

TEST(noise_for_tables_code_and_stack_gives_frames_only_in_code)
{
    static const enum arch ARCHES[] = {ARCH_X86_64, ARCH_ARM64, ARCH_ARM, ARCH_RISCV32,
                                       ARCH_RISCV64};
    uint64_t seed = 1;
    for (unsigned round = 0; round < 400; round++) {
        AUTO(scene) *scene = scene_new(ARCHES[round % COUNT_OF(ARCHES)]);
        fill_with_noise(scene, &seed);
        AUTO_FREE uint8_t *bytes = cut_table(scene, scene->cfi_size);
        scene->source.arm_exidx = (struct unwind_bytes){scene->code, round % 64, CODE};
        scene->source.stubs[0] = (struct unwind_bytes){scene->code, 40, CODE};
        for (unsigned i = 0; i < 40; i++) {
            const struct unwind_frames *frames =
                scene_walk(scene, CODE + random_below(&seed, 4096));
            assert_in_range(frames->count, 1, 200);
            for (size_t j = 0; j < frames->count; j++)
                assert_in_range(frames->items[j].runtime_addr, CODE, CODE_END);
        }
    }
}

RUN_TESTS(cmocka_unit_test(each_row_holds_from_its_address_to_the_next),
          cmocka_unit_test(a_long_program_gives_the_same_rows_in_any_order),
          cmocka_unit_test(expressions_calculate), cmocka_unit_test(expressions_shuffle_and_branch),
          cmocka_unit_test(a_faulty_expression_gives_no_frame),
          cmocka_unit_test(faulty_instructions_give_no_frame),
          cmocka_unit_test(debug_frame_is_loaded_once_for_what_eh_frame_lacks),
          cmocka_unit_test(a_table_cut_at_any_byte_gives_the_right_frame_or_none),
          cmocka_unit_test(noise_for_tables_code_and_stack_gives_frames_only_in_code));
