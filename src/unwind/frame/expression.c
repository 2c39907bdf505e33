#include "unwind/frame/expression.h"

#include <dwarf.h>

enum { MOST_VALUES = 64, MOST_OPERATIONS = 1024 };

/* A fault of any kind fails `code`, which stops the evaluation. */
struct evaluation {
    struct frame_state *frame;
    struct cursor code;
    size_t count;
    uint64_t values[MOST_VALUES];
};

static void push(struct evaluation *run, uint64_t value)
{
    if (run->count == MOST_VALUES)
        cursor_fail(&run->code);
    else
        run->values[run->count++] = machine_word(run->frame->machine, value);
}

static uint64_t peek(struct evaluation *run, size_t depth)
{
    if (depth < run->count)
        return run->values[run->count - 1 - depth];
    cursor_fail(&run->code);
    return 0;
}

static uint64_t pop(struct evaluation *run)
{
    uint64_t value = peek(run, 0);
    run->count -= run->count > 0;
    return value;
}

static int64_t as_signed(const struct evaluation *run, uint64_t value)
{
    return sign_extend(value, run->frame->machine->word_size * 8);
}

static void push_register(struct evaluation *run, uint64_t number)
{
    uint64_t offset = cursor_sleb(&run->code), value;
    if (number == run->frame->machine->dwarf_pc)
        number = UNWIND_PC;
    else if (number >= UNWIND_GENERAL_COUNT)
        cursor_fail(&run->code);
    if (!run->code.failed && frame_get(run->frame, number, &value))
        push(run, value + offset);
    else
        cursor_fail(&run->code);
}

static void push_memory(struct evaluation *run, unsigned size)
{
    uint64_t address = pop(run), value;
    if (!run->code.failed && size - 1 < sizeof value &&
        frame_read(run->frame, address, size, &value))
        push(run, value);
    else
        cursor_fail(&run->code);
}

/* The opcodes go const1u, const1s, const2u and so on. */
static void push_constant(struct evaluation *run, unsigned form)
{
    unsigned size = 1U << form / 2;
    uint64_t value = cursor_uint(&run->code, size);
    push(run, form % 2 ? (uint64_t)sign_extend(value, size * 8) : value);
}

static void branch(struct evaluation *run, bool taken)
{
    int16_t distance = (int16_t)cursor_u16(&run->code);
    if (taken)
        cursor_seek(&run->code, cursor_offset(&run->code) + distance);
}

/* Moves the top value below the `count - 1` that follow it. */
static void rotate(struct evaluation *run, size_t count)
{
    uint64_t top = peek(run, 0);
    peek(run, count - 1);
    if (run->code.failed)
        return;
    uint64_t *lowest = &run->values[run->count - count];
    memmove(lowest + 1, lowest, (count - 1) * sizeof *lowest);
    *lowest = top;
}

static uint64_t combine(struct evaluation *run, uint8_t opcode, uint64_t a, uint64_t b)
{
    int64_t signed_a = as_signed(run, a), signed_b = as_signed(run, b);
    switch (opcode) {
    case DW_OP_and:
        return a & b;
    case DW_OP_or:
        return a | b;
    case DW_OP_xor:
        return a ^ b;
    case DW_OP_plus:
        return a + b;
    case DW_OP_minus:
        return a - b;
    case DW_OP_mul:
        return a * b;
    case DW_OP_shl:
        return b < 64 ? a << b : 0;
    case DW_OP_shr:
        return b < 64 ? a >> b : 0;
    case DW_OP_shra:
        return signed_a >> (b < 64 ? b : 63);
    case DW_OP_eq:
        return a == b;
    case DW_OP_ne:
        return a != b;
    case DW_OP_lt:
        return signed_a < signed_b;
    case DW_OP_le:
        return signed_a <= signed_b;
    case DW_OP_gt:
        return signed_a > signed_b;
    case DW_OP_ge:
        return signed_a >= signed_b;
    default:
        break;
    }
    if (opcode == DW_OP_div && signed_b != 0)
        return signed_b == -1 ? -a : (uint64_t)(signed_a / signed_b);
    if (opcode == DW_OP_mod && b != 0)
        return a % b;
    cursor_fail(&run->code);
    return 0;
}

static void calculate(struct evaluation *run, uint8_t opcode)
{
    uint64_t top = pop(run);
    if (opcode == DW_OP_plus_uconst)
        push(run, top + cursor_uleb(&run->code));
    else if (opcode == DW_OP_not)
        push(run, ~top);
    else if (opcode == DW_OP_neg)
        push(run, -top);
    else if (opcode == DW_OP_abs)
        push(run, as_signed(run, top) < 0 ? -top : top);
    else
        push(run, combine(run, opcode, pop(run), top));
}

static void execute(struct evaluation *run, uint8_t opcode)
{
    switch (opcode) {
    case DW_OP_nop:
        break;
    case DW_OP_lit0 ... DW_OP_lit31:
        push(run, opcode - DW_OP_lit0);
        break;
    case DW_OP_const1u ... DW_OP_const8s:
        push_constant(run, opcode - DW_OP_const1u);
        break;
    case DW_OP_constu:
        push(run, cursor_uleb(&run->code));
        break;
    case DW_OP_consts:
        push(run, cursor_sleb(&run->code));
        break;
    case DW_OP_breg0 ... DW_OP_breg31:
        push_register(run, opcode - DW_OP_breg0);
        break;
    case DW_OP_bregx:
        push_register(run, cursor_uleb(&run->code));
        break;
    case DW_OP_deref:
        push_memory(run, run->frame->machine->word_size);
        break;
    case DW_OP_deref_size:
        push_memory(run, cursor_u8(&run->code));
        break;
    case DW_OP_dup:
    case DW_OP_over:
        push(run, peek(run, opcode == DW_OP_over));
        break;
    case DW_OP_pick:
        push(run, peek(run, cursor_u8(&run->code)));
        break;
    case DW_OP_drop:
        pop(run);
        break;
    case DW_OP_swap:
    case DW_OP_rot:
        rotate(run, opcode == DW_OP_swap ? 2 : 3);
        break;
    case DW_OP_skip:
    case DW_OP_bra:
        branch(run, opcode == DW_OP_skip || pop(run) != 0);
        break;
    default:
        calculate(run, opcode);
    }
}

bool expression_evaluate(struct frame_state *frame, struct cursor code, const uint64_t *initial,
                         uint64_t *result)
{
    struct evaluation run; /* its values need no clearing */
    run.frame = frame;
    run.code = code;
    run.count = 0;
    frame->end = WALK_BROKEN; /* unless a failed read knows better */
    if (initial)
        push(&run, *initial);
    for (unsigned done = 0; cursor_left(&run.code); done++) {
        if (done == MOST_OPERATIONS)
            return false;
        execute(&run, cursor_u8(&run.code));
    }
    *result = pop(&run);
    return !run.code.failed;
}
