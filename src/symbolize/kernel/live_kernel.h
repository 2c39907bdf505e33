/*
 * The running kernel's symbols, kept true while modules and BPF programs come and go. kallsyms has
 * no sizes and goes stale, so an address outside the kernel's own text is symbolized only if a
 * module or BPF program that was listed with the symbols holds it, and is still loaded.
 */
#pragma once

#include "elf/symbols/symtab.h"
#include "symbolize/frames/location_batch.h"
#include "symbolize/kernel/kernel_modules.h"

/* What a table of symbols was read beside. With all zeros, the table is believed everywhere. */
struct live_kernel {
    struct kernel_parts parts;
    uint64_t core_start, core_end; /* of the code that never changes */
    uint32_t generation;           /* grows when an address outside that may have other code */
    int64_t next_look_ns;          /* up to a burst in the past */
};

void live_kernel_fini(struct live_kernel *kernel);

/* Replaces `symbols`, which a failure leaves as they were. */
bool live_kernel_read(struct live_kernel *kernel, struct symbols *symbols, struct error *err);

/* For the location at an address. */
uint32_t live_kernel_variant(const struct live_kernel *kernel, uint64_t runtime_addr);

/* Call it before each symbolization, though the batch be empty. It forgets code that has gone, and
 * reads the symbols again if the batch has code that is new and there is time to spare. */
void live_kernel_update(struct live_kernel *kernel, struct symbols *symbols,
                        const struct profile *profile, struct location_batch batch);

/* After that, whether the symbol at an address of the batch is of the code that is there. */
bool live_kernel_vouches(const struct live_kernel *kernel, const struct symbols *symbols,
                         uint64_t runtime_addr);
