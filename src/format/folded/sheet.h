/* Folded text as a whole: how its rows are laid out, and which of them are titles or totals. */
#pragma once

#include "base/map.h"
#include "format/common/lines.h"
#include "format/folded/folded_row.h"
#include "format/format.h"

struct sheet {
    struct lines lines;
    struct map callers; /* the hashes of the names that call another, in the first lines */
    enum separator separator;
    size_t columns; /* of numbers; a differential file has the number before and the one after */
    bool has_callers, has_cells, has_long_numbers;
    uint64_t header_line; /* of a spreadsheet: all up to it is a heading */
    uint64_t rows;        /* given so far */
    amount sum;           /* of their last numbers */
    uint64_t likely_total_line;
};

enum match sheet_recognize(struct cursor head, const struct read_options *options);

/* All zeros before. */
bool sheet_init(struct sheet *sheet, struct input *input, const struct monitor *monitor,
                struct error *err);
void sheet_fini(struct sheet *sheet);

/* The next stack, valid until the next call. False at the end and on failure. */
bool sheet_next(struct sheet *sheet, struct row *row);

/* As lines_finish(), and false too if there was no stack. */
bool sheet_finish(const struct sheet *sheet, struct error *err);
