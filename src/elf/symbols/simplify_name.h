/* Shortens one demangled C++ or Rust name. */
#pragma once

#include "base/buffer.h"

/* Each keeps more than the one before it, or other parts. */
enum name_detail {
    DETAIL_LEAST,      /* std::vector<...>::push_back */
    DETAIL_PARAMETERS, /* and its parameters, or the start of Rust's hash */
    DETAIL_TEMPLATES,  /* without parameters, and with the outermost template arguments */
    DETAIL_BOTH,
    DETAIL_NESTED_TEMPLATES, /* without parameters, and with the inner arguments too */
    DETAIL_WHOLE,
};

/* Appends the shortened `name`. One that cannot be taken apart stays whole. */
void name_shorten(struct buffer *to, const char *name, enum name_detail detail);
