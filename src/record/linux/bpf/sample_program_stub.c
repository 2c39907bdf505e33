/* Takes the place of sample_program.c in a build without BPF, where no program can come to be. */
#include "record/linux/bpf/sample_program.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

bool sample_program_is_possible(struct error *err)
{
    return fail(err, "this Cairn was built without BPF");
}

struct sample_program *sample_program_load(uint64_t most_bytes, const struct sample_pace *pace,
                                           bool filters, struct error *err)
{
    return as_null(sample_program_is_possible(err));
}

void sample_program_free(struct sample_program *program)
{
}

bool sample_program_set_ring(const struct sample_program *program, int cpu, int event_fd)
{
    return false;
}

bool sample_program_set_writer(const struct sample_program *program, int cpu, unsigned evsel,
                               int event_fd)
{
    return false;
}

int sample_program_fd(const struct sample_program *program)
{
    return -1;
}

int sample_program_link(int program_fd, int event_fd, uint64_t cookie)
{
    return -1;
}

uint64_t sample_program_lost_captures(const struct sample_program *program, uint32_t evsel)
{
    return 0;
}

bool sample_program_mark(const struct sample_program *program, int pidfd)
{
    return false;
}

bool sample_program_mark_threads(const struct sample_program *program)
{
    return false;
}

bool sample_program_set_plan(const struct sample_program *program, int32_t pid,
                             struct runtime_data plan)
{
    return false;
}

struct rule_bucket *sample_program_rules(const struct sample_program *program)
{
    return NULL;
}

void sample_program_learn_copy_size(const struct sample_program *program, uint32_t thread,
                                    uint64_t size, bool is_first)
{
}

/* NOLINTEND(misc-unused-parameters) */
