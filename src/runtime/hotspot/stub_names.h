/* The names of the routines in a blob of stubs, such as "jbyte_disjoint_arraycopy". */
#pragma once

#include "base/vector.h"
#include "runtime/hotspot/vm_structs.h"

/* HotSpot's `StubCodeDesc`. */
struct stub_desc {
    uint64_t next, group, name, start, end;
};

/* All zeros at first. */
struct stub_names {
    VECTOR(struct stub_desc) stubs;
    uint64_t newest; /* the head of the JVM's list, which only grows, when it was read */
};

void stub_names_fini(struct stub_names *names);

/* "" if the address has none. */
struct vm_text stub_name_at(struct stub_names *names, struct vm *vm, uint64_t address);
