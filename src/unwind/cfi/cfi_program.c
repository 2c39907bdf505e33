#include "unwind/cfi/cfi_program.h"

#include <dwarf.h>

enum {
    OPCODE_CLASS = 0xc0,
    MOST_REMEMBERED = 16,
    BOOKMARK_SPACING_BYTES = 4096,
    NO_REGISTER = UNWIND_REGISTER_COUNT,
    CFA_AARCH64_NEGATE_RA_STATE_WITH_PC = 0x2c,
};

struct bookmark {
    uint64_t elf_addr;
    const uint8_t *next;
    const struct unwind_row *row;
};

struct bookmark_list {
    VECTOR(struct bookmark) marks;
};

struct run {
    const struct cfi_section *section;
    const struct cfi_common *common;
    struct cursor in;
    uint64_t elf_addr; /* where `row` begins to hold */
    struct unwind_row *row;
    struct unwind_row initial;
    size_t remembered_count;
    struct unwind_row remembered[MOST_REMEMBERED];
};

void cfi_bookmarks_fini(struct cfi_bookmarks *bookmarks)
{
    for (struct map_entry *entry = NULL; (entry = map_next(&bookmarks->by_program, entry));) {
        struct bookmark_list *list = entry->pointer;
        if (list)
            vector_fini(&list->marks);
    }
    map_fini(&bookmarks->by_program);
    arena_fini(&bookmarks->rows);
}

static void copy_row(struct unwind_row *to, const struct unwind_row *from)
{
    memcpy(to, from, row_size(from));
}

static void advance(struct run *run, uint64_t steps)
{
    uint64_t bytes;
    if (__builtin_mul_overflow(steps, run->common->code_factor, &bytes) ||
        __builtin_add_overflow(run->elf_addr, bytes, &run->elf_addr))
        cursor_fail(&run->in);
}

static int64_t scaled(const struct run *run, uint64_t factored)
{
    return (int64_t)(factored * (uint64_t)run->common->data_factor);
}

static uint8_t read_source(struct run *run)
{
    uint64_t number = cursor_uleb(&run->in);
    return number < UNWIND_GENERAL_COUNT ? number : NO_REGISTER;
}

static struct value_rule read_expression(struct run *run, enum value_kind kind)
{
    uint64_t size = cursor_uleb(&run->in);
    return (struct value_rule){
        .kind = kind, .expression_size = size, .expression = cursor_bytes(&run->in, size)};
}

/* Vector and floating-point registers play no part in a walk. */
static void set(struct run *run, uint64_t target, struct value_rule rule)
{
    if (target < UNWIND_GENERAL_COUNT)
        row_set(run->row, target, rule);
}

static void restore(struct run *run, uint64_t target)
{
    set(run, target, row_get(&run->initial, target));
}

static struct value_rule read_value_rule(struct run *run, uint8_t opcode)
{
    struct cursor *in = &run->in;
    switch (opcode) {
    case DW_CFA_undefined:
        return (struct value_rule){.kind = VALUE_UNDEFINED};
    case DW_CFA_same_value:
        return (struct value_rule){.kind = VALUE_SAME};
    case DW_CFA_register:
        return value_of_register(read_source(run), 0);
    case DW_CFA_offset_extended:
        return value_at(scaled(run, cursor_uleb(in)));
    case DW_CFA_offset_extended_sf:
        return value_at(scaled(run, cursor_sleb(in)));
    case DW_CFA_GNU_negative_offset_extended:
        return value_at(scaled(run, -cursor_uleb(in)));
    case DW_CFA_val_offset:
        return (struct value_rule){.kind = VALUE_IS_OFFSET, .offset = scaled(run, cursor_uleb(in))};
    case DW_CFA_val_offset_sf:
        return (struct value_rule){.kind = VALUE_IS_OFFSET, .offset = scaled(run, cursor_sleb(in))};
    case DW_CFA_expression:
        return read_expression(run, VALUE_AT_EXPRESSION);
    case DW_CFA_val_expression:
        return read_expression(run, VALUE_IS_EXPRESSION);
    default:
        cursor_fail(in);
        return (struct value_rule){0};
    }
}

static void define_cfa(struct run *run, uint8_t opcode)
{
    struct value_rule *rule = &run->row->cfa;
    if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_sf)
        *rule = value_of_register(read_source(run), 0);
    else if (rule->kind == VALUE_SAME) /* for RISC-V the first rule gives only the register */
        *rule = value_of_register(NO_REGISTER, 0);
    if (rule->kind != VALUE_REGISTER_PLUS_OFFSET)
        cursor_fail(&run->in);
    else if (opcode == DW_CFA_def_cfa_register)
        rule->source = read_source(run);
    else if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_offset)
        rule->offset = (int64_t)cursor_uleb(&run->in);
    else
        rule->offset = scaled(run, cursor_sleb(&run->in));
}

static void remember(struct run *run)
{
    if (run->remembered_count == MOST_REMEMBERED)
        cursor_fail(&run->in);
    else
        copy_row(&run->remembered[run->remembered_count++], run->row);
}

static void recall(struct run *run)
{
    if (run->remembered_count == 0)
        cursor_fail(&run->in);
    else
        copy_row(run->row, &run->remembered[--run->remembered_count]);
}

static void execute_extended(struct run *run, uint8_t opcode)
{
    struct cursor *in = &run->in;
    switch (opcode) {
    case DW_CFA_nop:
    case DW_CFA_AARCH64_negate_ra_state: /* every return address is stripped, signed or not */
    case CFA_AARCH64_NEGATE_RA_STATE_WITH_PC:
        break;
    case DW_CFA_GNU_args_size:
        cursor_uleb(in);
        break;
    case DW_CFA_set_loc:
        run->elf_addr = cfi_read_address(run->section, in, run->common->address_encoding);
        break;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        advance(run, cursor_uint(in, 1U << (opcode - DW_CFA_advance_loc1)));
        break;
    case DW_CFA_remember_state:
        remember(run);
        break;
    case DW_CFA_restore_state:
        recall(run);
        break;
    case DW_CFA_restore_extended:
        restore(run, cursor_uleb(in));
        break;
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_sf:
    case DW_CFA_def_cfa_register:
    case DW_CFA_def_cfa_offset:
    case DW_CFA_def_cfa_offset_sf:
        define_cfa(run, opcode);
        break;
    case DW_CFA_def_cfa_expression:
        run->row->cfa = read_expression(run, VALUE_IS_EXPRESSION);
        break;
    default: {
        uint64_t target = cursor_uleb(in);
        set(run, target, read_value_rule(run, opcode));
    }
    }
}

static void execute(struct run *run)
{
    uint8_t opcode = cursor_u8(&run->in);
    uint8_t operand = opcode & ~OPCODE_CLASS;
    switch (opcode & OPCODE_CLASS) {
    case DW_CFA_advance_loc:
        advance(run, operand);
        break;
    case DW_CFA_offset:
        set(run, operand, value_at(scaled(run, cursor_uleb(&run->in))));
        break;
    case DW_CFA_restore:
        restore(run, operand);
        break;
    default:
        execute_extended(run, opcode);
    }
}

/* NULL for a short program, and when memory runs out. */
static struct bookmark_list *bookmarks_of(struct cfi_bookmarks *bookmarks, struct cursor program)
{
    if (cursor_left(&program) < 2 * (size_t)BOOKMARK_SPACING_BYTES)
        return NULL;
    struct map_entry *entry = map_put(&bookmarks->by_program, (uintptr_t)program.next);
    if (entry && !entry->pointer)
        entry->pointer = arena_alloc(&bookmarks->rows, sizeof(struct bookmark_list));
    return entry ? entry->pointer : NULL;
}

static void resume(struct run *run, const struct bookmark_list *list, uint64_t elf_addr)
{
    size_t count = 0;
    while (count < list->marks.count && list->marks.items[count].elf_addr <= elf_addr)
        count++;
    if (count == 0)
        return;
    const struct bookmark *mark = &list->marks.items[count - 1];
    run->elf_addr = mark->elf_addr;
    run->in.next = mark->next;
    copy_row(run->row, mark->row);
}

static void mark_if_due(const struct run *run, struct bookmark_list *list, struct arena *rows,
                        const uint8_t *program_start)
{
    size_t count = list->marks.count;
    const uint8_t *last = count ? list->marks.items[count - 1].next : program_start;
    if (run->in.next - last < BOOKMARK_SPACING_BYTES || run->remembered_count)
        return;
    struct unwind_row *row = arena_alloc(rows, row_size(run->row));
    if (!row)
        return;
    copy_row(row, run->row);
    (void)vector_push(&list->marks, (struct bookmark){run->elf_addr, run->in.next, row});
}

static bool run_common(struct run *run)
{
    row_begin(&run->initial, ROW_NONE);
    row_begin(run->row, run->common->is_signal_frame ? ROW_SIGNAL : ROW_CALL);
    run->row->return_register = run->common->return_register;
    run->remembered_count = 0;
    run->elf_addr = 0;
    run->in = run->common->program;
    while (cursor_left(&run->in))
        execute(run);
    copy_row(&run->initial, run->row);
    return !run->in.failed;
}

bool cfi_row_at(const struct cfi_section *section, const struct cfi_function *function,
                struct cfi_bookmarks *bookmarks, uint64_t elf_addr, struct unwind_row *row)
{
    struct run run; /* too large to clear for each address */
    run.section = section;
    run.common = &function->common;
    run.row = row;
    if (!run_common(&run))
        return false;
    run.in = function->program;
    run.elf_addr = function->range.start;
    struct bookmark_list *list = bookmarks_of(bookmarks, function->program);
    if (list)
        resume(&run, list, elf_addr);
    while (cursor_left(&run.in) && run.elf_addr <= elf_addr) {
        if (list)
            mark_if_due(&run, list, &bookmarks->rows, function->program.next);
        execute(&run);
    }
    if (row_get(row, row->return_register).kind == VALUE_UNDEFINED)
        row_begin(row, ROW_OUTERMOST);
    return !run.in.failed && (row->kind == ROW_OUTERMOST || row->cfa.kind != VALUE_SAME);
}
