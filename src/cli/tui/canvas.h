/*
 * A screen's lines, made of anybody's text, and the bytes that take a terminal from the last screen
 * to this one. Nothing is erased and only changed lines are sent, so nothing flickers.
 */
#pragma once

#include "base/vector.h"
#include "cli/tui/terminal.h"
#include "io/output.h"

enum style {
    STYLE_PLAIN,
    STYLE_STRONG,
    STYLE_BAR,
    STYLE_CHOSEN,
    STYLE_HOT,
    STYLE_WARM,
    STYLE_QUIET,
    STYLE_NOTICE
};

/* Set `has_colour`; the rest starts as zeros. Failures stick in `changes`. */
struct canvas {
    bool has_colour;
    struct terminal_size size;
    struct buffer changes;

    unsigned row, column;
    enum style line_style;
    struct buffer line, safe;
    VECTOR(uint64_t) shown; /* a hash of each line on the terminal */
};

void canvas_fini(struct canvas *canvas);

/* Starts a screen, and empties `changes`. `afresh` sends every line. */
void canvas_begin(struct canvas *canvas, struct terminal_size size, bool afresh);

/* The style of a whole line overrides those of its text, unless it is STYLE_PLAIN. */
void canvas_begin_line(struct canvas *canvas, enum style style);
/* A line below the last row is dropped. */
void canvas_end_line(struct canvas *canvas);

/* Text is cut at the right edge. */
void canvas_text(struct canvas *canvas, enum style style, const char *text);
void canvas_textf(struct canvas *canvas, enum style style, const char *format, ...) PRINTF_LIKE(3);

/* Text that loses its middle if it is wider than `width`. */
void canvas_fitted(struct canvas *canvas, enum style style, const char *text, unsigned width);

/* Spaces up to that column. */
void canvas_pad(struct canvas *canvas, unsigned column);
