/* How compare_unwinders drives another project's unwinder, which bench/peers wraps in a shared
 * library with these two functions. x86-64 only. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct peer_section {
    const uint8_t *bytes;
    size_t size;
    uint64_t elf_addr;
};

struct peer_module {
    uint64_t start, end, load_bias; /* of its code, at run time */
    struct peer_section eh_frame_hdr, eh_frame;
};

struct peer_stack {
    const uint64_t *registers; /* sixteen, by their DWARF numbers */
    uint64_t pc;
    uint64_t start; /* the run-time address of bytes[0] */
    const uint8_t *bytes;
    size_t size;
};

/* The modules are borrowed for as long as the program runs, and so is the result. */
void *peer_new(const struct peer_module *modules, size_t count);

/* Stores the address of each frame, innermost first, and gives how many there are. */
size_t peer_walk(void *peer, const struct peer_stack *stack, uint64_t *frames, size_t most);
