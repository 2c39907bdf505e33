/*
 * Counts of bare addresses in one ELF file become a profile. It serves the formats that hold
 * neither names nor times. Running out of memory sticks, and shows in address_counter_finish().
 */
#pragma once

#include "base/map.h"
#include "base/numbers.h"
#include "elf/binary.h"
#include "format/format.h"
#include "pipeline/pipeline.h"

#define ADDRESS_COUNTER_TASK ((struct task){.pid = 1, .tid = 1})

/* All zeros before address_counter_init(). */
struct address_counter {
    struct profile *profile;
    const struct monitor *monitor;
    const char *input_name;
    struct binary *binary;
    struct pipeline *pipeline;
    struct map counts; /* by address */
    uint64_t without_address;
    label_id labels_without_address;
    bool failed;
};

/* Fails without --elf. `what` names the input for that message: "a list of addresses". */
bool address_counter_init(struct address_counter *counter, struct profile *profile,
                          const struct input *input, const char *what,
                          const struct read_options *options, struct error *err);
void address_counter_fini(struct address_counter *counter);

void address_counter_add(struct address_counter *counter, uint64_t address, uint64_t count);

/* Adds at once a sample of two frames, which is no part of the counts. */
void address_counter_add_call(struct address_counter *counter, event_id event, uint64_t return_to,
                              uint64_t callee, int64_t weight);

/* Adds the counts to the profile as samples of `event`, and symbolizes them. */
bool address_counter_finish(struct address_counter *counter, event_id event, double weight_each,
                            const struct read_options *options, struct error *err);

/* The event for samples of which only the number is known. */
event_id address_counter_plain_event(struct address_counter *counter);
