/* The verdict of `diff --fail-above`. */
#pragma once

#include "analysis/diff/diff.h"

struct gate_verdict {
    bool passes;
    struct buffer culprit; /* the name of a row or of a run; may be empty */
    struct buffer finding; /* holds none of the user's text */
    struct buffer reason;  /* the two as one sentence */
};

/* `percent` is the part of the old total by which a cost may grow beyond noise. `verdict` starts as
 * all zeros. */
bool gate_verdict_init(struct gate_verdict *verdict, const struct diff *diff, double percent,
                       struct error *err);
void gate_verdict_fini(struct gate_verdict *verdict);
