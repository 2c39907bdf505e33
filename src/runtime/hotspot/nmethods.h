/* What a compiled method's code and debug information say about an address in it. */
#pragma once

#include "runtime/hotspot/code_blob.h"
#include "runtime/hotspot/java_methods.h"

/* How much of its frame a method has at some instruction. */
struct frame_extent {
    uint64_t bytes;    /* with the return address */
    bool has_saved_fp; /* below the return address; else the register has the caller's */
};

/* A method calls an interpreted one through a stub of its own, which jumps on. */
bool nmethod_is_in_call_stub(const struct code_blob *blob, uint64_t pc);

/* For an interrupted nmethod, or a stub that a compiler has made. */
struct frame_extent nmethod_frame_at(const struct code_blob *blob, uint64_t pc);

/* Whether the JVM knows the state of the methods at exactly this address, as after a call. */
bool nmethod_has_scope_at(const struct vm *vm, const struct code_blob *blob, uint64_t pc);

/* The method, and those that were inlined into it there. */
struct naming nmethod_name(struct java_methods *methods, struct jvm_view *jvm,
                           const struct code_blob *blob, uint64_t pc, bool is_return);
