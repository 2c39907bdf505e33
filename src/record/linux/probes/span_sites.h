/*
 * The probes that time a function. A return probe would replace the return address, which breaks
 * exceptions, Go and unwinding. So its instructions are decoded, and each way out gets a probe:
 *
 * - Every return, and those of the functions that it jumps to, also through the PLT.
 * - A jump whose target is not known. It may be a tail call, so the instructions that follow the
 *   function's direct calls are probed too.
 *
 * A hit ends the span that began with the same stack pointer: see span_tracker.h.
 */
#pragma once

#include "record/linux/probes/probe_sites.h"

/* `files` are searched for what a PLT stub leads to. */
bool span_sites_add(struct probe_sites *sites, const struct probed_function *function,
                    uint16_t span, const struct code_files *files, struct error *err);
