/* The loop that halts and resumes a connected target, and keeps account of the host's time. */
#pragma once

#include "record/gdb/sampler.h"
#include "record/gdb/suspension.h"

/* Cortex-M's program counter sample register, and what it holds besides addresses. */
#define DWT_PCSR UINT32_C(0xe000101c)
#define PCSR_NOT_IMPLEMENTED 0
#define PCSR_NO_ADDRESS UINT32_MAX

/* Starts the recording, and samples until it is over. */
bool sample_loop_run(const struct sampler_options *sampling, uint64_t rate_hz,
                     const struct suspension *suspension, struct error *err);
