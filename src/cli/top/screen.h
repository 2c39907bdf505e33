/* The live screen: it follows a feed and the keys. */
#pragma once

#include "cli/command.h"
#include "cli/top/child_output.h"
#include "cli/top/feed.h"
#include "cli/tui/terminal.h"
#include "query/rolling/listing.h"

struct screen_options {
    struct terminal *terminal;
    const struct child_output *child_output;
    struct cli *cli;
    const struct code_search *search;
    enum span span;
    enum tally_order order;
    uint64_t limit; /* of rows; 0 for all */
};

/* Runs until the feed ends, or ends the recording when the user quits and says so in `quit`. It
 * gives the terminal back in any case. */
bool screen_show(struct feed *feed, const struct screen_options *options, bool *quit,
                 struct error *err);
