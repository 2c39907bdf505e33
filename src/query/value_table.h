/* Every event side by side, for formats whose samples are rows of whole numbers. */
#pragma once

#include "base/monitor.h"
#include "query/groups.h"

enum { ALL_SHOWN_EVENTS = UINT16_MAX };

struct value_column {
    const char *name;
    const char *unit; /* such as "count/1000" where weights have fractions */
    event_id event;   /* or ALL_SHOWN_EVENTS, for their sum where there are several */
    bool counts;      /* numbers of samples, not weights */
};

struct value_table {
    VECTOR(struct value_column) columns; /* an event's counts stand before its weights */
    size_t shown;                        /* the column of the default view */
    struct groups groups; /* a row for each; their own costs are those of the shown events */
    VECTOR(int64_t) values;
    struct arena texts;
};

/* Fills `table`, which starts as all zeros, with a row for each group of `by`. With `by_count`, the
 * shown column holds counts. */
bool value_table_init(struct value_table *table, const struct profile *profile, unsigned by,
                      bool by_count, const struct monitor *monitor, struct error *err);
void value_table_fini(struct value_table *table);

static inline int64_t *value_table_row(const struct value_table *table, size_t row)
{
    return &table->values.items[row * table->columns.count];
}
