/*
 * Finds the symbol list of the kernel that a perf.data was recorded on: the running kernel's if it
 * has the same build ID, or else the copy in perf's cache.
 */
#pragma once

#include <pthread.h>

#include "base/buffer.h"
#include "pipeline/pipeline.h"

/* All zeros knows nothing. */
struct recorded_kernel {
    char build_id[2 * LONGEST_BUILD_ID + 1];
    /* perf's reference symbol, such as _text, and its address. They give the KASLR shift. */
    char ref_symbol[32];
    uint64_t ref_address;
    bool recorded_here; /* by the host's name and the kernel's release, for want of a build ID */

    struct buffer ksymbols; /* PERF_RECORD_KSYMBOL records, as lines of kallsyms */

    bool searching, on_thread;
    pthread_t thread;
    struct buffer symbols;
    uint64_t kaslr_shift;        /* to add to their addresses */
    struct error resource_error; /* that kept a list from being read */
};

void recorded_kernel_fini(struct recorded_kernel *kernel);

/* These pass over what is not the kernel's image, and whatever comes once the search has begun. */
void recorded_kernel_note_build_id(struct recorded_kernel *kernel, const char *path,
                                   const uint8_t *build_id, size_t size);
void recorded_kernel_note_mapping(struct recorded_kernel *kernel, const struct mmap_event *mapping);

/* From a PERF_RECORD_KSYMBOL: a BPF program, or other code that is generated at run time. */
void recorded_kernel_note_code(struct recorded_kernel *kernel, uint64_t address, const char *name);

/* The running kernel takes as long to list its symbols as a large file takes to read, so the search
 * runs beside the reading. Call this for each sample with kernel frames. */
void recorded_kernel_begin_search(struct recorded_kernel *kernel, const struct profile *profile);

/* Gives the pipeline what was found, if anything, for the addresses in the profile. */
bool recorded_kernel_set_symbols(struct recorded_kernel *kernel, struct pipeline *pipeline,
                                 const struct profile *profile, struct error *err);

/* After symbolization: says in the kernel's module why it has no names, if so. */
void recorded_kernel_explain(const struct recorded_kernel *kernel, struct profile *profile);
