/* From the names that linkers see to those that programmers wrote. */
#pragma once

#include "base/buffer.h"

/* Whether it looks like a linkage name of C++, Rust, D, OCaml or a Fortran module. */
bool name_is_mangled(const char *name);
bool name_is_rust(const char *name);
/* What a C++ demangler leaves of a Rust name: "_$LT$a..B$u20$as$u20$c..D$GT$::f". */
bool name_is_half_demangled(const char *name);

/* Appends the whole demangled name, or `name` itself if it is not mangled. "@plt" is kept. */
void demangle(struct buffer *to, const char *name);

/* Only debug information tells that a name is Ada's. */
void demangle_ada(struct buffer *to, const char *name);

/* The length of a name without what compilers add to the parts and copies of a function: ".cold",
 * ".part.0", ".isra.0", ".llvm.123" and the like. */
size_t name_length_without_clone(const char *name);
