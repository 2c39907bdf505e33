#include "runtime/cpython/python_lines.h"

static int64_t signed_byte(struct cursor *table)
{
    return (cursor_u8(table) ^ 0x80) - 0x80;
}

/* 3.9: pairs of steps, in bytes and in lines, each to the start of another line. */
static int64_t by_line_starts(struct cursor table, int64_t line, uint32_t offset)
{
    for (uint64_t start = 0; cursor_left(&table) >= 2 && (start += cursor_u8(&table)) <= offset;)
        line += signed_byte(&table);
    return line;
}

/* 3.10: pairs of a range's length and the step to its line. */
static int64_t by_ranges(struct cursor table, int64_t line, uint32_t offset)
{
    enum { NO_LINE = -128 };
    for (uint64_t end = 0; cursor_left(&table) >= 2;) {
        end += cursor_u8(&table);
        int64_t step = signed_byte(&table);
        line += step == NO_LINE ? 0 : step;
        if (offset < end)
            return step == NO_LINE ? 0 : line;
    }
    return 0;
}

/* Groups of six bits, lowest first, and the very lowest bit is the sign. */
static int64_t read_step(struct cursor *table)
{
    uint64_t value = 0;
    for (unsigned shift = 0, byte = 64; byte & 64 && shift < 36; shift += 6)
        value |= (uint64_t)((byte = cursor_u8(table)) & 63) << shift;
    return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

/* From 3.11 on: only the first byte of an entry has its top bit. It holds a form and a length. */
static int64_t by_locations(struct cursor table, int64_t line, uint32_t offset)
{
    enum { SAME_LINE = 10, NO_COLUMNS = 13, LONG_FORM = 14, NO_LINE = 15 };
    for (uint64_t end = 0; cursor_left(&table);) {
        unsigned head = cursor_u8(&table), form = head >> 3 & 15;
        if (head < 128)
            continue;
        if (form == NO_COLUMNS || form == LONG_FORM)
            line += read_step(&table);
        else if (form > SAME_LINE && form != NO_LINE)
            line += form - SAME_LINE;
        end += 2 * (uint64_t)((head & 7) + 1);
        if (offset < end)
            return form == NO_LINE ? 0 : line;
    }
    return 0;
}

uint32_t python_line_at(unsigned minor, struct cursor table, uint32_t first_line, uint32_t offset)
{
    int64_t line = minor == 9    ? by_line_starts(table, first_line, offset)
                   : minor == 10 ? by_ranges(table, first_line, offset)
                                 : by_locations(table, first_line, offset);
    return line > 0 && line <= INT32_MAX ? (uint32_t)line : 0;
}
