#include "cli/table.h"

#include <stdio.h>
#include <wchar.h>

#include "base/numbers.h"
#include "base/text.h"
#include "cli/console.h"

enum { GAP = 2, NARROWEST = 12, WIDEST_PADDED = 60 };

void table_fini(struct table *table)
{
    buffer_fini(&table->text);
    vector_fini(&table->cells);
}

void table_cell(struct table *table, const char *text)
{
    table->text.failed |= !vector_push(&table->cells, table->text.size);
    text_put_safe(&table->text, text);
    buffer_put_byte(&table->text, 0);
}

void table_cell_buffer(struct table *table, struct buffer *text)
{
    table_cell(table, buffer_text(text));
    table->text.failed |= text->failed;
}

void table_cellf(struct table *table, const char *format, ...)
{
    SCOPED(buffer) text = {0};
    va_list args;
    va_start(args, format);
    buffer_vprintf(&text, format, args);
    va_end(args);
    table_cell_buffer(table, &text);
}

void table_cell_count(struct table *table, uint64_t count)
{
    table_cell(table, quantity_count((int64_t)count).text);
}

void table_cell_duration(struct table *table, int64_t duration_ns)
{
    table_cell(table, quantity_duration((double)duration_ns).text);
}

size_t text_pass_width(const char **text)
{
    uint32_t character = text_decode(text);
    int width = character < 0x80 ? 1 : wcwidth((wchar_t)character);
    return width < 0 ? 1 : (size_t)width;
}

size_t text_width(const char *text)
{
    size_t width = 0;
    while (*text)
        width += text_pass_width(&text);
    return width;
}

size_t output_fitted(struct output *out, const char *text, size_t width)
{
    size_t left = text_width(text);
    if (left <= width || width < 4) {
        output_text(out, text);
        return left;
    }
    const char *next = text;
    size_t head = 0;
    while (head + 1 < (width - 2) / 2)
        head += text_pass_width(&next);
    output_write(out, text, (size_t)(next - text));
    output_text(out, "..");
    for (left -= head; head + 2 + left > width;)
        left -= text_pass_width(&next);
    output_text(out, next);
    return head + 2 + left;
}

struct layout {
    size_t count;
    size_t widths[MOST_TABLE_COLUMNS];
    bool cuts; /* only for a terminal: a pipe gets whole names */
};

const char *table_cell_text(const struct table *table, size_t cell)
{
    return (const char *)table->text.bytes + table->cells.items[cell];
}

static void shrink_to(struct layout *layout, const struct table *table, size_t width)
{
    size_t total = GAP * (layout->count - 1);
    for (size_t i = 0; i < layout->count; i++)
        total += layout->widths[i];
    for (; total > width; total--) {
        size_t *widest = NULL;
        for (size_t i = 0; i < layout->count; i++)
            if (table->columns[i].align == ALIGN_SHRINK &&
                layout->widths[i] > (widest ? *widest : NARROWEST))
                widest = &layout->widths[i];
        if (!widest)
            return;
        --*widest;
    }
}

static struct layout lay_out(const struct table *table, const struct output *out)
{
    struct layout layout = {.cuts = output_is_terminal(out)};
    do
        layout.widths[layout.count] = strlen(table->columns[layout.count].title);
    while (table->columns[++layout.count].title);

    size_t line_width = layout.cuts ? terminal_width(STDOUT_FILENO) : WIDEST_PADDED;
    for (size_t cell = 0; cell < table->cells.count; cell++) {
        size_t *width = &layout.widths[cell % layout.count];
        size_t needed = text_width(table_cell_text(table, cell));
        *width = MAX(*width, MIN(needed, MAX(line_width, WIDEST_PADDED)));
    }
    if (layout.cuts)
        shrink_to(&layout, table, line_width);
    return layout;
}

/* Padding is owed until more text follows, so that no line ends in spaces. */
static void print_cell(struct output *out, const struct table *table, const struct layout *layout,
                       size_t column, const char *text, size_t *owed)
{
    enum table_align align = table->columns[column].align;
    size_t width = layout->widths[column];
    size_t used = text_width(text);
    if (align == ALIGN_RIGHT && used < width) {
        *owed += width - used;
        width = used;
    }
    if (used) {
        output_printf(out, "%*s", (int)*owed, "");
        *owed = 0;
        used = output_fitted(out, text, layout->cuts && align == ALIGN_SHRINK ? width : SIZE_MAX);
    }
    *owed += GAP + (used < width ? width - used : 0);
}

void table_print(struct table *table, struct output *out)
{
    if (table->text.failed) {
        output_buffer(out, &table->text);
        return;
    }
    struct layout layout = lay_out(table, out);
    bool bold = layout.cuts && terminal_has_colour(STDOUT_FILENO);
    size_t owed = 0;
    output_text(out, bold ? "\033[1m" : "");
    for (size_t column = 0; column < layout.count; column++)
        print_cell(out, table, &layout, column, table->columns[column].title, &owed);
    output_text(out, bold ? "\033[0m" : "");
    for (size_t cell = 0; cell < table->cells.count;) {
        output_char(out, '\n');
        owed = 0;
        for (size_t column = 0; column < layout.count && cell < table->cells.count; column++)
            print_cell(out, table, &layout, column, table_cell_text(table, cell++), &owed);
    }
    output_char(out, '\n');
}

struct quantity quantity_weight(const struct profile *profile, const struct event *event,
                                int64_t weight)
{
    static const struct {
        const char *unit;
        double ns;
    } TIMES[] = {
        {UNIT_NANOSECONDS, 1}, {"microseconds", 1e3}, {"milliseconds", 1e6}, {"seconds", 1e9}};
    const char *unit = profile_text(profile, event->unit);
    double value = (double)weight / (double)event->scale;
    for (size_t i = 0; i < COUNT_OF(TIMES); i++)
        if (text_equal(unit, TIMES[i].unit))
            return quantity_duration(value * TIMES[i].ns);
    if (text_equal(unit, UNIT_BYTES))
        return quantity_bytes(value);
    if (weight % (int64_t)event->scale == 0)
        return quantity_count(weight / (int64_t)event->scale);
    struct quantity result;
    snprintf(result.text, sizeof result.text, "%.10g", value);
    return result;
}
