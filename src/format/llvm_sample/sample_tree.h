/* LLVM's sample profile: a node for each function, which holds those of the calls inlined in it. */
#pragma once

#include "base/string_pool.h"
#include "io/output.h"

/* The id_pair() of a line's offset from its function's first line, and a discriminator. */
typedef uint64_t line_key;

struct sample_node {
    uint32_t parent; /* a smaller id; 0 for a function of its own */
    line_key call;   /* in the parent */
    string_id name;
    uint64_t entries;
};

/* The count of a line, or of its calls of `target`. Rows that are otherwise alike add up. */
struct sample_row {
    uint32_t node;
    string_id target;
    line_key key;
    uint64_t count;
};

/* All zeros is empty. When memory runs out `failed` is set and sticks, and ids are 0. */
struct sample_tree {
    VECTOR(struct sample_node) nodes; /* row 0 stands for none */
    struct hash_index node_index;
    VECTOR(struct sample_row) rows;
    struct string_pool names;
    bool failed;
};

void sample_tree_fini(struct sample_tree *tree);

string_id sample_tree_name(struct sample_tree *tree, const char *name);
/* The node of that parent, call and name, which is added if it is new. */
uint32_t sample_tree_node(struct sample_tree *tree, struct sample_node node);
void sample_tree_add(struct sample_tree *tree, struct sample_row row);

/* In LLVM's text format. False when memory runs out. */
bool sample_tree_write(struct sample_tree *tree, struct output *out);
