/* What firmware's ELF file tells about the target's memory: its code, and where it has RAM. */
#pragma once

#include "base/arch.h"
#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/vector.h"
#include "record/gdb/image/image_symbols.h"

struct image_code {
    struct address_span span;
    size_t offset; /* in `code_bytes` */
};

struct memory_map {
    const char *path; /* borrowed */
    enum arch arch;
    bool has_arm_state; /* so it is for a Cortex-R or a Cortex-A */
    bool is_cortex_m;   /* by its vector table */
    struct elf_file *file;
    struct image_symbols symbols;
    VECTOR(struct image_code) code;
    struct buffer code_bytes;
    VECTOR(struct address_span) ram; /* may overlap */
};

/* Refuses a file for a processor that cannot be sampled. */
struct memory_map *memory_map_open(const char *path, struct error *err);
void memory_map_free(struct memory_map *image);
DEFINE_AUTO(memory_map);

/* Where the RAM that holds `address` ends; `address` if it is not known to be RAM. */
uint64_t memory_map_ram_end(const struct memory_map *image, uint64_t address);

static inline bool memory_map_is_ram(const struct memory_map *image, uint64_t address)
{
    return memory_map_ram_end(image, address) > address;
}

/* From the address to the end of its section; empty outside the code. */
struct cursor memory_map_code_from(const struct memory_map *image, uint64_t address);

bool memory_map_may_be_code(const struct memory_map *image, uint64_t address);

/* Where the instruction before `address` starts, if it waits for an interrupt or an event; else 0.
 * A core that is halted in its sleep has `address` as its program counter. */
uint64_t memory_map_sleep_before(const struct memory_map *image, uint64_t address);

/* Copies up to `size` bytes of what the file holds outside RAM. False if it holds none there. */
bool memory_map_read_constant(const struct memory_map *image, uint64_t address, void *to,
                              size_t size);
