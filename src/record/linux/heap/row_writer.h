/*
 * Writes the heap's rows: see profile/heap_events.h.
 *
 * A row for each block would be millions a second. So time is divided into slices, and the blocks
 * that one thread allocated under one stack in one slice are a cohort, which shares its rows. A
 * cohort's live bytes are written twice a slice at most: at the heap's peak in that slice, and at
 * its end. So the peak is exact, and a block that lives between the two costs no row of its own.
 *
 * Times are on the source's clock. Failures stick in the profile.
 */
#pragma once

#include "base/map.h"
#include "pipeline/pipeline.h"
#include "profile/heap_events.h"

struct cohort;

/* What some sampled blocks stand for. */
struct holding {
    int64_t bytes, objects, samples;
};

/* Set the first three members, and leave the rest zero. */
struct row_writer {
    struct pipeline *pipeline;
    struct profile *profile;
    struct heap_events events;

    int64_t start_ns, origin_ns; /* of the recording, and of its present interval */
    int64_t now_ns;
    int64_t slice_start_ns, slice_end_ns;
    int64_t size, peak_size, peak_ns; /* the last two are of the slice */
    uint64_t peaks;                   /* how often that peak has been passed, ever */
    bool has_peak;
    struct cohort *cohorts;
    struct map slice_cohorts; /* by their key's hash */
    VECTOR(struct cohort *) dirty;
};

void row_writer_begin(struct row_writer *writer, int64_t start_ns);
/* Every cohort must have been let go. */
void row_writer_fini(struct row_writer *writer);

/* What follows happens at this time, or just after the last thing if that is later. */
void row_writer_advance(struct row_writer *writer, int64_t time_ns);
/* Writes the rows of all that has happened. */
void row_writer_flush(struct row_writer *writer);

/* Adds a block to the cohort of `row`'s stack and thread, and gives that; NULL on failure. Each of
 * its samples keeps a cohort alive. */
struct cohort *row_writer_allocate(struct row_writer *writer, const struct sample *row,
                                   struct task task, int64_t period, struct holding block);
/* Takes away a block, or a part of one. Negative samples split it. */
void row_writer_release(struct row_writer *writer, struct cohort *cohort, struct holding part,
                        bool is_temporary);
/* Lets a block go that was never freed. The writer has just been flushed. */
void row_writer_forget(struct cohort *cohort, struct holding block);

/* Call it after each allocation and release, for a process that has not ended. */
void row_writer_resize(struct row_writer *writer, int64_t more_bytes);

/* Every interval lists all that is live in it. The first call ends the present one at `end_ns`. The
 * second follows once the pipeline has rotated to `next`, while the closed profile still exists. */
void row_writer_end_interval(struct row_writer *writer, int64_t end_ns);
void row_writer_begin_interval(struct row_writer *writer, struct profile *next);
