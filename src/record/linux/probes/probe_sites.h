/* Where uprobes go, and what each is for. */
#pragma once

#include "record/linux/bpf/probe_event.h"
#include "record/linux/probes/code_files.h"

struct probe_site {
    struct binary *binary;
    uint64_t file_offset;
    uint64_t semaphore_offset; /* of a USDT probe's counter of listeners; or 0 */
    union probe_cookie cookie;
    bool is_long_nop; /* of x86-64 */
};

/* All zeros is empty. A failure to add sticks. */
struct probe_sites {
    VECTOR(struct probe_site) list;
    bool failed;
};

void probe_sites_fini(struct probe_sites *sites);

void probe_sites_add(struct probe_sites *sites, struct binary *binary, uint64_t elf_addr,
                     uint64_t semaphore_elf_addr, union probe_cookie cookie);

/* Orders them by file, and makes one of those at one instruction. False if two spans or two events
 * begin at one: `rivals` then has their cookies. */
bool probe_sites_join(struct probe_sites *sites, union probe_cookie rivals[static 2]);

/* The entries of a function and of its copies. */
struct probed_function {
    struct binary *binary;
    VECTOR(const struct symbol *) copies;
};

void probed_function_fini(struct probed_function *function);

/* In the first of the files that has it, by its linkage name or as reports show it. */
bool probed_function_find(struct probed_function *function, const char *name,
                          struct binary *const *files, size_t file_count, struct error *err);

/* Adds the USDT probes "PROVIDER:NAME" of all the files. */
bool probe_sites_add_usdt(struct probe_sites *sites, const char *name, union probe_cookie cookie,
                          struct binary *const *files, size_t file_count, struct error *err);

/* Adds those of cairn_mark.h. */
void probe_sites_add_marks(struct probe_sites *sites, struct binary *binary);
