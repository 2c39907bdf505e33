/*
 * Several threads use libcairn at once, as cairn.h allows: threads PROFILE PROGRAM [ARGUMENT...].
 * With -DSHARED_CONTEXT they break its rule, which ThreadSanitizer must see.
 */
#include <assert.h>
#include <cairn.h>
#include <pthread.h>

enum { THREADS = 3 };

struct shared {
    const char *path;
    const char *const *command;
    struct cairn_context *context;
    struct cairn_profile *profile;
    struct cairn_graph *graph;
    struct cairn_symbols *symbols;
};

static bool add_sample(void *weight, const struct cairn_sample *sample)
{
    *(double *)weight += sample->weight;
    return true;
}

static bool pass_root(void *user, const struct cairn_root *root)
{
    return !user && root;
}

static void read_shared(struct cairn_context *context, const struct shared *shared)
{
    uint64_t start;
    assert(cairn_symbols_find(shared->symbols, "main", 0, &start, NULL));
    assert(cairn_symbols_at(shared->symbols, start, NULL, NULL));
    const struct cairn_function *hottest = cairn_graph_function(shared->graph, 0)->function;
    assert(cairn_graph_caller(shared->graph, hottest, 0));
    cairn_graph_callee(shared->graph, hottest, 0);

    double weight = 0;
    assert(cairn_walk_samples(context, shared->profile, hottest, add_sample, &weight) && weight);
    assert(cairn_find_roots(context, shared->profile, NULL, pass_root, NULL));
    cairn_graph_free(cairn_graph_new(context, shared->profile, NULL));
    struct cairn_selection selection = {sizeof selection, .from = "1ms", .flags = CAIRN_NO_INLINE};
    cairn_profile_free(cairn_select(context, shared->profile, &selection));
    static const char *const FORMATS[] = {"cairn",     "folded", "pprof", "firefox", "speedscope",
                                          "callgrind", "syscap", "svg",   "html"};
    for (size_t i = 0; i < sizeof FORMATS / sizeof *FORMATS; i++)
        assert(cairn_export(context, shared->profile, FORMATS[i], "/dev/null"));
}

static void make_own(struct cairn_context *context, const struct shared *shared)
{
    struct cairn_record_options options = {sizeof options, shared->command};
    struct cairn_profile *recorded = cairn_record(context, &options);
    struct cairn_profile *opened = cairn_open(context, shared->path, NULL);
    assert(recorded && opened);
    cairn_profile_free(recorded);
    cairn_profile_free(opened);
}

static void *work(void *argument)
{
    const struct shared *shared = argument;
    struct cairn_context *context = cairn_context_new(NULL);
#ifdef SHARED_CONTEXT
    cairn_open(shared->context, "absent", NULL);
#endif
    read_shared(context, shared);
    make_own(context, shared);
    cairn_context_free(context);
    return NULL;
}

int main(int argc, char **argv)
{
    assert(argc > 2);
    struct shared shared = {argv[1], (const char *const *)argv + 2, cairn_context_new(NULL)};
    shared.profile = cairn_open(shared.context, shared.path, NULL);
    shared.graph = cairn_graph_new(shared.context, shared.profile, NULL);
    shared.symbols = cairn_symbols_open(shared.context, argv[2], NULL);
    assert(shared.graph && shared.symbols);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        assert(pthread_create(&threads[i], NULL, work, &shared) == 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    cairn_symbols_free(shared.symbols);
    cairn_graph_free(shared.graph);
    cairn_profile_free(shared.profile);
    cairn_context_free(shared.context);
    return 0;
}
