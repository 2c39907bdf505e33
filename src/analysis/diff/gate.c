#include "analysis/diff/gate.h"

#include <math.h>

#include "base/quantity.h"

/* Of a cost, relative to the whole. */
#define ROUNDING_ERROR 1e-12

bool diff_passes_gate(const struct diff *diff, struct diff_gate gate, const char *const *names,
                      struct error *err)
{
    for (enum side side = 0; side < SIDE_COUNT; side++)
        if (diff->whole[side] == 0)
            return fail(err, "%s has no samples to compare, so --fail-above cannot vouch for it",
                        names[side]);
    double allowed = fabs(diff->whole[BEFORE]) * (gate.percent / 100 + ROUNDING_ERROR);
    double drift = gate.shares_only ? diff->least_drift : diff->drift;
    for (size_t i = 0; i < diff->rows.count; i++) {
        const struct diff_row *row = &diff->rows.items[i];
        const double *cost = diff_row_cost(diff, row);
        double growth = cost[AFTER] / drift - cost[BEFORE];
        if ((row->significant || !diff->knows_noise) && growth > allowed)
            return fail(err,
                        "%s grew by %s of the old total, apart from the drift of all functions; "
                        "that is more than --fail-above %g%%",
                        diff_row_name(diff, row), quantity_share(growth, diff->whole[BEFORE]).text,
                        gate.percent);
    }
    double change = diff->whole[AFTER] - diff->whole[BEFORE];
    if (gate.shares_only || !diff->whole_significant || change <= allowed)
        return true;
    return fail(err,
                "the total grew by %s, more than --fail-above %g%%; if the runs differ in length "
                "or in machine, add --shares-only",
                quantity_share(change, diff->whole[BEFORE]).text, gate.percent);
}
