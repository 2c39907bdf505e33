#pragma once

#include "pipeline/pipeline.h"

/* Reads, on two threads, the symbols that pipeline_symbolize() would read one file after the other.
 * It is only a gain in time, and does nothing if it lacks memory. */
void pipeline_read_symbols_ahead(struct pipeline *pipeline);
