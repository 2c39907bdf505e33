/* Tables or JSON in sequence, for a pipe, a file or a terminal that cannot move its cursor. */
#pragma once

#include "cli/top/feed.h"
#include "io/output.h"
#include "query/rolling/listing.h"

struct batch_options {
    enum span span;
    bool starts_afresh; /* after each refresh, so that the refreshes add up to the whole */
    enum tally_order order;
    uint64_t limit; /* as for figures_row_limit() */
    bool json;
};

/* Prints each refresh until the feed ends. A failure to write sticks in `out`, and ends the
 * recording. */
bool batch_show(struct feed *feed, const struct batch_options *options, struct output *out,
                struct console *console, struct error *err);

/* Prints what the feed holds now, if it has had an interval. */
bool batch_print(struct feed *feed, const struct batch_options *options, struct output *out,
                 struct error *err);
