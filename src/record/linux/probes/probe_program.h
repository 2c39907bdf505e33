/* User space's side of the BPF programs of tracepoints and uprobes. What it attaches lives in this
 * process's descriptors, and so ends with it, however it ends. */
#pragma once

#include "record/linux/bpf/sample_program.h"
#include "record/linux/probes/probe_sites.h"

struct probe_program;

/* The sites are joined, and borrowed. */
struct probe_program *probe_program_load(const struct sample_program *beside,
                                         const struct probe_sites *sites,
                                         struct probe_config config, struct error *err);
void probe_program_free(struct probe_program *program);

/* Each appends the descriptors that keep the probes, and sets errno. */
bool probe_program_attach_tracepoint(const struct probe_program *program, uint64_t id,
                                     union probe_cookie cookie, struct id_list *links);
/* The sites are set in the memory of that process alone, or of all for -1. */
bool probe_program_attach_sites(const struct probe_program *program, pid_t pid,
                                struct id_list *links);
/* From now on it notes the processes that are moved into the configured cgroup. */
bool probe_program_attach_moves(const struct probe_program *program, struct id_list *links);

/* Appends those that were noted since the last call, with 0 for one of another PID namespace. */
bool probe_program_take_moved(const struct probe_program *program, struct id_list *pids);

/* Whether, so far, each hit of a breakpoint that a new process has inherited was seen. */
bool probe_program_covers_forks(const struct probe_program *program);

/* How often an event has happened so far. */
uint64_t probe_program_count(const struct probe_program *program, uint32_t event);
