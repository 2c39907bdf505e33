/*
 * The code files (DSOs) that processes map. Each is held open from the moment its mapping is seen,
 * read only when a sample needs it, and parsed once for all the paths that have its build ID. Those
 * that nothing maps any more are kept for a while, since a build runs the same tools again.
 */
#pragma once

#include <pthread.h>

#include "base/map.h"
#include "base/task.h"
#include "elf/binary.h"
#include "process/held_file.h"
#include "unwind/unwind_table.h"

/* Where the processes are, and how their files are found. */
struct source_options {
    /* They run on this machine now, so /proc can tell about them and about the kernel, and the
     * clock is CLOCK_MONOTONIC. Otherwise files are found by path, build ID and `search`. */
    bool live;
    bool continuous; /* the recording goes on from one profile to the next, for weeks perhaps */
    struct code_search search;
    const struct monitor *monitor;
    /* What a runtime adds to a build's unwind table, or NULL. It may itself be NULL. */
    struct unwind_extension *(*extend)(struct binary *binary);
};

/* What is known so far of the machine that ran them. Zeros are what is not. */
struct source_host {
    enum arch arch;
    const char *kernel;    /* its release */
    int64_t wall_start_ns; /* of the recording */
    int64_t wall_minus_clock_ns;
};

/* One build. */
struct dso_image {
    struct binary *binary;
    struct unwind_table *table;
    uint64_t file_size;      /* tells a stripped copy from a whole one */
    struct held_file source; /* of a live binary, which reads from it on demand */
    uint32_t serial;
    size_t users;
    bool knows_runtimes; /* these two are runtime/instances.c's */
    uint32_t runtimes;
};

/* One path with one identity. */
struct dso {
    char *path;
    struct file_identity identity;
    struct held_file held; /* if it is live */
    int root_fd;           /* -1 for Cairn's own */
    size_t mappings;
    uint64_t own_bytes;    /* of the ELF file that it starts with, once inner_elf.c has asked */
    unsigned inner_misses; /* that file's too */
    bool is_unused;        /* at the last sweep */
    uint64_t last_used;    /* in sweeps */
    uint64_t last_checked; /* for being overwritten: 1 more than the sweep, or 0 */

    /* Once this is set, `image` and `problem` never change, and any thread may read them. */
    atomic_bool loaded;
    struct dso_image *image; /* NULL if the file cannot be had */
    char *problem;           /* then why not, with a hint */
};

struct dso_cache {
    bool live, continuous;
    struct binary_options options;
    struct unwind_extension *(*extend)(struct binary *binary);
    pthread_mutex_t lock; /* of the next three, `last_used` and `last_checked` */
    VECTOR(struct dso *) all;
    struct map by_hash; /* the newest of the files with that path and identity */
    uint64_t sweeps;
    struct map by_build_id;
    struct map expected_build_ids; /* by the hash of a path */
    uint32_t serials;
};

/* The processes under whose roots a live file may be sought: the one that mapped it, then its
 * ancestors, which often outlive it in the same container. */
struct lineage {
    int32_t pids[4];
    size_t count;
};

void dso_cache_init(struct dso_cache *cache, const struct source_options *source);
void dso_cache_fini(struct dso_cache *cache);

/* Sets the build ID that later mappings of `path` must have. False when memory runs out. */
bool dso_cache_expect(struct dso_cache *cache, const char *path, const uint8_t *build_id,
                      size_t size);

/* The file of a mapping, which lasts for two sweeps or while `mappings` is above 0. NULL when
 * memory runs out. Any thread may call it. With a `pid` of 0 nothing is opened. */
struct dso *dso_cache_hold(struct dso_cache *cache, int32_t pid, const struct mmap_event *mapping);

/* Takes over `fd`, for a file that no process could lead to. */
void dso_cache_give_file(struct dso_cache *cache, struct dso *file, int fd);

/* Opens the very build that was mapped, if it can. A recorded file without a build ID is used only
 * if its inode, or else its age, vouches for it. False when memory runs out. */
bool dso_load(struct dso_cache *cache, struct dso *file, const struct source_host *host,
              const struct mmap_event *mapping, const struct lineage *lineage);

/* The same for a binary that the caller opened, and gives away. */
bool dso_adopt(struct dso_cache *cache, struct dso *file, struct binary *binary);

struct dso_list {
    VECTOR(struct dso *) files;
};
void dso_list_fini(struct dso_list *list);

/* Takes the files that have been unused the longest out of the table, and lists them. The caller
 * frees each with dso_cache_release(). False when memory runs out. */
bool dso_cache_sweep(struct dso_cache *cache, struct dso_list *evicted);
void dso_cache_release(struct dso_cache *cache, struct dso *file);

/* For dso.c. */
void dso_cache_release_image(struct dso_cache *cache, struct dso_image *image);
uint64_t dso_image_hash(const struct binary *binary, uint64_t file_size);
