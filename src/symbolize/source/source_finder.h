/* The source text of a profile. The profile's own word for a path is never enough, so this gathers
 * what vouches for one: a stored checksum, or the debug information of a binary at hand. */
#pragma once

#include "symbolize/frames/location_batch.h"
#include "symbolize/source/source_text.h"

/* Set the first four members, which are borrowed; the rest starts as zeros. */
struct source_finder {
    const struct profile *profile;
    const struct code_search *search;
    int64_t built_ns; /* see source_file_init() */
    module_id only;   /* whose debug information is asked; 0 for that of any */

    struct module_sources *modules; /* by id, each read when it is first needed */
    struct error resource_error;
};

void source_finder_fini(struct source_finder *finder);

/* Whether what binary_find() gave for a module may vouch: it has the build ID, or is the --elf. */
bool source_finder_trusts(const struct source_finder *finder, module_id module,
                          const struct binary *binary);

/* `named_by` is NULL, or such a binary whose debug information the caller took `path` from. */
bool source_finder_read(struct source_finder *finder, const char *path, struct binary *named_by,
                        struct source_file *file, struct error *err);

/* For locations that `binary` has just named: sets a PROPERTY_CHECKSUM for each of their files that
 * it vouches for. */
bool store_source_checksums(struct profile *profile, struct location_batch batch,
                            struct binary *binary, const struct code_search *search,
                            struct error *err);
