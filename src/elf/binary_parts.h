/* The inside of a binary, for the files of this folder that read its lazy parts. */
#pragma once

#include <pthread.h>

#include "base/arena.h"
#include "base/map.h"
#include "elf/section.h"

struct kept_section {
    struct kept_section *next;
    const char *name;
    struct section contents;
};

struct binary {
    struct elf_file *file;
    struct binary_options options;
    int root_fd;

    pthread_mutex_t lock; /* recursive; guards all below */
    struct elf_file *debug_file;
    bool sought_debug_file, fetched_debug_file;
    struct symbols tables[2]; /* from before and after a fetch: the first may still be in use */
    struct symbols *symbols;  /* one of them, or NULL */
    bool has_full_table;
    struct kept_section *sections;
    struct map kept_bytes; /* from an address to a `struct binary_bytes` */
    struct arena arena;
    struct error problem;
};

static inline void binary_unlock(struct binary **binary)
{
    pthread_mutex_unlock(&(*binary)->lock);
}

/* Holds the lock to the end of the scope. */
#define LOCK(object)                     \
    pthread_mutex_lock(&(object)->lock); \
    __attribute__((cleanup(binary_unlock), unused)) struct binary *locked = (object)

/* The file that holds its DWARF or its full table, if that is not the binary itself; or NULL. */
const struct elf_file *binary_debug_file(struct binary *binary);

/* Keeps the first problem, and gives the binary's one warning. After a shortage it is that which
 * gets reported, since what could not be read looks damaged. */
void binary_report(struct binary *binary, const char *format, ...) PRINTF_LIKE(2);

/* Reports a shortage, once, if its files have met one. Any reading of a lazy part ends with it. */
void binary_report_shortage(struct binary *binary);
