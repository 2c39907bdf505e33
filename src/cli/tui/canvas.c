#include "cli/tui/canvas.h"

#include "base/hash.h"
#include "base/numbers.h"
#include "base/text.h"
#include "cli/table.h"

void canvas_fini(struct canvas *canvas)
{
    buffer_fini(&canvas->changes);
    buffer_fini(&canvas->line);
    buffer_fini(&canvas->safe);
    vector_fini(&canvas->shown);
}

void canvas_begin(struct canvas *canvas, struct terminal_size size, bool afresh)
{
    if (afresh || size.columns != canvas->size.columns || size.rows != canvas->size.rows)
        canvas->shown.count = 0;
    canvas->size = size;
    canvas->row = 0;
    buffer_clear(&canvas->changes);
    canvas->changes.failed |= !vector_resize(&canvas->shown, size.rows);
}

static void put_style(struct canvas *canvas, enum style style)
{
    /* Without colour, and with it. */
    static const char *const CODES[][2] = {
        [STYLE_PLAIN] = {"", ""},         [STYLE_STRONG] = {";1", ";1"},
        [STYLE_BAR] = {";1;4", ";30;42"}, [STYLE_CHOSEN] = {";7", ";7"},
        [STYLE_HOT] = {"", ";31"},        [STYLE_WARM] = {"", ";32"},
        [STYLE_QUIET] = {"", ";36"},      [STYLE_NOTICE] = {";1", ";33"},
    };
    buffer_printf(&canvas->line, "\033[0%sm", CODES[style][canvas->has_colour]);
}

void canvas_begin_line(struct canvas *canvas, enum style style)
{
    buffer_clear(&canvas->line);
    canvas->column = 0;
    canvas->line_style = style;
    put_style(canvas, style);
}

void canvas_pad(struct canvas *canvas, unsigned column)
{
    for (; canvas->column < MIN(column, canvas->size.columns); canvas->column++)
        buffer_put_byte(&canvas->line, ' ');
}

void canvas_end_line(struct canvas *canvas)
{
    canvas_pad(canvas, canvas->size.columns);
    canvas->changes.failed |= canvas->line.failed || canvas->safe.failed;
    unsigned row = canvas->row++;
    if (row >= canvas->shown.count || canvas->changes.failed)
        return;
    uint64_t hash = hash_bytes(canvas->line.bytes, canvas->line.size);
    if (canvas->shown.items[row] != hash)
        buffer_printf(&canvas->changes, "\033[%u;1H%s", row + 1, buffer_text(&canvas->line));
    canvas->shown.items[row] = hash;
}

static void put_safe(struct canvas *canvas, enum style style, const char *text)
{
    bool is_styled = style != STYLE_PLAIN && canvas->line_style == STYLE_PLAIN;
    if (is_styled)
        put_style(canvas, style);
    for (const char *next = text; *text; text = next) {
        size_t width = text_pass_width(&next);
        if (canvas->column + width > canvas->size.columns) {
            canvas_pad(canvas, canvas->size.columns);
            break;
        }
        buffer_put(&canvas->line, text, (size_t)(next - text));
        canvas->column += (unsigned)width;
    }
    if (is_styled)
        put_style(canvas, STYLE_PLAIN);
}

static const char *make_safe(struct canvas *canvas, const char *text)
{
    buffer_clear(&canvas->safe);
    text_put_safe(&canvas->safe, text);
    return buffer_text(&canvas->safe);
}

void canvas_text(struct canvas *canvas, enum style style, const char *text)
{
    put_safe(canvas, style, make_safe(canvas, text));
}

void canvas_textf(struct canvas *canvas, enum style style, const char *format, ...)
{
    SCOPED(buffer) text = {0};
    va_list args;
    va_start(args, format);
    buffer_vprintf(&text, format, args);
    va_end(args);
    canvas_text(canvas, style, buffer_text(&text));
    canvas->changes.failed |= text.failed;
}

void canvas_fitted(struct canvas *canvas, enum style style, const char *text, unsigned width)
{
    SCOPED(buffer) fitted = {0};
    AUTO(output) *out = output_to_memory(&fitted, NULL);
    if (out)
        output_fitted(out, make_safe(canvas, text), width);
    canvas->changes.failed |= !out || !output_flush(out, NULL);
    put_safe(canvas, style, buffer_text(&fitted));
}
