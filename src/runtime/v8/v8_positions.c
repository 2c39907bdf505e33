#include "runtime/v8/v8_positions.h"

#include "base/bsearch.h"

void v8_positions_fini(struct v8_positions *positions)
{
    vector_fini(&positions->rows);
}

struct v8_position v8_position_of(uint64_t bits)
{
    enum { IS_EXTERNAL = 1, OFFSET_BITS = 30 }; /* an external one is a line of V8's own source */
    int32_t source_offset = (int32_t)(bits >> 1 & ((1 << OFFSET_BITS) - 1)) - 1;
    return (struct v8_position){bits & IS_EXTERNAL ? -1 : source_offset,
                                (uint16_t)(bits >> (1 + OFFSET_BITS)) - 1};
}

bool v8_positions_decode(struct v8_positions *positions, struct cursor table)
{
    uint64_t steps = 0, bits = 0;
    while (cursor_left(&table)) {
        /* Both are zigzag numbers. The first's sign only tells statements from expressions. */
        uint64_t step = cursor_uleb(&table) >> 1, change = cursor_uleb(&table);
        steps += step;
        bits += change >> 1 ^ -(change & 1);
        uint32_t code_offset = steps ? steps - 1 : 0; /* a function's entry is at -1 */
        if (table.failed || steps > INT32_MAX ||
            !vector_push(&positions->rows,
                         (struct v8_position_row){code_offset, v8_position_of(bits)}))
            return false;
    }
    return true;
}

/* The first four bytecodes are prefixes, which double or quadruple the next one's operands. */
static void skip_bytecode(struct cursor *bytecode, const struct v8_layout *layout)
{
    enum { PREFIXES = 4 };
    size_t code = cursor_u8(bytecode), scale = 0;
    if (code < PREFIXES) {
        scale = 1 + code % 2;
        code = cursor_u8(bytecode);
    }
    if (code < layout->bytecode_count)
        cursor_skip(bytecode, layout->bytecode_sizes[scale * layout->bytecode_count + code] - 1);
    else
        cursor_fail(bytecode);
}

bool v8_positions_translate(struct v8_positions *positions, const struct v8_layout *layout,
                            struct cursor bytecode, struct cursor table)
{
    uint64_t code_offset = cursor_uleb(&table);
    for (size_t i = 0; i < positions->rows.count; i++) {
        struct v8_position_row *row = &positions->rows.items[i];
        while (cursor_left(&bytecode) && cursor_offset(&bytecode) < row->code_offset) {
            skip_bytecode(&bytecode, layout);
            code_offset += cursor_uleb(&table);
        }
        row->code_offset = code_offset;
    }
    return !bytecode.failed && !table.failed;
}

struct v8_position_row *v8_positions_find(const struct v8_positions *positions,
                                          uint32_t code_offset)
{
    struct v8_position_row *rows = positions->rows.items;
    size_t count = COUNT_LEADING(i, positions->rows.count, rows[i].code_offset <= code_offset);
    return count ? &rows[count - 1] : NULL;
}
