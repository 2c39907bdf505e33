/* What a flame graph draws: the call tree of names, under the names of their processes. */
#pragma once

#include "query/call_tree.h"

/* Siblings go in the order of their names. `tree` starts as all zeros. */
bool flame_tree_init(struct call_tree *tree, const struct profile *profile, bool by_count,
                     struct error *err);

/* Never empty. */
const char *flame_node_name(const struct call_node *node, const struct profile *profile);
