/* User space's side of the BPF program that runs at each sample. It has two jobs, each of which is
 * optional: it drops the tasks outside the target, and it captures whole stacks. */
#pragma once

#include <stdint.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "unwind/runtime_data.h"

struct sample_program;

struct sample_pace {
    uint64_t total_hz;                 /* of all events */
    uint64_t counted_hz, fixed_stride; /* of each counted event: see struct sample_settings */
    uint64_t counted_evsels;
};

/* Whether this build has the program and this process may load it. Here and below, an error's
 * message is only the reason; its code is EPERM if privilege is what lacks. */
bool sample_program_is_possible(struct error *err);

/* It copies at most `most_bytes` of a stack. If it `filters`, it keeps no sample until a process
 * is marked. */
struct sample_program *sample_program_load(uint64_t most_bytes, const struct sample_pace *pace,
                                           bool filters, struct error *err);
void sample_program_free(struct sample_program *program);
DEFINE_AUTO(sample_program);

/* The rest set errno. */

/* The bpf-output events through which it writes on a CPU: stacks, and filtered samples. */
bool sample_program_set_ring(const struct sample_program *program, int cpu, int event_fd);
bool sample_program_set_writer(const struct sample_program *program, int cpu, unsigned evsel,
                               int event_fd);

int sample_program_fd(const struct sample_program *program);
/* Attaches that program, or one that was loaded beside it, to a sampling event of an evsel. It
 * stays attached while the descriptor that this gives is open. -1 on failure. */
int sample_program_link(int program_fd, int event_fd, uint64_t cookie);

/* How many of an evsel's samples were dropped because their stacks found the ring full. */
uint64_t sample_program_lost_captures(const struct sample_program *program, uint32_t evsel);

/* Adds a process's main thread to the target, with all that the process starts from now on. */
bool sample_program_mark(const struct sample_program *program, int pidfd);
/* Adds the other threads of the marked processes. */
bool sample_program_mark_threads(const struct sample_program *program);

/* Has the captures of a process, and of its forks, hold the frames that a runtime's plan leads to.
 */
bool sample_program_set_plan(const struct sample_program *program, int32_t pid,
                             struct runtime_data plan);

struct bpf_object;

/* Loads another object that filters and captures as this one does. */
bool sample_program_load_beside(const struct sample_program *program, struct bpf_object *object);

/* The table for published_rules.h. */
struct rule_bucket *sample_program_rules(const struct sample_program *program);

/* How much to copy of a thread's stacks whose end is not known. A first size replaces none. */
void sample_program_learn_copy_size(const struct sample_program *program, uint32_t thread,
                                    uint64_t size, bool is_first);
