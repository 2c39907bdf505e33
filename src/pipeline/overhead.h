/*
 * Cairn's own work on the target's threads: the traps of uprobes, the programs behind tracepoints,
 * and the heap's library. A sample in it stands as [profiler overhead], so that the program's
 * functions are not charged for being watched.
 */
#pragma once

#include "pipeline/sample_frames.h"

/* What a recording has put into its target. All zeros is nothing. */
struct instruments {
    bool has_probes;
    const char *library;        /* the last part of a preloaded library's path; borrowed */
    struct map at_traps;        /* instructions, by their file's size and their offset in it */
    struct code_graph *decoder; /* opened for the first uprobe */
};

void instruments_fini(struct instruments *instruments);

/* False when memory runs out. */
bool instruments_add_uprobe(struct instruments *instruments, const struct binary *binary,
                            uint64_t file_offset);

bool sample_is_overhead(const struct placed_sample *sample, const struct sample_frames *frames,
                        const struct instruments *instruments, struct kernel_frames *kernel);
