#pragma once

/* How to make the runtime in a program with that file name write the names of its JIT code. */
const char *jit_hint(const char *program);
