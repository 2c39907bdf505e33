/* Makes each call that reads, and prints what it gives: scarce PROFILE ELF. The first failure ends
 * it with status 1 if that is CAIRN_ERROR_MEMORY, and with 3 if not. */
#include <cairn.h>
#include <stdio.h>
#include <stdlib.h>

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static struct cairn_context *context;

static void warn(void *user, const char *message)
{
    (void)user;
    fprintf(stderr, "cairn: %s\n", message);
}

static void need(bool success)
{
    if (success)
        return;
    warn(NULL, context ? cairn_error_message(context) : "out of memory");
    exit(!context || cairn_error_code(context) == CAIRN_ERROR_MEMORY ? 1 : 3);
}

static bool print_sample(void *user, const struct cairn_sample *sample)
{
    (void)user;
    for (size_t i = 0; i < sample->depth; i++)
        printf("%s:%u ", sample->frames[i]->function->name, sample->frames[i]->line);
    return printf("%g\n", sample->weight) > 0;
}

static bool print_root(void *user, const struct cairn_root *root)
{
    (void)user;
    return printf("%s %g\n", root->function->name, root->share) > 0;
}

static void print_leaf(void *user, const struct cairn_sample *sample, const struct cairn_node *leaf)
{
    (void)user;
    printf("%zu %s %g\n", sample->index, leaf->name, leaf->total);
}

static void print_all(struct cairn_profile *profile)
{
    need(profile);
    need(cairn_walk_samples(context, profile, NULL, print_sample, NULL));
    need(cairn_find_roots(context, profile, NULL, print_root, NULL));
    struct cairn_graph_options options = {sizeof options, CAIRN_BY_THREAD, 8, 8, print_leaf};
    struct cairn_graph *graph = cairn_graph_new(context, profile, &options);
    need(graph);
    const struct cairn_function *top = cairn_graph_function(graph, 0)->function;
    const struct cairn_call *call = cairn_graph_caller(graph, top, 0);
    printf("%s\n", call ? call->caller->name : "");
    need(cairn_walk_samples(context, profile, top, print_sample, NULL));
    cairn_graph_free(graph);
    fflush(stdout);
    need(cairn_export(context, profile, "folded", "-"));
}

static struct cairn_profile *build(const char *elf)
{
    struct cairn_symbols *symbols = cairn_symbols_open(context, elf, NULL);
    need(symbols);
    uint64_t address = 0;
    cairn_symbols_find(symbols, "mid", 0, &address, NULL);
    cairn_symbols_free(symbols);

    struct cairn_builder *builder = cairn_builder_new(context, "work", "count");
    need(builder && cairn_builder_map(context, builder, 7, elf, 0, 0, 0));
    struct cairn_stack stacks[] = {{sizeof *stacks, 1, .addresses = &address, .pid = 7},
                                   {sizeof *stacks, 2, WORDS("_ZN2db3getEi", "main"), .pid = 8}};
    need(cairn_builder_add(context, builder, stacks) &&
         cairn_builder_add(context, builder, stacks + 1));
    struct cairn_profile *profile = cairn_builder_finish(context, builder);
    need(profile);
    cairn_builder_free(builder);
    return profile;
}

int main(int argc, char **argv)
{
    context = cairn_context_new(&(struct cairn_context_options){
        .size = sizeof(struct cairn_context_options), .warn = warn});
    need(argc == 3 && context);
    struct cairn_profile *whole = cairn_open(context, argv[1], NULL);
    print_all(whole);
    struct cairn_selection selection = {sizeof selection, .focus = WORDS("*t"),
                                        .hide = WORDS("k_*")};
    print_all(cairn_select(context, whole, &selection));
    print_all(build(argv[2]));
    return 0;
}
