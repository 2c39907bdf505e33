/* The content of a table's chunk: rows of numbers, stored column by column. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

enum { MOST_COLUMNS = 12, MOST_ROWS = 65536 };

/* Columns that a table or a file lacks are 0. */
struct row {
    int64_t values[MOST_COLUMNS];
};

/* All zeros is empty. */
struct column_writer {
    size_t rows;
    unsigned count;
    const char *codings; /* by column: 'd' to store deltas from the row before, else '-' */
    struct row first, last;
    bool varies[MOST_COLUMNS];
    struct buffer data[MOST_COLUMNS];
};

void column_writer_fini(struct column_writer *writer);
void column_writer_add(struct column_writer *writer, const struct row *row);
/* Appends the rows to `content`, and forgets them. */
void column_writer_take(struct column_writer *writer, struct buffer *content);

struct column_reader {
    size_t rows;
    struct row row;
    unsigned varying_count;
    struct {
        struct cursor data;
        unsigned column;
        bool differences;
    } varying[MOST_COLUMNS];
};

/* Each is false if the content is damaged. Call the second `rows` times, and read `row`. */
bool column_reader_init(struct column_reader *reader, struct cursor content);
bool column_reader_next(struct column_reader *reader);
