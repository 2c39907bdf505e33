/* A server keeps a series for each set of labels that samples carry, so a label may not name a
 * thing of which every run has new ones. */
#pragma once

#include "profile/profile.h"

/* Leaves out the IDs of threads and goroutines, and makes "pipe" of "pipe:[8812]", and the like. */
bool sample_labels_generalize(struct profile *profile, struct error *err);
