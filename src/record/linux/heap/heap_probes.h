/*
 * Uprobes on the allocator of a process that cannot be preloaded into. Each belongs to a perf event
 * on that process, so the kernel sets it in no other, and takes it out when Cairn ends in any way.
 * The kernel cannot have such an event inherited, so a child of the process has none.
 */
#pragma once

#include "record/linux/heap/allocator_functions.h"
#include "record/linux/heap/heap_run.h"

struct heap_probes;

/* `period` may be 0. An error's message is only the reason. */
struct heap_probes *heap_probes_new(uint64_t period, struct error *err);
void heap_probes_free(struct heap_probes *probes);
DEFINE_AUTO(heap_probes);

/* Probes functions of an open file in one process, which need not have mapped it yet. Sets errno.
 */
bool heap_probes_add(struct heap_probes *probes, pid_t pid, int file_fd,
                     const struct allocator_functions *functions);
/* Until then its probes do nothing, so that no block is seen before its free can be. Sets errno. */
bool heap_probes_enable(const struct heap_probes *probes, pid_t pid, int pidfd);

/* Adds the records up to the batch's present time as a run, and gives their size. NULL does
 * nothing. */
size_t heap_probes_read(struct heap_probes *probes, struct batch *batch, int64_t since_ns);
