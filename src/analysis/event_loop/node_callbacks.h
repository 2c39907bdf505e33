/*
 * Node's loop reaches a program's callbacks by many ways: parsers, timers, ticks and promises. Each
 * of those would pass for a handler, and hide the true ones.
 */
#pragma once

#include "query/call_tree.h"

/* Makes each of the program's outermost functions under uv_run a callee of that. The graph is
 * finished before and after. */
bool node_callbacks_lift(struct call_tree *tree, const struct profile *profile, struct error *err);

/* Whether the program calls Node or a package, which is no forwarding to another handler. */
bool node_call_is_work(const struct profile *profile, const struct call_node *caller,
                       const struct call_node *callee);
