/* Runs at each sample, and copies the user stack. */
#include "stack_copy.bpf.h"

/* With 1 the kernel goes on to write the sample. One that falls into the copying of a wait's stack
 * is of the profiler's own work, and its pieces would mix with those. */
SEC("perf_event")
int copy_stack(void *sample)
{
    struct piece_buffer *buffer = this_cpus_buffer();
    return !buffer || (!buffer->is_busy && copy_user_stack(sample, buffer));
}
