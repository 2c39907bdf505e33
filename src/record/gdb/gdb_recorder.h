/* Samples a microcontroller through a server of the GDB remote protocol. */
#pragma once

#include "base/buffer.h"
#include "record/recording.h"

/* The facts that such a recording holds, besides FACT_TARGET and FACT_METHOD. */
#define FACT_RATE_REACHED "rate_reached" /* "412.5 Hz" */
#define FACT_HALTED "halted"             /* the share of the time: "31.0%" */
#define FACT_NO_ADDRESS "no_address"     /* samples for which DWT_PCSR gave none, if any */
#define FACT_CORES "cores"               /* if there are several */
#define FACT_CLOCK "clock"               /* if the weights are not by the host's */
#define NOTE_TASKS "tasks"

/* Zero is the default. */
struct gdb_options {
    const char *address; /* HOST:PORT; with a slash, the path of a unix socket or a serial device */
    const char *elf;
    uint64_t rate_hz;
    bool pc_only;
    bool leave_halted;
    bool no_tasks;
    bool wall;                   /* adds where the tasks wait */
    uint64_t ram_start, ram_end; /* where stacks may lie, besides the RAM that the ELF tells of */
};

/* Samples until the recording is over. Whatever goes wrong, it tries to leave the target running,
 * or halted if that was asked for, and the recording keeps the samples taken. */
bool gdb_record(struct recording *recording, const struct gdb_options *options, struct error *err);

/* Appends a line for the user, without a newline, from the facts above. */
void gdb_summarize(const struct profile *profile, struct buffer *line);
