/* Runs a recording, from its first sample to its finished profile or file. */
#pragma once

#include "record/gdb/gdb_recorder.h"
#include "record/linux/recorder.h"

struct record_job {
    struct linux_options processes;
    struct gdb_options firmware; /* it is the target if it has an address */
    const char *swo_address;     /* or this is, with the firmware's ELF file */
    /* Called when the sampling has ended, and before the closing work, which may take long. */
    void (*sampling_ended)(void *context, const struct recording *recording, bool succeeded);
    void *context;
    bool is_finished; /* set once all that was sampled is symbolized and stored */
};

/* If the source fails, that is the error, and the samples until then are kept. */
bool engine_record(struct recording *recording, struct record_job *job, struct error *err);
