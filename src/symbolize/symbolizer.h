/*
 * Turns run-time addresses into a profile's locations as samples arrive, and later gives those
 * their frames in batches, so that no sample waits for debug information. It holds every id that
 * code has in the profile. Failures stick in the profile.
 */
#pragma once

#include "runtime/jit/discovery.h"
#include "symbolize/dso_frames.h"
#include "symbolize/embedded_symbols.h"
#include "symbolize/jit_frames.h"
#include "symbolize/kernel/kernel_frames.h"
#include "symbolize/source/managed_sources.h"

/* Set up as each member asks. */
struct symbolizer {
    struct profile *profile;
    struct jit_discovery *discovery;
    struct dso_frames files;
    struct kernel_frames kernel;
    struct jit_frames jit;
    struct embedded_symbols embedded;
    struct managed_sources managed;
};

void symbolizer_fini(struct symbolizer *symbolizer);

/* Carries on in another profile. */
void symbolizer_rotate(struct symbolizer *symbolizer, struct profile *next);

/* `location` has its run-time address and flags. Sets `lasting` if the same address in the same
 * address space will always give this location. */
location_id symbolizer_locate(struct symbolizer *symbolizer, const struct process_view *view,
                              struct location location, bool *lasting);

/* For a frame that has a `runtime`. */
location_id symbolizer_locate_managed(struct symbolizer *symbolizer,
                                      const struct process_view *view,
                                      const struct unwind_frame *frame);

/* The module of the process's program; 0 if that is not mapped yet. */
module_id symbolizer_program(struct symbolizer *symbolizer, const struct process_view *view);

/* Does the locations that have not yet been symbolized so deeply. */
bool symbolizer_run(struct symbolizer *symbolizer, enum symbolize_depth depth, struct error *err);

/* Lets go of the files that have long been unused. Their locations are symbolized first. */
bool symbolizer_sweep(struct symbolizer *symbolizer, struct dso_cache *cache,
                      enum symbolize_depth depth, struct error *err);
