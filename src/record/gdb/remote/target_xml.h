/* Where a target's registers are, by the XML description that its server gives. */
#pragma once

#include "base/buffer.h"
#include "base/vector.h"
#include "unwind/registers.h"

struct described_register {
    uint32_t number; /* the server's */
    uint32_t size;   /* in bytes */
    int walk_number; /* the unwinder's, or -1 */
};

/* All zeros but the first two members is empty. */
struct target_xml {
    enum arch arch;     /* whose register names to look for */
    bool has_arm_state; /* what to assume without a description */
    char architecture[32];
    bool is_cortex_m;
    uint32_t cycles_number;                      /* of RISC-V's mcycle; or 0 */
    VECTOR(struct described_register) registers; /* in the order of their numbers */
};

/* Appends the document of that name. False if there is none. */
typedef bool target_xml_fetch(void *context, const char *name, struct buffer *to);

/* Reads "target.xml" and what it includes. If there is none, there are no registers. */
bool target_xml_read(struct target_xml *description, target_xml_fetch *fetch, void *context,
                     struct error *err);

/* For a server without a description: the layout that GDB assumes, given the size of its reply. */
bool target_xml_assume(struct target_xml *description, size_t reply_bytes, struct error *err);

void target_xml_fini(struct target_xml *description);
