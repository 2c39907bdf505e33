/* Loads the BPF objects that are built into Cairn. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"

struct bpf_link;
struct bpf_object;

struct bpf_image {
    const char *name;
    const uint8_t *bytes; /* of its ELF file */
    size_t size;
    const char *needs; /* what a kernel must have for it, to follow "needs" in a message */
};

/* Opens the image and calls `load`, which loads and attaches its programs, and sets errno. An
 * error's message is only the reason, and quotes the verifier if that refused a program. */
struct bpf_object *bpf_load(const struct bpf_image *image,
                            bool (*load)(struct bpf_object *object, void *context), void *context,
                            struct error *err);

/* Runs an iterator to its end, and replaces what `out` held by what it wrote. Sets errno. */
bool bpf_iterate(const struct bpf_link *iterator, struct buffer *out);
