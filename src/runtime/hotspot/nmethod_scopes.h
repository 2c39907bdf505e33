/*
 * Which methods and lines an address of compiled code belongs to. A `PcDesc` ties an address to a
 * scope: a method, an index into its bytecode, and the scope into which it was inlined. Unless the
 * JVM was asked for more, there is one only at each call and each poll for a safepoint.
 */
#pragma once

#include "runtime/hotspot/code_blob.h"
#include "runtime/hotspot/java_methods.h"
#include "unwind/infer/code_graph.h"

/* All zeros at first. */
struct scope_finder {
    struct code_graph *decoder; /* NULL without Capstone */
    bool has_tried;
};

void scope_finder_fini(struct scope_finder *finder);

/* Whether the JVM knows the state of the methods at exactly this address, as after a call. */
bool nmethod_has_scope_at(const struct vm *vm, const struct code_blob *blob, uint64_t pc);

/* The method, and those that were inlined into it there. */
struct naming nmethod_name(struct scope_finder *finder, struct java_methods *methods,
                           struct jvm_view *jvm, const struct code_blob *blob, uint64_t pc,
                           bool is_return);
