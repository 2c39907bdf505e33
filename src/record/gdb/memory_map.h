/* What firmware's ELF file tells about the target's memory: its code, and where it has RAM. */
#pragma once

#include "base/arch.h"
#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/vector.h"

struct address_span {
    uint64_t start, end;
};

struct image_code {
    struct address_span span;
    size_t offset; /* in `code_bytes` */
};

struct memory_map {
    const char *path; /* borrowed */
    enum arch arch;
    bool is_cortex_m;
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
