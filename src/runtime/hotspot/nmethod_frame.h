/* The prologues and epilogues that C1 and C2 write. */
#pragma once

#include "runtime/hotspot/code_blob.h"

/* How much of its frame a method has at some instruction. */
struct frame_extent {
    uint64_t bytes;    /* with the return address */
    bool has_saved_fp; /* below the return address; else the register has the caller's */
};

/* A method calls an interpreted one through a stub of its own, which jumps on. */
bool nmethod_is_in_call_stub(const struct code_blob *blob, uint64_t pc);

/* For an interrupted nmethod, or a stub that a compiler has made. */
struct frame_extent nmethod_frame_at(const struct code_blob *blob, uint64_t pc);
