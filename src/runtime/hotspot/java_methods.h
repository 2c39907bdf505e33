/* The names, files and lines of methods, by the address of HotSpot's `Method`. */
#pragma once

#include "base/map.h"
#include "runtime/hotspot/jvm_view.h"

/* All zeros at first. */
struct java_methods {
    struct map by_address;
    struct map classes; /* by identity: the ids of its name and its file */
};

void java_methods_fini(struct java_methods *methods);

/* For an interpreted frame. `bytecodes` are two addresses that may lie in the method's bytecode, of
 * which the first that does counts; if the second is 0, the method has just been entered. */
struct naming java_methods_name_bytecode(struct java_methods *methods, struct jvm_view *jvm,
                                         uint64_t address, const uint64_t bytecodes[2]);

/* For a scope, which may have been inlined at `outer`, of code that was first read at `code_ns`. */
struct naming java_methods_name_scope(struct java_methods *methods, struct jvm_view *jvm,
                                      uint64_t address, int32_t bytecode_index, site_id outer,
                                      int64_t code_ns);
