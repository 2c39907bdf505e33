#include "runtime/v8/v8_maglev.h"

#include "base/numbers.h"

enum { EXIT_BYTES = 4 };

struct search {
    const struct v8_maglev_code *code;
    VECTOR(struct v8_position) exits;
    struct v8_positions marks; /* each at the last byte of its instruction */
};

static void search_fini(struct search *search)
{
    vector_fini(&search->exits);
    v8_positions_fini(&search->marks);
}

/* Relocations are written backwards, so the last exit's come first. A number is followed by two
 * bytes: the distance from the last address, and what it stands for. */
static int32_t relocated_number(struct cursor *in, unsigned size)
{
    int32_t number = (int32_t)cursor_uint(in, size);
    cursor_skip(in, 2);
    return number;
}

static bool read_exits(struct search *search)
{
    struct cursor in = search->code->relocations;
    in.big_endian = true;
    size_t count = (size_t)cursor_u32(&in) + 1;
    cursor_seek(&in, 0);
    if (count > cursor_left(&in) || !vector_resize(&search->exits, count))
        return false;
    while (count--) {
        if ((size_t)relocated_number(&in, sizeof(int32_t)) != count)
            return false;
        relocated_number(&in, 1); /* the reason */
        search->exits.items[count].inlining = relocated_number(&in, sizeof(int32_t));
        search->exits.items[count].source_offset = relocated_number(&in, sizeof(int32_t));
    }
    return !in.failed;
}

static bool mark(struct search *search, uint64_t end_offset, uint64_t exit)
{
    return exit >= search->exits.count || !end_offset ||
           vector_push(&search->marks.rows,
                       (struct v8_position_row){end_offset - 1, search->exits.items[exit]});
}

/* A check is a conditional jump to its exit. Other bytes hardly ever happen to lead to one. */
static bool mark_checks(struct search *search)
{
    enum { ESCAPE = 0x0f, JUMP_IF = 0x80, CONDITION_MASK = 0x0f };
    struct cursor in = search->code->instructions;
    for (in = cursor_slice(&in, search->code->exits_offset); cursor_left(&in);) {
        if (cursor_u8(&in) != ESCAPE)
            continue;
        struct cursor jump = in;
        bool is_jump = (cursor_u8(&jump) & ~CONDITION_MASK) == JUMP_IF;
        uint32_t distance = cursor_u32(&jump);
        uint64_t target = cursor_offset(&jump) + distance - search->code->exits_offset;
        if (is_jump && target % EXIT_BYTES == 0 &&
            !mark(search, cursor_offset(&jump), target / EXIT_BYTES))
            return false;
    }
    return true;
}

static uint64_t packed_number(struct cursor *in, unsigned size)
{
    uint64_t number = 0;
    for (unsigned i = 0; i < size; i++)
        number |= (uint64_t)cursor_u8(in) << 8 * i;
    return number;
}

/* A safepoint is a return address, its exit's number plus 1, that exit's address, and then what the
 * collector needs. */
static bool mark_calls(struct search *search, const struct v8_version *version)
{
    enum { HEADER_BYTES = 16, HAS_EXITS = 1, SIZE_MASK = 7 };
    struct cursor in = search->code->instructions;
    cursor_seek(&in, (uint64_t)search->code->size + version->safepoint_count);
    uint32_t count = cursor_u32(&in), sizes = cursor_u32(&in);
    unsigned registers_size = sizes >> 1 & SIZE_MASK, address_size = sizes >> 4 & SIZE_MASK;
    cursor_seek(&in, (uint64_t)search->code->size + HEADER_BYTES);
    for (uint32_t i = 0; sizes & HAS_EXITS && i < count && !in.failed; i++) {
        uint64_t return_offset = packed_number(&in, address_size);
        if (!mark(search, return_offset, packed_number(&in, sizes >> 7 & SIZE_MASK) - 1))
            return false;
        cursor_skip(&in, address_size + 1 + registers_size);
    }
    return !in.failed;
}

/* `position`, or that of the call on the way to it which is in the same function as `other`. An
 * inlined call has a higher number than those around it. */
static struct v8_position lift(struct cursor inlinings, struct v8_position position,
                               struct v8_position other)
{
    for (int i = 0; i < 2 * V8_MOST_INLINED && position.inlining != other.inlining; i++) {
        struct v8_position *inner = position.inlining > other.inlining ? &position : &other;
        cursor_seek(&inlinings, (uint64_t)inner->inlining * sizeof(struct v8_inlining));
        *inner = v8_position_of(cursor_u64(&inlinings));
    }
    return position;
}

static int compare_rows(const void *a, const void *b)
{
    const struct v8_position_row *first = a, *second = b;
    return COMPARE(first->code_offset, second->code_offset);
}

bool v8_maglev_positions(struct v8_positions *positions, const struct v8_version *version,
                         const struct v8_maglev_code *code)
{
    const struct v8_position outermost = {-1, -1};
    SCOPED(search) search = {code};
    if (!read_exits(&search) || !mark_checks(&search) || !mark_calls(&search, version))
        return false;
    vector_sort(&search.marks.rows, compare_rows);
    for (size_t i = 0; i < search.marks.rows.count; i++) {
        const struct v8_position_row *row = &search.marks.rows.items[i];
        struct v8_position after = i + 1 < search.marks.rows.count
                                       ? lift(code->inlinings, row[1].position, row->position)
                                       : lift(code->inlinings, row->position, outermost);
        if (!vector_push(&positions->rows, *row) ||
            !vector_push(&positions->rows, (struct v8_position_row){row->code_offset + 1, after}))
            return false;
    }
    return true;
}
