/* One line of folded text, as a profiler wrote it or as a spreadsheet saved it. */
#pragma once

#include "format/common/amounts.h"

/* Parts the stack from its number. Blanks are spaces and tabs. */
enum separator { BY_BLANKS = ' ', BY_COMMA = ',', BY_SEMICOLON = ';' };

enum row_kind {
    ROW_EMPTY,
    ROW_STACK,
    ROW_NO_NUMBER,
    ROW_ODD_NUMBER, /* "1,5": digits, of which the value is not certain */
    ROW_MORE_COLUMNS,
};

struct row {
    enum row_kind kind;
    const char *stack;
    amount values[2];  /* from the right */
    bool is_tabular;   /* the number stood in a cell of its own */
    bool is_long;      /* it has over three digits in a run, so thousands are not set off */
    unsigned may_join; /* the digits of a number before it that may be its thousands: "12 345" */
};

/* Takes `columns` numbers off the end of `line`, which it changes and the row borrows. */
struct row row_parse(char *line, enum separator separator, size_t columns);

/* Prose and source code have a blank after a semicolon, and stacks do not. */
bool has_callers(const char *stack);
