/* Turns the content of a .cairn file's chunks into a profile's rows, trusting nothing in it. */
#pragma once

#include "profile/folding.h"
#include "store/chunk.h"

/* About what a row comes to in memory, for the limit on expansion. */
enum { BYTES_PER_ROW = 33 };

/* Damage sticks here, and any other failure in the profile. */
struct row_reader {
    struct profile *profile;
    VECTOR(uint32_t) ids[CHUNK_KIND_COUNT]; /* from the file's ids to the profile's */
    uint64_t expanded_bytes;
    size_t samples; /* rows, however many the profile still has */
    int64_t first_start_ns, last_start_ns, last_end_ns; /* of those */
    bool damaged;
    struct folding folding; /* of the samples, as they come; all zeros keeps each */
};

/* The profile must be new. */
void row_reader_init(struct row_reader *reader, struct profile *profile);
void row_reader_fini(struct row_reader *reader);

/* Passes over a kind that holds no rows, or that this version does not know. */
void row_reader_take(struct row_reader *reader, uint32_t kind, struct cursor content);
