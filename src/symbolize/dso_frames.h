/* The modules and locations that mapped files have in a profile. Failures stick in the profile. */
#pragma once

#include "process/dso_cache.h"
#include "symbolize/frames/location_batch.h"

/* Set the first two members, and leave the rest zero. */
struct dso_frames {
    const struct source_options *source;
    bool stores_checksums; /* of the source files that debug information vouches for */

    VECTOR(struct dso_locations) files; /* in the order of their first use in this profile */
    struct map indexes;                 /* into `files`, by the address of a dso */
    struct map line_caches;             /* by the serial of an image, in a continuous recording */
    size_t spare_debug_bytes;           /* see struct line_cache */
};

void dso_frames_fini(struct dso_frames *frames);

/* Forgets the ids of the profile. */
void dso_frames_rotate(struct dso_frames *frames);

/* Here and below the file is loaded. */
module_id dso_frames_module(struct dso_frames *frames, struct profile *profile, struct dso *file);

/* For a file that has an image. `location` has its ELF address and flags. */
location_id dso_frames_locate(struct dso_frames *frames, struct profile *profile, struct dso *file,
                              struct location location);

/* Reads, on two threads, the symbols that would be read one file after the other. */
void dso_frames_read_symbols_ahead(struct dso_frames *frames);

/* Does the locations that have not yet been symbolized so deeply. */
bool dso_frames_symbolize(struct dso_frames *frames, struct profile *profile,
                          enum symbolize_depth depth, struct error *err);

/* The same for a file, loaded or not, that is about to be freed. It is forgotten in any case. */
bool dso_frames_release(struct dso_frames *frames, struct profile *profile, struct dso *file,
                        enum symbolize_depth depth, struct error *err);
