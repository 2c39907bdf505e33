/* How calls reach handlers: through trampolines, and through further levels of dispatch. */
#pragma once

#include "analysis/event_loop/roots.h"
#include "base/map.h"
#include "query/call_tree.h"

struct call_view {
    const struct profile *profile;
    const struct call_tree *tree;
    const struct roots_options *options; /* with its defaults filled in */
};

/* Notes in `claims`, by function, which root has most of its cost there; 0 where several have.
 * False when memory runs out. */
bool dispatch_claim(const struct call_view *view, node_id root, struct map *claims);

/* The node that a root only forwards to, short of any function that another root claims. */
node_id dispatch_look_through(const struct call_view *view, node_id root, const struct map *claims);

struct dispatch {
    node_id node;     /* 0 if there is none */
    location_id site; /* if not 0, only what is called from here is a handler */
};

/* The dispatch at or below `top`: the busiest call through a pointer, or else the first fork. */
struct dispatch dispatch_find(const struct call_view *view, node_id top);

/* The call through a pointer that is nearly all of an inlined root, and so the loop's own; if it
 * has one that reaches nothing which another root claims. */
struct dispatch dispatch_inlined(const struct call_view *view, node_id root,
                                 const struct map *claims);

/* The same for a root that is itself called through a pointer, where the code shows both calls to
 * be so. This settles what shares cannot. */
struct dispatch dispatch_of_callback(const struct call_view *view, node_id root,
                                     const struct map *claims);

/* Whether a child of the dispatch's node is one of its handlers. */
bool dispatch_reaches(const struct call_view *view, struct dispatch dispatch, node_id callee);
