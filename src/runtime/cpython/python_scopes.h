/* Before 3.11 a code object knows only its own name, `feed`. The classes and functions around it,
 * which make that `Parser.feed`, are found in its source by their indentation. */
#pragma once

#include "base/buffer.h"
#include "base/vector.h"

/* A `def` or a `class`. */
struct python_scope {
    uint32_t first_line;     /* of its decorators, if it has any */
    uint32_t body_line;      /* the first after its heading */
    uint32_t last_line;      /* of its body */
    uint32_t name, own_name; /* offsets in `names`: the qualified name, and its last part */
    uint32_t indent, outer;  /* `outer` is an index plus 1, or 0 */
    bool is_class;
};

/* All zeros is none. */
struct python_scopes {
    VECTOR(struct python_scope) rows;
    struct buffer names;
};

/* What there is no memory for is left out. */
void python_scopes_init(struct python_scopes *scopes, const char *source);
void python_scopes_fini(struct python_scopes *scopes);

/* Appends the qualified name of the code that starts at a line. That is `name` alone unless the
 * source has such code there. */
void python_scopes_qualify(const struct python_scopes *scopes, const char *name,
                           uint32_t first_line, struct buffer *to);
