/* The verdict of `diff --fail-above`. */
#pragma once

#include "analysis/diff/diff.h"

struct diff_gate {
    double percent;   /* of the old total, by which a cost may grow beyond noise */
    bool shares_only; /* growth that all functions share passes */
};

/* The error says what grew. `names` are those of the two profiles, by side. */
bool diff_passes_gate(const struct diff *diff, struct diff_gate gate, const char *const *names,
                      struct error *err);
