/* Makes samples of a target, and weighs them by the time that it has run. */
#pragma once

#include "record/gdb/remote/server.h"
#include "record/gdb/remote/target_registers.h"
#include "record/gdb/rtos/rtos.h"
#include "record/recording.h"

enum sampling_method { HALT_FOR_STACK, HALT_FOR_PC, READ_PCSR };

/* All is borrowed. */
struct sampler_options {
    struct recording *recording;
    struct pipeline *pipeline;
    struct gdb_server *server;
    struct target_xml *description;
    const struct rtos *rtos;
    enum sampling_method method;
    bool wall; /* adds where the tasks wait */
};

struct sampler;

/* The target is halted. */
struct sampler *sampler_new(const struct sampler_options *options, struct error *err);
void sampler_free(struct sampler *sampler);
DEFINE_AUTO(sampler);

/* Tells that the target has run for so long more, by the host's clock. */
void sampler_add_run(struct sampler *sampler, int64_t run_ns);

/* Lets the target run on its own until the next sample: it meets no breakpoint of the sampler's,
 * and what its clock gains counts for nothing. */
void sampler_let_go(struct sampler *sampler);

/* Adds a sample of a program counter, or of none if it is 0. */
void sampler_add_address(struct sampler *sampler, int64_t now_ns, uint64_t address);

/* Whether the target has stopped because the sampler asked it to. */
bool sampler_expects_stop(const struct sampler *sampler);

enum halt_yield {
    YIELDED_SAMPLES,
    YIELDED_NOTHING, /* it was a stop of the sampler's, or the target had not moved on from one */
    YIELDED_NO_REGISTERS,
};

/* Halts the target, and samples each core. */
enum halt_yield sampler_take(struct sampler *sampler, int64_t now_ns);

/* Halts the target, and looks at all tasks and their stacks. It is for the beginning and the end,
 * since it keeps the target halted for long. */
void sampler_survey(struct sampler *sampler, int64_t now_ns);

/* Gives the new samples their weights; call it before they are stored. When a profile ends, time
 * that no sample stands for enters it too. */
void sampler_settle(struct sampler *sampler, int64_t now_ns, bool ends_profile);
