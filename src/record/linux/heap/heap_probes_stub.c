/* Takes the place of heap_probes.c in a build without BPF, where no probes can come to be. */
#include "record/linux/bpf/sample_program.h"
#include "record/linux/heap/heap_probes.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

struct heap_probes *heap_probes_new(uint64_t period, struct error *err)
{
    return as_null(sample_program_is_possible(err));
}

void heap_probes_free(struct heap_probes *probes)
{
}

bool heap_probes_add(struct heap_probes *probes, pid_t pid, int file_fd,
                     const struct allocator_functions *functions)
{
    return false;
}

bool heap_probes_enable(const struct heap_probes *probes, pid_t pid, int pidfd)
{
    return false;
}

size_t heap_probes_read(struct heap_probes *probes, struct batch *batch, int64_t since_ns)
{
    return 0;
}

/* NOLINTEND(misc-unused-parameters) */
