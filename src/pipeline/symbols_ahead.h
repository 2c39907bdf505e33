#pragma once

#include "pipeline/pipeline.h"

/* Reads, on two threads, the symbols that trace_name() would read one file after the other. It is
 * only a gain in time, and does nothing if it lacks memory. */
void trace_read_symbols_ahead(struct trace *trace);
