/* In a report, the self cost under each event that is not shown, and the ratios of some pairs. */
#pragma once

#include "cli/print_costs.h"
#include "query/flat_profile.h"

enum { MOST_EVENT_COLUMNS = 12 };

struct event_column {
    const char *title;
    event_id event;
    struct tally tally;
};

struct ratio_column {
    const char *title, *key;
    size_t over, under; /* indexes of `events` */
};

/* All zeros has no columns. `events[0]` is the shown event, and is none of them. */
struct event_columns {
    const struct profile *profile;
    struct event_column events[MOST_EVENT_COLUMNS];
    struct ratio_column ratios[MOST_EVENT_COLUMNS];
    size_t event_count, ratio_count;
};

/* Adds to `shown` the rows that have a cost only under the other events. */
bool event_columns_init(struct event_columns *columns, struct profile *profile, enum flat_key key,
                        struct tally *shown, struct error *err);
void event_columns_fini(struct event_columns *columns);

/* Fills at most twice MOST_EVENT_COLUMNS, and gives how many. */
size_t event_columns_titles(const struct event_columns *columns, struct table_column *titles);
void event_columns_cells(struct event_columns *columns, struct table *table, struct tally_key row);
/* The members "events" and "ratios", if there are any. */
void event_columns_json(struct event_columns *columns, struct json *json, struct tally_key row);
