#include "format/llvm_sample/sample_tree.h"

#include <inttypes.h>
#include <string.h>

#include "base/numbering.h"
#include "base/numbers.h"

/* A node as it is written. */
struct listing {
    const struct sample_row *rows, *rows_end;
    uint32_t first_child, next_sibling;
    uint64_t total;
};

void sample_tree_fini(struct sample_tree *tree)
{
    vector_fini(&tree->nodes);
    hash_index_fini(&tree->node_index);
    vector_fini(&tree->rows);
    string_pool_fini(&tree->names);
}

string_id sample_tree_name(struct sample_tree *tree, const char *name)
{
    string_id id = 0;
    tree->failed |= !string_pool_intern(&tree->names, name, strlen(name), &id);
    return id;
}

void sample_tree_add(struct sample_tree *tree, struct sample_row row)
{
    tree->failed |= !vector_push(&tree->rows, row);
}

uint32_t sample_tree_node(struct sample_tree *tree, struct sample_node node)
{
    uint64_t hash = hash_mix(hash_mix(0, id_pair(node.parent, node.name)), node.call);
    for (struct hash_probe probe = hash_probe(&tree->node_index, hash); hash_probe_next(&probe);) {
        const struct sample_node *known = &tree->nodes.items[probe.id];
        if (known->parent == node.parent && known->name == node.name && known->call == node.call)
            return probe.id;
    }
    uint32_t id = (uint32_t)MAX(tree->nodes.count, 1);
    tree->failed = tree->failed || !vector_resize(&tree->nodes, id) ||
                   !vector_push(&tree->nodes, node) || !hash_index_add(&tree->node_index, hash, id);
    return tree->failed ? 0 : id;
}

static int compare_rows(const void *a, const void *b)
{
    const struct sample_row *left = a, *right = b;
    int order = COMPARE(left->node, right->node);
    order = order ? order : COMPARE(left->key, right->key);
    return order ? order : COMPARE(left->target, right->target);
}

static void list_rows(struct sample_tree *tree, struct listing *listings)
{
    struct sample_row *rows = tree->rows.items;
    size_t kept = 0;
    vector_sort(&tree->rows, compare_rows);
    for (size_t i = 0; i < tree->rows.count; i++) {
        struct listing *listing = &listings[rows[i].node];
        listing->total += rows[i].target ? 0 : rows[i].count;
        if (kept && compare_rows(&rows[kept - 1], &rows[i]) == 0) {
            rows[kept - 1].count += rows[i].count;
            continue;
        }
        listing->rows = listing->rows ? listing->rows : &rows[kept];
        rows[kept++] = rows[i];
        listing->rows_end = &rows[kept];
    }
}

/* A function without any count is left out: that it was sampled says that it is not cold. */
static void list_children(const struct sample_tree *tree, struct listing *listings)
{
    for (size_t id = tree->nodes.count; id-- > 1;) {
        struct listing *parent = &listings[tree->nodes.items[id].parent];
        if (parent == listings && !listings[id].total)
            continue;
        parent->total += listings[id].total;
        listings[id].next_sibling = parent->first_child;
        parent->first_child = (uint32_t)id;
    }
}

static void put_key(struct output *out, int depth, line_key key)
{
    output_printf(out, "%*s%" PRIu32, depth, "", pair_high(key));
    if (pair_low(key))
        output_printf(out, ".%" PRIu32, pair_low(key));
    output_text(out, ": ");
}

static void put_named_count(const struct sample_tree *tree, struct output *out, string_id name,
                            uint64_t count)
{
    output_safe_text(out, string_pool_text(&tree->names, name));
    output_printf(out, ":%" PRIu64, count);
}

/* A line's own row comes before those of its targets. */
static void open_node(const struct sample_tree *tree, struct output *out, uint32_t id,
                      const struct listing *listing, int depth)
{
    const struct sample_node *node = &tree->nodes.items[id];
    if (depth)
        put_key(out, depth, node->call);
    put_named_count(tree, out, node->name, listing->total);
    if (!depth)
        output_printf(out, ":%" PRIu64, node->entries);
    for (const struct sample_row *row = listing->rows; row != listing->rows_end; row++) {
        output_char(out, row->target ? ' ' : '\n');
        if (row->target) {
            put_named_count(tree, out, row->target, row->count);
        } else {
            put_key(out, depth + 1, row->key);
            output_printf(out, "%" PRIu64, row->count);
        }
    }
    output_char(out, '\n');
}

bool sample_tree_write(struct sample_tree *tree, struct output *out)
{
    AUTO_FREE struct listing *listings = array_new(tree->nodes.count, sizeof *listings);
    if (!listings || tree->failed)
        return false;
    list_rows(tree, listings);
    list_children(tree, listings);
    int depth = 0;
    for (uint32_t id = listings[0].first_child; id;) {
        open_node(tree, out, id, &listings[id], depth);
        if (listings[id].first_child) {
            id = listings[id].first_child;
            depth++;
            continue;
        }
        for (; id && !listings[id].next_sibling; depth--)
            id = tree->nodes.items[id].parent;
        id = listings[id].next_sibling;
    }
    return true;
}
