/* Runs at each sample, and copies the user stack. With 1 the kernel goes on to write the sample. */
#include "stack_copy.bpf.h"

SEC("perf_event")
int copy_stack(void *sample)
{
    struct piece_buffer *buffer = this_cpus_buffer();
    return !buffer || copy_user_stack(sample, buffer);
}
