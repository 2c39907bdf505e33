/* The name, file and lines of a function, from its SharedFunctionInfo and its Script. */
#pragma once

#include "base/arena.h"
#include "base/vector.h"
#include "runtime/v8/v8_heap.h"

struct v8_script {
    char *file; /* NULL for code from eval() or `new Function` */
    int32_t first_line;
    bool has_lines;
    VECTOR(uint32_t) line_starts; /* of the second line onwards, in UTF-16 code units */
    int64_t first_seen_ns, used_ns;
};

struct v8_function {
    uint64_t shared; /* its SharedFunctionInfo */
    const char *name;
    const struct v8_script *script;
    uint32_t first_line;
};

/* Those of one isolate. All zeros at first. */
struct v8_functions {
    struct map scripts; /* by their ids, which are never used again */
    struct map scripts_at, functions_at;
    struct arena arena;
};

void v8_functions_fini(struct v8_functions *functions);

/* Forgets all addresses, and the scripts that have long been out of use. */
void v8_functions_forget(struct v8_functions *functions);

/* Borrowed until they are forgotten. NULL unless `shared` is a compiled function of a script. */
const struct v8_function *v8_function_at(struct v8_functions *functions, struct v8_heap *heap,
                                         uint64_t shared);

/* 0 if it is not known. */
uint32_t v8_script_line(const struct v8_script *script, uint32_t source_offset);
