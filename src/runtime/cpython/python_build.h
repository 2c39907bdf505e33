/* Which CPython a file holds, by its symbols. */
#pragma once

#include "runtime/cpython/cpython_layout.h"
#include "runtime/cpython/eval_loop.h"

struct python_build {
    struct cpython_plan plan;
    struct eval_loop loop;
};

/* Whether it has one of any version. */
bool binary_holds_python(struct binary *binary);

/* False, with a warning for its first process, if it is one whose layout is not known. */
bool python_build_identify(struct python_build *build, const struct runtime_target *target);
