/* The instructions of each sampled copy of an annotated function, with their costs and lines. */
#pragma once

#include "analysis/annotation.h"
#include "base/buffer.h"
#include "elf/binary.h"

/* The very file that was sampled; the error says why there is none. */
struct binary *disassembly_find_code(const struct annotation *annotation,
                                     const struct binary_options *options, struct error *err);

struct instruction {
    struct tally_row spot; /* its key is the address */
    uint64_t jump_target;  /* or 0 */
    size_t size;
    size_t text; /* an offset in `texts` */
};

/* Set `annotation` and `binary`, which it borrows; the rest starts as zeros. */
struct disassembly {
    const struct annotation *annotation;
    struct binary *binary;
    VECTOR(struct instruction) instructions;
    struct buffer texts;
    struct profile *names; /* location 1 + N is the Nth instruction */
};

bool disassembly_init(struct disassembly *code, const struct monitor *monitor, struct error *err);
void disassembly_fini(struct disassembly *code);

/* The innermost frame of an instruction, in `names`. */
const struct frame *disassembly_frame(const struct disassembly *code, size_t instruction);

/* The annotated function's frame at an instruction, which may be further out; or NULL. */
const struct frame *disassembly_own_frame(const struct disassembly *code, size_t instruction);

/* Whether any instruction within `context` of this one has a cost. */
bool disassembly_is_near_a_cost(const struct disassembly *code, size_t instruction, size_t context);

/* Of a function in which the annotated one is inlined, only the latter's instructions are shown. */
bool disassembly_shows(const struct disassembly *code, size_t instruction);
