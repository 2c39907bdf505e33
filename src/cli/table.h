/* Aligned columns of text for people. Cells may hold anybody's text. */
#pragma once

#include "base/quantity.h"
#include "base/vector.h"
#include "io/output.h"
#include "profile/profile.h"

enum { MOST_TABLE_COLUMNS = 32 };

enum table_align {
    ALIGN_RIGHT,
    ALIGN_LEFT,
    ALIGN_SHRINK, /* left; loses its middle where a terminal is too narrow */
};

struct table_column {
    const char *title;
    enum table_align align;
};

/* Set `columns`, which end with {0}; the rest starts as zeros. */
struct table {
    const struct table_column *columns;
    struct buffer text;
    VECTOR(size_t) cells; /* offsets into `text` */
};

void table_fini(struct table *table);

/* Each adds the next cell; rows follow one another. Failures stick until table_print(). */
void table_cell(struct table *table, const char *text);
/* Takes over the buffer's failure. */
void table_cell_buffer(struct table *table, struct buffer *text);
void table_cellf(struct table *table, const char *format, ...) PRINTF_LIKE(2);
void table_cell_count(struct table *table, uint64_t count);
void table_cell_duration(struct table *table, int64_t duration_ns);

/* Of a table that has not failed. */
const char *table_cell_text(const struct table *table, size_t cell);

void table_print(struct table *table, struct output *out);

/* In a terminal's columns. `text` has been through text_put_safe(). */
size_t text_width(const char *text);
/* Passes one character of such text, and gives its width. */
size_t text_pass_width(const char **text);

/* Writes such text, with ".." for its middle if it is wider than `width`. Gives the width used. */
size_t output_fitted(struct output *out, const char *text, size_t width);

/* A weight in its event's unit: "1.23 s", "4.5 MiB" or "12,345". */
struct quantity quantity_weight(const struct profile *profile, const struct event *event,
                                int64_t weight);
