/* Prints a call graph, for people or as JSON. */
#pragma once

#include "io/output.h"
#include "query/call_tree.h"

struct tree_view {
    const struct profile *profile;
    const struct call_tree *graph;
    struct growth_limits limits; /* a lighter node, or a deeper one, is left out */
    bool inverted, merged;
};

bool tree_print_text(struct output *out, const struct tree_view *view, struct error *err);
bool tree_print_json(struct output *out, const struct tree_view *view, struct error *err);
