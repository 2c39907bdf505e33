/* Takes the place of stack_copier.c in a build without BPF, where no copier can come to be. */
#include "record/linux/stack_copier.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

bool stack_copier_is_possible(struct error *err)
{
    return fail(err, "this Cairn was built without BPF");
}

struct stack_copier *stack_copier_load(uint64_t most_bytes, struct error *err)
{
    return as_null(stack_copier_is_possible(err));
}

void stack_copier_free(struct stack_copier *copier)
{
}

bool stack_copier_set_ring(const struct stack_copier *copier, int cpu, int event_fd)
{
    return false;
}

bool stack_copier_attach(const struct stack_copier *copier, int event_fd)
{
    return false;
}

void stack_copier_reach_further(const struct stack_copier *copier, uint32_t thread, uint64_t size)
{
}

/* NOLINTEND(misc-unused-parameters) */
