/* Frames of HotSpot's interpreter, which is machine code that the JVM generates as it starts. */
#pragma once

#include "base/vector.h"
#include "runtime/hotspot/code_blob.h"
#include "runtime/hotspot/java_stack.h"

/* Code that begins a method. */
struct method_entry {
    uint64_t start, end;
    uint64_t frame_start; /* where it begins to make a frame; 0 if it makes none */
};

/* All zeros at first. */
struct template_interpreter {
    bool is_read;
    VECTOR(struct method_entry) entries; /* by address */
    struct unwind_range deoptimized;     /* where frames go on that the deoptimizer has made */
    struct unwind_range throwing;        /* where a frame has been removed for an exception */
};

void template_interpreter_fini(struct template_interpreter *interpreter);

/* Finds its parts, the first time. */
void template_interpreter_read(struct template_interpreter *interpreter, struct vm *vm,
                               const struct code_blob *blob);

struct interpreted_frame {
    uint64_t method;       /* 0 where it runs none */
    uint64_t bytecodes[2]; /* see java_methods.h */
    struct java_regs caller;
    struct java_regs other_caller; /* if that turns out to be none */
    bool is_whole;
};

/* Whether a frame pointer leads to what looks like a whole interpreted frame. */
bool is_interpreted_frame(struct frame_state *state, struct java_regs regs);

/* Other registers than `regs` are taken from the state only if the frame was interrupted. */
struct interpreted_frame interpreted_frame_at(const struct template_interpreter *interpreter,
                                              const struct code_blob *blob,
                                              struct frame_state *state, struct java_regs regs,
                                              bool is_return);
