/* Prints a profile's call tree, with when each node was first and last seen: spans FILE */
#include <cairn.h>
#include <stdio.h>

struct span {
    uint64_t samples;
    int64_t first_ns, last_ns;
};

static void add_sample(void *user, const struct cairn_sample *sample, const struct cairn_node *leaf)
{
    (void)user;
    for (const struct cairn_node *node = leaf; node; node = node->parent) {
        struct span *span = node->data;
        if (!span->samples)
            span->first_ns = sample->time_ns;
        span->last_ns = sample->time_ns;
        span->samples += sample->count;
    }
}

/* Stacks can be deep, so this follows the links in place of recursing. */
static void print_tree(const struct cairn_node *node)
{
    for (int depth = 0; node;) {
        const struct span *span = node->data;
        printf("%8llu %9.3f %9.3f %*s%s\n", (unsigned long long)span->samples,
               (double)span->first_ns / 1e9, (double)span->last_ns / 1e9, depth, "", node->name);
        if (node->first_child) {
            node = node->first_child;
            depth++;
            continue;
        }
        for (; node && !node->next_sibling; depth--)
            node = node->parent;
        node = node ? node->next_sibling : NULL;
    }
}

int main(int argc, char **argv)
{
    struct cairn_context *context = cairn_context_new(NULL);
    if (!context)
        return 1;
    struct cairn_graph_options options = {
        .size = sizeof options,
        .flags = CAIRN_BY_PROCESS,
        .node_data_size = sizeof(struct span),
        .add_sample = add_sample,
    };
    struct cairn_profile *profile = cairn_open(context, argc > 1 ? argv[1] : "profile.cairn", NULL);
    struct cairn_graph *graph = profile ? cairn_graph_new(context, profile, &options) : NULL;
    int status = graph ? 0 : 1;
    if (graph)
        print_tree(cairn_graph_root(graph));
    else
        fprintf(stderr, "spans: %s\n", cairn_error_message(context));
    cairn_graph_free(graph);
    cairn_profile_free(profile);
    cairn_context_free(context);
    return status;
}
