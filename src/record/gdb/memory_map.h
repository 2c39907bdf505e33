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
    struct buffer content;
};

struct image {
    const char *path; /* borrowed */
    enum arch arch;
    bool is_cortex_m;
    VECTOR(struct image_code) code;
    uint64_t code_bytes;
    VECTOR(struct address_span) ram; /* may overlap */
};

/* Refuses a file for a processor that cannot be sampled. */
struct image *image_open(const char *path, struct error *err);
void image_free(struct image *image);
DEFINE_AUTO(image);

/* Where the RAM that holds `address` ends; `address` if it is not known to be RAM. */
uint64_t image_ram_end(const struct image *image, uint64_t address);
