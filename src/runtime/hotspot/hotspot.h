/* Attaches `runtime_hotspot` by the JVM's symbols, without its file, as the fuzzer does. */
#pragma once

#include "runtime/hotspot/vm_structs.h"
#include "runtime/runtime.h"
#include "unwind/frame/unwind_source.h"

extern const struct runtime runtime_hotspot;

/* What attach() gives. `vm` has its `pid` and `symbols`; `code` is where libjvm.so's is. */
void *hotspot_new(const struct vm *vm, struct unwind_range code, const struct monitor *monitor);
