/* GitHub's Markdown. All of the user's text stands in code spans, where it can be no markup, link
 * or mention. */
#include "base/text.h"
#include "cli/diff/diff_figures.h"
#include "cli/diff/print_diff.h"
#include "profile/events.h"

enum { USUAL_ROWS = 10 };

static void print_fence(struct output *out, size_t length)
{
    while (length--)
        output_char(out, '`');
}

/* `text` has been through text_put_safe(). The fence is longer than any run of backticks in it, and
 * a bar would end a table's cell even here. */
static void print_code(struct output *out, const char *text, bool in_table)
{
    size_t longest = 0;
    for (const char *tick = text; (tick = strchr(tick, '`')); tick += strspn(tick, "`"))
        longest = MAX(longest, strspn(tick, "`"));
    const char *padding = longest || !*text ? " " : "";
    print_fence(out, longest + 1);
    output_text(out, padding);
    for (; *text; text++) {
        output_text(out, in_table && *text == '|' ? "\\" : "");
        output_char(out, *text);
    }
    output_text(out, padding);
    print_fence(out, longest + 1);
}

static void print_as_code(struct output *out, struct buffer *text)
{
    SCOPED(buffer) safe = {0};
    text_put_safe(&safe, figures_text(out, text));
    print_code(out, figures_text(out, &safe), false);
}

static void print_verdict(struct output *out, struct gate_verdict *verdict)
{
    output_printf(out, "**%s:** ", verdict->passes ? "Passed" : "Failed");
    if (verdict->culprit.size) {
        print_as_code(out, &verdict->culprit);
        output_char(out, ' ');
    }
    output_buffer(out, &verdict->finding);
    output_text(out, ".\n\n");
}

static void print_summary(struct output *out, const struct diff *diff)
{
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        SCOPED(buffer) events = {0};
        output_text(out, side == BEFORE ? "- Old " : "- New ");
        print_as_code(out, events_spell_shown(diff_runs_first(diff->runs, side)->profile, &events));
        output_text(out, ": ");
        diff_print_side(out, diff, side);
        output_char(out, '\n');
    }
    output_text(out, "- All: ");
    diff_print_whole(out, diff);
    output_text(out, "\n\n");
}

static void print_table(struct output *out, const struct table *table)
{
    size_t count = 0;
    for (; table->columns[count].title; count++)
        output_printf(out, "| %s ", table->columns[count].title);
    output_text(out, "|\n");
    for (size_t i = 0; i < count; i++)
        output_text(out, table->columns[i].align == ALIGN_RIGHT ? "|--:" : "|---");
    output_text(out, "|\n");
    for (size_t cell = 0, column = 0; cell < table->cells.count; cell++) {
        output_text(out, "| ");
        if (table->columns[column].align == ALIGN_SHRINK)
            print_code(out, table_cell_text(table, cell), true);
        else
            output_text(out, table_cell_text(table, cell));
        column = column + 1 < count ? column + 1 : 0;
        output_text(out, column ? " " : " |\n");
    }
}

void print_diff_markdown(struct output *out, const struct diff_answer *answer)
{
    const struct diff *diff = answer->diff;
    bool is_usual = answer->limit == LIMIT_NOT_GIVEN;
    size_t limit = figures_rows(answer->limit, USUAL_ROWS, diff->rows.count);
    SCOPED(diff_listing) listing = {0};
    diff_listing_init(&listing, diff, limit, is_usual);
    if (listing.table.text.failed) {
        output_buffer(out, &listing.table.text);
        return;
    }
    if (answer->verdict)
        print_verdict(out, answer->verdict);
    print_summary(out, diff);
    print_table(out, &listing.table);
    output_char(out, '\n');
    diff_print_legend(out, diff, "\\*");
}
