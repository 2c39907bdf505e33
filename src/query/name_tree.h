/* The shown samples as one tree of names, under their processes: what a flame graph draws. */
#pragma once

#include "profile/profile.h"

enum name_role { ROLE_USER, ROLE_KERNEL, ROLE_JIT, ROLE_MARKER, ROLE_PROCESS };

/* Node 0 is the root, and has no name. `parent`, `name`, `role` and `inlined` identify the rest. */
struct name_node {
    uint32_t parent;                    /* a smaller id */
    uint32_t first_child, next_sibling; /* in the order of their names; 0 for none */
    string_id name;
    module_id module; /* of the first function met */
    uint8_t role;     /* enum name_role */
    bool inlined;
    bool sampled; /* a stack ends here */
    int64_t self;
};

struct name_tree {
    VECTOR(struct name_node) nodes;
    uint64_t scale; /* of the nodes' weights */
};

/* Fills `tree`, which starts as all zeros, with weights or else with numbers of samples. */
bool name_tree_init(struct name_tree *tree, const struct profile *profile, bool by_count,
                    struct error *err);
void name_tree_fini(struct name_tree *tree);

/* Never empty. */
const char *name_node_text(const struct name_node *node, const struct profile *profile);

/* The node after `id` when parents come before their children; 0 at the end. */
uint32_t name_tree_next(const struct name_tree *tree, uint32_t id);
