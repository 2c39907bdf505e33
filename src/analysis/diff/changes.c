#include "analysis/diff/changes.h"

#include <math.h>
#include <string.h>

static int compare_excesses(const void *left, const void *right)
{
    const struct diff_row *a = left;
    const struct diff_row *b = right;
    if (fabs(a->excess) != fabs(b->excess))
        return COMPARE(fabs(b->excess), fabs(a->excess));
    if (a->excess != b->excess)
        return COMPARE(b->excess, a->excess);
    if (a->subject.match != b->subject.match)
        return COMPARE(b->subject.match, a->subject.match);
    if (a->subject.is_tail != b->subject.is_tail)
        return COMPARE(a->subject.is_tail, b->subject.is_tail);
    return a->subject.line != b->subject.line ? COMPARE(a->subject.line, b->subject.line)
                                              : strcmp(a->subject.name, b->subject.name);
}

static int compare_marks(const void *left, const void *right)
{
    bool a = ((const struct diff_row *)left)->significant;
    bool b = ((const struct diff_row *)right)->significant;
    return a != b ? COMPARE(b, a) : compare_excesses(left, right);
}

/* Over several runs, a row that varies much can have the largest excess by chance. */
void diff_order_rows(struct diff *diff, double drift)
{
    for (size_t i = 0; i < diff->rows.count; i++) {
        const double *cost = diff_row_cost(diff, &diff->rows.items[i]);
        diff->rows.items[i].excess = cost[AFTER] - drift * cost[BEFORE];
    }
    vector_sort(&diff->rows, diff->has_intervals ? compare_marks : compare_excesses);
}
