/*
 * A Python server's handlers lie under many layers of the standard library and of a framework, and
 * each request may have a thread of its own. The layers would pass for handlers, and no such thread
 * shows a loop.
 */
#pragma once

#include "query/call_tree.h"

/* Makes each function of the program that a library calls a callee of that library's outermost
 * function. Short threads of a process become one, and `pooled_in` gives that one for each of the
 * others, by thread. The graph is by thread, and is finished before and after. */
bool python_handlers_lift(struct call_tree *tree, const struct profile *profile,
                          thread_id *pooled_in, struct error *err);

/* Whether a node is a library's own work, beside handlers that have much of the cost. */
bool python_node_is_overhead(const struct profile *profile, const struct call_tree *tree,
                             node_id node);

/* Whether a call is the caller's own work, and no forwarding: it is to a library, or to a lambda or
 * a comprehension. */
bool python_call_is_work(const struct profile *profile, const struct call_node *caller,
                         const struct call_node *callee);
