/*
 * An order of functions that keeps the hot ones together, and each near its main caller: the
 * call-chain clustering of Ottoni and Maher. Hottest first, a function's cluster is appended to
 * that of its main caller; then the clusters are sorted by their samples a byte.
 */
#pragma once

#include "pgo/sampled_module.h"

/* The numbers of all the module's sampled functions. The caller frees them; NULL when memory runs
 * out. */
uint32_t *function_order(const struct sampled_module *module);
