/* Takes the place of probe_program.c in a build without BPF, where no program can come to be. */
#include "record/linux/probes/probe_program.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

struct probe_program *probe_program_load(const struct sample_program *beside,
                                         const struct probe_sites *sites,
                                         struct probe_config config, struct error *err)
{
    return as_null(sample_program_is_possible(err));
}

void probe_program_free(struct probe_program *program)
{
}

bool probe_program_attach_tracepoint(const struct probe_program *program, uint64_t id,
                                     union probe_cookie cookie, struct id_list *links)
{
    return false;
}

bool probe_program_attach_sites(const struct probe_program *program, pid_t pid,
                                struct id_list *links)
{
    return false;
}

bool probe_program_attach_moves(const struct probe_program *program, struct id_list *links)
{
    return false;
}

bool probe_program_take_moved(const struct probe_program *program, struct id_list *pids)
{
    return false;
}

bool probe_program_covers_forks(const struct probe_program *program)
{
    return false;
}

uint64_t probe_program_count(const struct probe_program *program, uint32_t event)
{
    return 0;
}

/* NOLINTEND(misc-unused-parameters) */
