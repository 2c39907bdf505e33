/*
 * The files that processes map. Each is held from the moment it is seen, read when a sample first
 * needs it, parsed once for all the paths that have its build ID, and let go once long unused.
 */
#pragma once

#include <pthread.h>

#include "base/map.h"
#include "dwarf/line_cache.h"
#include "pipeline/pipeline.h"
#include "process/held_file.h"
#include "unwind/unwind_table.h"

/* One build. */
struct dso_image {
    struct binary *binary;
    struct unwind_table *table;
    uint64_t file_size;      /* tells a stripped copy from a whole one */
    struct held_file source; /* of a live binary, which reads from it on demand */
    uint32_t serial;
    size_t users;
    struct line_cache lines; /* in a continuous pipeline */
};

/* Locations that wait for their names. */
struct unnamed {
    VECTOR(location_id) ids;
    size_t named_by_symbols; /* so many of the first */
    size_t named_with_lines;
};

/* One path with one identity. */
struct dso {
    struct dso *next_alike; /* with the same hash */
    char *path;
    struct file_identity identity;
    struct held_file held; /* if it is live */
    int root_fd;           /* -1 for Cairn's own */
    size_t mappings;
    uint64_t last_used;    /* in sweeps */
    uint64_t last_checked; /* for being overwritten: 1 more than the sweep, or 0 */

    /* Set by dso_cache_load(). */
    bool loaded;
    struct dso_image *code; /* NULL if the file cannot be had */
    module_id module;
    struct unnamed unnamed;
};

struct dso_cache {
    bool live, continuous;
    struct binary_options options;
    pthread_mutex_t lock; /* of `by_hash`, `sweeps`, `last_used` and `last_checked` */
    struct map by_hash;
    uint64_t sweeps;
    struct map by_build_id;
    struct map expected_build_ids; /* by the hash of a path */
    uint32_t serials;
    size_t spare_debug_bytes; /* see struct line_cache */
};

/* The processes through whose eyes a live file may be sought: the one that mapped it, then its
 * ancestors, which often outlive it in the same container. */
struct lineage {
    int32_t pids[4];
    size_t count;
};

void dso_cache_init(struct dso_cache *files, const struct pipeline_options *options);
void dso_cache_fini(struct dso_cache *files);

/* False when memory runs out. */
bool dso_cache_expect(struct dso_cache *files, const char *path, const uint8_t *build_id,
                      size_t size);

/* The file of a mapping, which lasts for two sweeps or while `mappings` is above 0. NULL when
 * memory runs out. Any thread may call it. */
struct dso *dso_cache_hold(struct dso_cache *files, int32_t pid, const struct mmap_event *mapping);

/* Opens a file if it can, and gives it a module either way. Failures stick in the profile. */
void dso_cache_load(struct dso_cache *files, struct dso *file, struct profile *profile,
                    const struct mmap_event *mapping, const struct lineage *lineage);

/* The same for a binary that the caller opened, and gives away. */
void dso_cache_adopt(struct dso_cache *files, struct dso *file, struct profile *profile,
                     struct binary *binary);

struct dso_list {
    VECTOR(struct dso *) files;
};
void dso_list_fini(struct dso_list *list);

/* Lists the files that are loaded. False when memory runs out. */
bool dso_cache_list_loaded(struct dso_cache *files, struct dso_list *list);

/* Takes the files that have been unused the longest out of the table, and lists them. The caller
 * names what is left to name, and frees each with dso_cache_release(). */
bool dso_cache_sweep(struct dso_cache *files, struct dso_list *unused);
void dso_cache_release(struct dso_cache *files, struct dso *file);

/* For the two source files behind this header. */
void dso_cache_release_code(struct dso_cache *files, struct dso_image *code);
uint64_t dso_cache_hash_build(const struct binary *binary, uint64_t file_size);
