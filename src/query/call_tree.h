/* One tree of the shown samples: everything, then processes, then threads, then functions. */
#pragma once

#include "base/monitor.h"
#include "profile/managed.h"
#include "profile/profile.h"
#include "query/cost.h"

/* Node 0 is everything. As a child or a sibling, 0 is none. */
typedef uint32_t node_id;

/* A NODE_NAME stands for the functions of one name, kind of code and inlining. */
enum node_kind { NODE_ALL, NODE_PROCESS, NODE_THREAD, NODE_FUNCTION, NODE_NAME };

/* A parent has a smaller id than its children. */
struct call_node {
    node_id parent, first_child, next_sibling; /* siblings go largest first */
    uint32_t subject; /* a process_id, thread_id, function_id or string_id, by the kind */
    union {
        location_id site; /* one place that a function was called from; 0 if it was inlined there */
        module_id module; /* of the first function of a name */
    };
    uint8_t kind; /* enum node_kind */
    uint8_t code; /* enum code_kind */
    bool inlined; /* in every sample */
    bool is_leaf; /* a stack ends here, if only one without a cost */
    struct cost self, total;
};

enum grouping { GROUP_NONE, GROUP_PROCESS, GROUP_THREAD };

/* All zeros gives a tree of functions alone. */
struct call_tree_options {
    enum grouping grouping; /* samples without a process or a thread skip that level */
    bool merge_names;       /* like-named processes, and threads, share a node */
    bool fold_recursion;    /* a call to a function that is on the path goes back to its node */
    const bool *focus;      /* by function: a stack starts at the outermost of these */
    bool whole_stacks_only; /* leaves out samples that are truncated or broken */
    bool real_calls_only;   /* leaves out inlined frames, markers and the kernel */
    bool by_name;           /* names in place of functions; not with `fold_recursion` */
    bool by_count;          /* weights are numbers of samples */
    bool keep_leaves;
    const struct monitor *monitor;
};

#define NO_LEAF UINT32_MAX

/* All zeros before call_tree_init(). */
struct call_tree {
    VECTOR(struct call_node) nodes;
    node_id *leaves; /* with `keep_leaves`, by sample: its innermost node, or NO_LEAF */
    struct hash_index index;
    bool failed; /* memory ran out */
};

bool call_tree_init(struct call_tree *tree, const struct profile *profile,
                    const struct call_tree_options *options, struct error *err);
void call_tree_fini(struct call_tree *tree);

/* Where an inverted tree, which can be far larger than its source, stops growing. */
struct growth_limits {
    double least_weight; /* a lighter node has no children */
    uint64_t depth;      /* in functions; 0 for any */
};

/* Under the same processes and threads, innermost functions first and their callers below them.
 * A node's `self` is the cost that goes no further. */
bool call_tree_init_inverted(struct call_tree *inverted, const struct call_tree *tree,
                             struct growth_limits limits, struct error *err);

/* Moves each node of a finished tree under `callers[node]`, whose id is smaller. Nodes that then
 * are alike become one, so all ids change. */
bool call_tree_regraft(struct call_tree *tree, const node_id *callers, size_t leaf_count,
                       struct error *err);

/* The source file of a node that is a function in that language; otherwise NULL. */
const char *call_node_script(const struct profile *profile, const struct call_node *node,
                             enum language language);
/* True for kernel code whose caller is not. */
bool call_tree_enters_kernel(const struct call_tree *tree, node_id node);

/* The node after this one in a depth-first walk of `top`'s subtree; 0 at the end. */
node_id call_tree_next(const struct call_tree *tree, node_id node, node_id top);

/* Building by hand: start, add children and their self costs, finish. Failures stick till then. */

bool call_tree_start(struct call_tree *tree, struct error *err);
/* The child of that kind and subject, which is added if it is new. */
node_id call_tree_child(struct call_tree *tree, node_id parent, const struct call_node *like);
/* Adds to a node's self cost. */
void call_tree_charge(struct call_tree *tree, node_id node, struct cost cost);
/* Adds up the totals, and links the children. */
bool call_tree_finish(struct call_tree *tree, struct error *err);
