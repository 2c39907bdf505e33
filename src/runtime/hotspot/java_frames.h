/* Names a frame of generated code and finds its caller. hotspot_runtime.c describes the frames. */
#pragma once

#include "runtime/hotspot/code_cache.h"
#include "runtime/hotspot/nmethod_scopes.h"
#include "runtime/hotspot/stub_names.h"
#include "runtime/hotspot/template_interpreter.h"
#include "runtime/jit/jit_rules.h"
#include "unwind/walk.h"

/* All zeros at first, but for the JVM's layout, heaps and native code. For one thread at a time. */
struct java_frames {
    struct jvm_view jvm;
    struct code_cache code;
    struct java_methods methods;
    struct scope_finder scopes;
    struct template_interpreter interpreter;
    struct stub_names stubs;
    struct jit_rules inference;
    uint64_t call_stub_return;
    struct unwind_range libjvm_code; /* run-time addresses */
};

void java_frames_fini(struct java_frames *frames);

/* Drops all copies and names, which are read again as they are needed. */
void java_frames_forget(struct java_frames *frames);

/* For a frame whose program counter is in the code cache. It leaves its site in `position`. */
enum runtime_step java_frames_step(struct java_frames *frames, struct walk_position *position);
