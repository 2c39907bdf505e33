/* Uses all that cairn.h had in release 0.1, and nothing later: check CASE [ARGUMENT...]. It prints
 * only what fails. */
#define _GNU_SOURCE
#include <assert.h>
#include <cairn.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#define SAME(a, b) (strcmp(a, b) == 0)
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Names that the library has inside, and that a caller may have too. */
int profile_new, map_put, xmalloc, error_set;

static struct cairn_context *context;
static int warnings;
static sem_t started, cancelled;

static void add(struct cairn_builder *builder, int turn, int64_t weight, const char *const *names)
{
    struct cairn_stack stack = {sizeof stack,     .names = names,
                                .weight = weight, .time_ns = turn * 1000000LL,
                                .pid = 7,         .tid = 8};
    while (names[stack.depth])
        stack.depth++;
    assert(cairn_builder_add(context, builder, &stack));
}

static struct cairn_profile *server(int turns)
{
    struct cairn_builder *builder = cairn_builder_new(context, "work", "bytes");
    for (int turn = 0; turn < turns; turn += 2) {
        add(builder, turn + 1, 1, WORDS("put", "loop", "main"));
        add(builder, turn, 3, WORDS("_ZN2db3getEi", "_ZN2db3getEi", "loop", "main"));
    }
    struct cairn_profile *profile = cairn_builder_finish(context, builder);
    assert(profile && !cairn_builder_finish(context, builder));
    cairn_builder_free(builder);
    return profile;
}

struct seen {
    size_t count;
    int64_t last_ns;
    double weight;
};

static bool see(void *user, const struct cairn_sample *sample)
{
    struct seen *seen = user;
    assert(sample->time_ns >= seen->last_ns);
    assert(sample->pid || (!*sample->process && !*sample->thread));
    *seen = (struct seen){seen->count + 1, sample->time_ns, seen->weight + sample->weight};
    return true;
}

static struct seen walk(const struct cairn_profile *profile, const struct cairn_function *function)
{
    struct seen seen = {0};
    assert(cairn_walk_samples(context, profile, function, see, &seen));
    return seen;
}

struct data {
    long double weight;
    char *owned;
    char more[1001];
};

static void fill(void *user, const struct cairn_sample *sample, const struct cairn_node *leaf)
{
    assert(sample->frames[0]->function == leaf->function && sample->pid == 7 && sample->tid == 8);
    *(double *)leaf->function_data += sample->weight;
    for (; leaf; leaf = leaf->parent) {
        struct data *data = leaf->data;
        assert((uintptr_t)data % alignof(max_align_t) == 0 && !data->more[1000]);
        data->weight += sample->weight;
        if (!data->owned && ++*(int *)user)
            data->owned = malloc(1);
    }
}

static void empty(void *user, void *data)
{
    free(((struct data *)data)->owned);
    --*(int *)user;
}

static void count_function(void *user, void *data)
{
    ((int *)user)[1] += (int)*(double *)data;
}

static void check_a_stack_of_no_process(void)
{
    struct cairn_builder *builder = cairn_builder_new(context, "work", "count");
    struct cairn_stack stack = {sizeof stack, 1, WORDS("main")};
    assert(cairn_builder_add(context, builder, &stack));
    struct cairn_profile *profile = cairn_builder_finish(context, builder);
    assert(walk(profile, NULL).count == 1);
    cairn_profile_free(profile);
    cairn_builder_free(builder);
}

static void graphs(char **arguments)
{
    struct cairn_profile *profile = server(20);
    int held[2] = {0};
    struct cairn_graph_options options = {
        sizeof options, CAIRN_BY_THREAD, sizeof(struct data), sizeof(double),
        fill,           empty,           count_function,      held};
    struct cairn_graph *graph = cairn_graph_new(context, profile, &options);
    const struct cairn_node *node = cairn_graph_root(graph);
    assert(held[0] == 8 && node->total == 40 && node->first_child->id == 7);
    for (; node->first_child; node = node->first_child)
        assert(((struct data *)node->data)->weight == node->total);
    assert(node->self == 30 && SAME(node->parent->next_sibling->name, "put"));

    const struct cairn_cost *cost = cairn_graph_function(graph, 0);
    const struct cairn_function *get = cost->function;
    assert(SAME(get->name, "db::get") && SAME(get->linkage_name, "_ZN2db3getEi"));
    assert(cost->total == 30 && *(double *)cost->data == 30 && !cairn_graph_function(graph, 4));
    assert(cairn_graph_caller(graph, get, 1)->weight == 30 && !cairn_graph_caller(graph, get, 2));
    assert(cairn_graph_callee(graph, get, 0)->callee == get && !cairn_graph_callee(graph, get, 1));
    assert(walk(profile, get).count == 10 && walk(profile, NULL).weight == 40);
    cairn_graph_free(graph);
    assert(held[0] == 0 && held[1] == 40);

    struct cairn_selection selection = {sizeof selection, .focus = WORDS("db::get", "absent"),
                                        .hide = WORDS("loop"), .to = "10ms"};
    struct cairn_profile *part = cairn_select(context, profile, &selection);
    assert(warnings == 1 && walk(profile, NULL).count == 20);
    assert(!cairn_walk_samples(context, part, get, see, NULL));
    cairn_profile_free(profile);
    assert(SAME(cairn_profile_event(part, 0), "work") && !cairn_profile_event(part, 1));
    assert(SAME(cairn_profile_unit(part), "bytes"));
    assert(cairn_export(context, part, "folded", arguments[0]));
    cairn_profile_free(part);
    check_a_stack_of_no_process();
}

static bool first_root(void *user, const struct cairn_root *root)
{
    assert(SAME(root->loop->name, "loop") && SAME(root->function->name, "db::get"));
    *(double *)user += root->share;
    return false;
}

static void roots(char **arguments)
{
    struct cairn_profile *profile = server(20);
    double share = 0;
    assert(!*arguments && cairn_find_roots(context, profile, NULL, first_root, &share));
    struct cairn_roots_options exact = {sizeof exact, CAIRN_ROOTS_EXACT};
    assert(cairn_find_roots(context, profile, &exact, first_root, &share));
    assert(share == 1.5);
    cairn_profile_free(profile);
}

/* Samples a function of an ELF file, as firmware and as mapped code, and exports the names. */
static void addresses(char **arguments)
{
    struct cairn_symbols *symbols = cairn_symbols_open(context, arguments[0], NULL);
    uint64_t start, length, found;
    assert(cairn_symbols_find(symbols, "encode", 0, &start, &length) && length > 1);
    assert(!cairn_symbols_find(symbols, "encode", 1, NULL, NULL));
    assert(SAME(cairn_symbols_at(symbols, start + length - 1, &found, NULL), "encode"));
    assert(found == start && !cairn_symbols_at(symbols, 1, NULL, NULL));
    assert(cairn_symbols_find(symbols, "main", 0, &found, &length));
    cairn_symbols_free(symbols);

    const uint64_t base = 0x7f0000000000;
    struct cairn_builder *builder = cairn_builder_new(context, "ticks", "count");
    assert(cairn_builder_map(context, builder, 0, arguments[0], 0, 0, 0));
    assert(cairn_builder_map(context, builder, 2, arguments[0], base + 0x1000, 0x1000, 0x1000));
    assert(!cairn_builder_map(context, builder, 3, "absent", base, 0x1000, 0));
    uint64_t own[] = {start, found + length};
    uint64_t moved[] = {base + start, base + found + length};
    struct cairn_stack stack = {sizeof stack, 2, .addresses = own};
    assert(cairn_builder_add(context, builder, &stack));
    stack = (struct cairn_stack){sizeof stack, 2, .addresses = moved, .weight = 2, .pid = 2};
    assert(cairn_builder_add(context, builder, &stack));
    struct cairn_profile *profile = cairn_builder_finish(context, builder);
    cairn_builder_free(builder);
    assert(cairn_export(context, profile, NULL, arguments[1]));
    cairn_profile_free(profile);
}

/* From the recording at the first path to a link to it, and twice to the third path. */
static void replacing(char **arguments)
{
    struct cairn_profile *opened = cairn_open(context, arguments[0], NULL);
    struct cairn_profile *selected = cairn_select(context, opened, NULL);
    assert(selected && !cairn_export(context, opened, "svg", arguments[0]));
    cairn_profile_free(opened);
    assert(!cairn_export(context, selected, "cairn", arguments[1]));
    assert(strstr(cairn_error_message(context), "is an input"));
    for (int turn = 0; turn < 2; turn++)
        assert(cairn_export(context, selected, "cairn", arguments[2]));
    cairn_profile_free(selected);
}

static void errors(char **arguments)
{
    assert(!cairn_open(context, arguments[0], NULL));
    assert(cairn_error_code(context) == CAIRN_ERROR_FAILED);
    assert(strstr(cairn_error_message(context), arguments[0]));
    assert(!cairn_record(context, NULL) && cairn_error_code(context) == CAIRN_ERROR_INVALID);

    struct cairn_profile *profile = server(2);
    assert(walk(profile, NULL).count == 2 && !*cairn_error_message(context));
    struct {
        struct cairn_selection known;
        uint64_t of_later_releases[32];
    } later = {{.from = "not a time"}, {0}};
    assert(!cairn_select(context, profile, &later.known)); /* it has no size */
    later.known.size = offsetof(struct cairn_selection, from);
    cairn_profile_free(cairn_select(context, profile, &later.known));
    assert(cairn_error_code(context) == CAIRN_OK);
    later.known = (struct cairn_selection){sizeof later};
    cairn_profile_free(cairn_select(context, profile, &later.known));
    assert(cairn_error_code(context) == CAIRN_OK);
    later.of_later_releases[31] = 1;
    assert(!cairn_select(context, profile, &later.known));
    struct cairn_roots_options unknown = {sizeof unknown, 1 << 20};
    assert(!cairn_find_roots(context, profile, &unknown, NULL, NULL));
    assert(!cairn_graph_new(context, NULL, NULL) && !cairn_select(context, NULL, NULL) &&
           !cairn_walk_samples(context, NULL, NULL, see, NULL) &&
           !cairn_export(context, NULL, NULL, "a.svg") &&
           !cairn_find_roots(context, NULL, NULL, NULL, NULL) &&
           cairn_error_code(context) == CAIRN_ERROR_INVALID);
    assert(!cairn_export(context, profile, "word", "out"));
    cairn_profile_free(profile);
}

static void *cancel_when_started(void *unused)
{
    sem_wait(&started);
    cairn_cancel(context);
    sem_post(&cancelled);
    return unused;
}

static bool wants_cancelling;

static void on_progress(void *user, const char *task, uint64_t done, uint64_t total)
{
    assert(user == &warnings && *task && (!total || done <= total));
    if (wants_cancelling && done >= 20) {
        wants_cancelling = false;
        sem_post(&started);
        sem_wait(&cancelled);
    }
}

static pthread_t cancel_midway(void)
{
    pthread_t thread;
    wants_cancelling = true;
    assert(pthread_create(&thread, NULL, cancel_when_started, NULL) == 0);
    return thread;
}

static void cancelling(char **arguments)
{
    struct cairn_profile *profile = server(10000);
    int held[2] = {0};
    struct cairn_graph_options options = {sizeof options,
                                          CAIRN_BY_THREAD,
                                          sizeof(struct data),
                                          sizeof(double),
                                          fill,
                                          empty,
                                          NULL,
                                          held};
    pthread_t thread = cancel_midway();
    assert(!cairn_graph_new(context, profile, &options) && held[0] == 0);
    assert(cairn_error_code(context) == CAIRN_ERROR_CANCELLED);
    pthread_join(thread, NULL);
    assert(walk(profile, NULL).count == 10000);
    cairn_cancel(context);
    assert(!cairn_export(context, profile, "folded", arguments[0]));
    cairn_profile_free(profile);
}

/* Records a command until cancelled, then the same process for a time. */
static void recording(char **arguments)
{
    int32_t pid = 0;
    int status = 0;
    struct cairn_record_options options = {sizeof options, (const char *const *)arguments,
                                           .command_pid = &pid, .command_status = &status};
    pthread_t thread = cancel_midway();
    struct cairn_profile *first = cairn_record(context, &options);
    assert(first && status == -1);
    pthread_join(thread, NULL);
    options = (struct cairn_record_options){sizeof options, .pid = pid, .duration_ns = 500000000};
    struct cairn_profile *second = cairn_record(context, &options);
    assert(kill(pid, SIGKILL) == 0 && waitpid(pid, NULL, 0) == pid);
    assert(walk(first, NULL).count >= 20 && second && walk(second, NULL).count > 0);
    cairn_profile_free(first);
    cairn_profile_free(second);

    options = (struct cairn_record_options){sizeof options, WORDS("sh", "-c", "exit 3"),
                                            .command_status = &status};
    cairn_profile_free(cairn_record(context, &options));
    assert(cairn_error_code(context) == CAIRN_OK && status == 3);

    /* A sleeper waits for as long as it sleeps, and is idle meanwhile. */
    options = (struct cairn_record_options){sizeof options, WORDS("sleep", "1"),
                                            .flags = CAIRN_RECORD_WALL};
    struct cairn_profile *slept = cairn_record(context, &options);
    assert(slept && SAME(cairn_profile_event(slept, 1), "waiting"));
    assert(walk(slept, NULL).weight > 0.5e9);
    struct cairn_selection selection = {sizeof selection, .from = "0.7s", .to = "0.8s",
                                        .flags = CAIRN_NO_IDLE};
    struct cairn_profile *busy = cairn_select(context, slept, &selection);
    assert(busy && walk(busy, NULL).count == 0);
    cairn_profile_free(busy);
    cairn_profile_free(slept);
}

static void on_warning(void *user, const char *message)
{
    *(int *)user += *message != '\0';
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(char **arguments);
    } CASES[] = {{"graphs", graphs},      {"roots", roots},           {"addresses", addresses},
                 {"errors", errors},      {"cancelling", cancelling}, {"recording", recording},
                 {"replacing", replacing}};
    sem_init(&started, 0, 0);
    sem_init(&cancelled, 0, 0);
    struct cairn_context_options options = {sizeof options, on_progress, on_warning, &warnings};
    context = cairn_context_new(&options);
    assert(argc > 1 && context && *cairn_version());
    size_t i = 0;
    while (!SAME(CASES[i].name, argv[1]))
        assert(++i < sizeof CASES / sizeof *CASES);
    CASES[i].run(argv + 2);
    cairn_context_free(context);
    return 0;
}
