/* Records a command, and prints its hottest functions and its handlers: hottest COMMAND... */
#include <cairn.h>
#include <stdio.h>

static void print_hottest(const struct cairn_graph *graph)
{
    double whole = cairn_graph_root(graph)->total;
    const struct cairn_cost *cost;
    for (size_t i = 0; i < 5 && (cost = cairn_graph_function(graph, i)); i++) {
        const struct cairn_call *call = cairn_graph_caller(graph, cost->function, 0);
        printf("%5.1f%% %s, mostly from %s\n", 100 * cost->self / whole, cost->function->name,
               call ? call->caller->name : "nowhere");
    }
}

static bool print_root(void *user, const struct cairn_root *root)
{
    fprintf(user, "%s handles %.0f%% of %s\n", root->function->name, 100 * root->share,
            root->loop->name);
    return true;
}

int main(int argc, char **argv)
{
    struct cairn_context *context = cairn_context_new(NULL);
    if (!context || argc < 1)
        return 1;
    int status = 0;
    struct cairn_record_options options = {
        .size = sizeof options,
        .command = (const char *const *)argv + 1,
        .command_status = &status,
    };
    struct cairn_profile *profile = cairn_record(context, &options);
    struct cairn_graph *graph = profile ? cairn_graph_new(context, profile, NULL) : NULL;
    if (graph)
        print_hottest(graph);
    if (!graph || !cairn_find_roots(context, profile, NULL, print_root, stdout)) {
        fprintf(stderr, "hottest: %s\n", cairn_error_message(context));
        status = 1;
    }
    cairn_graph_free(graph);
    cairn_profile_free(profile);
    cairn_context_free(context);
    return status;
}
