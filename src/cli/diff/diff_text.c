#include "cli/diff/diff_figures.h"
#include "cli/diff/print_diff.h"

static void print_summary(struct output *out, const struct diff *diff)
{
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        const struct profile *profile = diff_runs_first(diff->runs, side)->profile;
        output_text(out, side == BEFORE ? "Old  " : "New  ");
        if (!diff->has_intervals) {
            figures_print_heading(out, profile);
            continue;
        }
        figures_print_events(out, profile);
        diff_print_side(out, diff, side);
        output_char(out, '\n');
    }
    output_text(out, "All  ");
    diff_print_whole(out, diff);
    output_text(out, "\n\n");
}

void print_diff_text(struct output *out, const struct diff_answer *answer)
{
    const struct diff *diff = answer->diff;
    SCOPED(diff_listing) listing = {0};
    diff_listing_init(&listing, diff, figures_row_limit(out, answer->limit, diff->rows.count),
                      answer->limit == LIMIT_NOT_GIVEN);
    print_summary(out, diff);
    table_print(&listing.table, out);
    figures_print_rest(out, listing.listed, listing.rows);
    output_char(out, '\n');
    diff_print_legend(out, diff, "*");
    if (answer->verdict && answer->verdict->passes) /* a failure goes to standard error */
        output_printf(out, "Passed: %s.\n", figures_text(out, &answer->verdict->reason));
}
