/*
 * libcairn: record, read, analyse and write profiles.
 *
 * A call that can fail takes a context, gives false or NULL, and leaves the reason in the context.
 * The library has no global state, prints nothing and installs no signal handler.
 *
 * A struct that you fill starts with its `size`; zero is the default of every other member, and
 * NULL stands for all defaults. A struct that the library gives you may gain members at its end, so
 * reach it only through the pointer. An enum may gain values. Freeing NULL is harmless, and a call
 * that takes a context refuses a profile that is NULL.
 *
 * Profiles, graphs and symbol tables never change, and any number of threads may read them. A
 * context or a builder serves one thread at a time.
 */
#ifndef CAIRN_H
#define CAIRN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* Of the library in use, such as "0.1.0". */
const char *cairn_version(void);

/* Errors, progress and cancelling */

struct cairn_context;

/* The callbacks may come on a thread of the library's, but only during a call with this context. */
struct cairn_context_options {
    size_t size;
    void (*progress)(void *user, const char *task, uint64_t done, uint64_t total /* or 0 */);
    void (*warn)(void *user, const char *message);
    void *user;
};

/* NULL if memory runs out, or the options are not understood. */
struct cairn_context *cairn_context_new(const struct cairn_context_options *options);
void cairn_context_free(struct cairn_context *context);

enum cairn_error {
    CAIRN_OK,
    CAIRN_ERROR_FAILED,
    CAIRN_ERROR_INVALID, /* the call was wrong */
    CAIRN_ERROR_MEMORY,
    CAIRN_ERROR_CANCELLED
};

/* Of the last call with this context. The message is one line, and may quote anybody's text. */
enum cairn_error cairn_error_code(const struct cairn_context *context);
const char *cairn_error_message(const struct cairn_context *context);

/* Ends the call in progress, or else the next one, with CAIRN_ERROR_CANCELLED; a recording that has
 * begun ends with what it has. Any thread or signal handler may call it. */
void cairn_cancel(struct cairn_context *context);

/* Profiles */

struct cairn_profile;

struct cairn_open_options {
    size_t size;
    const char *const *debug_dirs; /* ends with NULL */
    const char *sysroot;
    const char *elf; /* the program, for formats that do not say where it is */
};

/* Reads a file of any known format, or a folder of .cairn files. "-" is standard input. */
struct cairn_profile *cairn_open(struct cairn_context *context, const char *path,
                                 const struct cairn_open_options *options);
void cairn_profile_free(struct cairn_profile *profile);

/* Set `command` or `pid`. */
struct cairn_record_options {
    size_t size;
    const char *const *command; /* ends with NULL; the first word is looked for in PATH */
    int32_t pid;
    uint32_t rate_hz;    /* 999 */
    const char *event;   /* "cpu-clock" */
    int64_t duration_ns; /* no limit */
    /* Unless NULL, these get the command's process id, and its status as a shell gives it. The
     * status is -1 if the recording ended first: the command is then yours to wait for. */
    int32_t *command_pid;
    int *command_status;
    uint64_t flags;           /* CAIRN_RECORD_WALL, CAIRN_RECORD_HEAP */
    uint64_t heap_period;     /* in bytes, as for --heap-period */
    const char *const *spans; /* as for --span; ends with NULL */
};

/* They add the time off the CPU, as the event "waiting"; and the heap's, such as "alloc_space". */
enum { CAIRN_RECORD_WALL = 1, CAIRN_RECORD_HEAP = 2 };

/* Returns when the target has exited, the duration is over, or the context is cancelled. */
struct cairn_profile *cairn_record(struct cairn_context *context,
                                   const struct cairn_record_options *options);

/* Values are spelled as for --event, --process and so on. Lists end with NULL. */
struct cairn_selection {
    size_t size;
    const char *const *events;
    const char *const *processes;
    const char *const *threads;
    const char *const *focus;
    const char *const *ignore;
    const char *const *hide;
    const char *from;
    const char *to;
    uint64_t flags;           /* CAIRN_NO_INLINE, CAIRN_NO_KERNEL, CAIRN_NO_IDLE, CAIRN_NO_NATIVE */
    const char *const *where; /* each is KEY=VALUE */
    const char *const *spans;
    int64_t slower_than_ns; /* of those spans, or else of a wait */
};

enum { CAIRN_NO_INLINE = 1, CAIRN_NO_KERNEL = 2, CAIRN_NO_IDLE = 4, CAIRN_NO_NATIVE = 8 };

/* A new profile, which needs nothing of the old one. */
struct cairn_profile *cairn_select(struct cairn_context *context,
                                   const struct cairn_profile *profile,
                                   const struct cairn_selection *selection);

/* `format` is as for `cairn export -f`, or NULL for the one that the path's ending implies. The
 * file appears whole or not at all. "-" is standard output. It fails rather than replace a file
 * that the profile was read from, and keeps any other recording as PATH.old. A .cairn file is
 * closed to other users. No file holds a kernel address, arguments or source text. */
bool cairn_export(struct cairn_context *context, const struct cairn_profile *profile,
                  const char *format, const char *path);

struct cairn_export_options {
    size_t size;
    uint64_t include; /* as for --include */
};

enum { CAIRN_INCLUDE_ARGUMENTS = 1, CAIRN_INCLUDE_SOURCE = 2, CAIRN_INCLUDE_OBJECTS = 4 };

/* As cairn_export(). `options` may be NULL. */
bool cairn_export_with(struct cairn_context *context, const struct cairn_profile *profile,
                       const char *format, const char *path,
                       const struct cairn_export_options *options);

/* A profile of your own stacks */

struct cairn_builder;

/* Such as "allocations" in "bytes". Cairn knows the units "nanoseconds", "bytes" and "count". */
struct cairn_builder *cairn_builder_new(struct cairn_context *context, const char *event,
                                        const char *unit);
void cairn_builder_free(struct cairn_builder *builder);

/* For the stacks that follow, says where a process has an ELF file's code, as /proc/PID/maps would.
 * With a `length` of 0 the file is all of the process, at its own addresses, as firmware is. */
bool cairn_builder_map(struct cairn_context *context, struct cairn_builder *builder, int32_t pid,
                       const char *path, uint64_t start, uint64_t length, uint64_t file_offset);

/* Set `names` or `addresses`. Both go from the innermost frame outwards. */
struct cairn_stack {
    size_t size;
    size_t depth;
    const char *const *names;
    const uint64_t *addresses; /* a program counter, then return addresses */
    int64_t weight;            /* 1 */
    int64_t time_ns;           /* since the start; if all are 0, the profile has no times */
    int32_t pid, tid;          /* 0 if not known */
};

bool cairn_builder_add(struct cairn_context *context, struct cairn_builder *builder,
                       const struct cairn_stack *stack);

/* Names the addresses. After it succeeds, the builder can only be freed. */
struct cairn_profile *cairn_builder_finish(struct cairn_context *context,
                                           struct cairn_builder *builder);

/* Samples. Text is never NULL, and is "" where not known. Weights are in the profile's unit. */

enum cairn_code {
    CAIRN_CODE_USER,
    CAIRN_CODE_KERNEL,
    CAIRN_CODE_JIT,
    CAIRN_CODE_MARKER,
    CAIRN_CODE_MANAGED,      /* its module is its language, such as "[python]" */
    CAIRN_CODE_UNKNOWN = 255 /* of a kind that a later release wrote */
};

/* It lives as long as its profile, and within that, equal pointers mean the same function. */
struct cairn_function {
    const char *name;
    const char *linkage_name;
    const char *module; /* a path */
    const char *file;
    enum cairn_code code; /* a marker is such as "[truncated]" */
};

struct cairn_frame {
    const struct cairn_function *function;
    const char *file;
    uint32_t line; /* or 0 */
    bool inlined;
    uint64_t address; /* in the module's ELF file, for user code; or 0 */
    bool guessed;     /* it was reached without an unwind table, or read after the sample */
};

enum cairn_state {
    CAIRN_STATE_RUNNING,
    CAIRN_STATE_BLOCKED,
    CAIRN_STATE_RUNNABLE,     /* waiting for a CPU */
    CAIRN_STATE_UNKNOWN = 255 /* one that a later release wrote */
};

/* It and its frames last until the callback returns. */
struct cairn_sample {
    size_t index;    /* no other sample of the profile has it */
    int64_t time_ns; /* since the start */
    double weight;
    uint64_t count; /* how many samples it stands for */
    int32_t pid, tid;
    const char *process, *thread, *event;
    size_t depth;
    const struct cairn_frame *const *frames; /* innermost first */
    int64_t duration_ns;                     /* of a wait or a span, from `time_ns`; or 0 */
    enum cairn_state state;
};

/* It lives as long as its profile. */
struct cairn_label {
    const char *key;
    const char *text; /* the value, or a number's unit */
    int64_t number;
    bool is_number;
};

/* The labels of a sample that a callback has, by key; NULL past the last. A key may repeat. */
const struct cairn_label *cairn_sample_label(const struct cairn_sample *sample, size_t index);

/* Of its weights, such as "nanoseconds". */
const char *cairn_profile_unit(const struct cairn_profile *profile);

/* The names of all its events, for cairn_select(); NULL past the last. Other calls see the samples
 * of the default or the selected events only. */
const char *cairn_profile_event(const struct cairn_profile *profile, size_t index);

/* Visits the samples that hold `function`, or all for NULL, in time order, until `visit` gives
 * false, which is no failure. */
bool cairn_walk_samples(struct cairn_context *context, const struct cairn_profile *profile,
                        const struct cairn_function *function,
                        bool (*visit)(void *user, const struct cairn_sample *sample), void *user);

/* The call graph. All of it lives as long as the graph, which its profile must outlive. */

struct cairn_graph;

/* A function's cost in the whole graph. `total` counts a recursive sample once. */
struct cairn_cost {
    const struct cairn_function *function;
    double self, total;
    void *data;
};

enum cairn_node_kind { CAIRN_NODE_ALL, CAIRN_NODE_PROCESS, CAIRN_NODE_THREAD, CAIRN_NODE_FUNCTION };

struct cairn_node {
    const struct cairn_node *parent;
    const struct cairn_node *first_child; /* the largest */
    const struct cairn_node *next_sibling;
    enum cairn_node_kind kind;
    int32_t id; /* of a process or a thread */
    const char *name;
    const struct cairn_function *function; /* NULL for the other kinds */
    double self, total;
    void *data;
    void *function_data; /* the `data` of its function's cost */
};

/* Levels of nodes above the functions, and whether those of one name share a node. */
enum { CAIRN_BY_PROCESS = 1, CAIRN_BY_THREAD = 2, CAIRN_MERGE_NAMES = 4 };

/* Your data starts as zeros, and is aligned for any type. With a size of 0 it is NULL. */
struct cairn_graph_options {
    size_t size;
    uint64_t flags; /* CAIRN_BY_PROCESS, CAIRN_BY_THREAD, CAIRN_MERGE_NAMES */
    size_t node_data_size, function_data_size;
    /* Called for each sample, in time order, with its innermost node, once the graph is whole. */
    void (*add_sample)(void *user, const struct cairn_sample *sample,
                       const struct cairn_node *leaf);
    /* Called for all data when the graph is freed, or its building fails after `add_sample`. */
    void (*free_node_data)(void *user, void *data);
    void (*free_function_data)(void *user, void *data);
    void *user;
};

struct cairn_graph *cairn_graph_new(struct cairn_context *context,
                                    const struct cairn_profile *profile,
                                    const struct cairn_graph_options *options);
void cairn_graph_free(struct cairn_graph *graph);

const struct cairn_node *cairn_graph_root(const struct cairn_graph *graph);

/* Of the samples that hold a call, each counted once. */
struct cairn_call {
    const struct cairn_function *caller, *callee;
    double weight;
};

/* Lists, largest first (functions by self cost). Each gives NULL past its end. */
const struct cairn_cost *cairn_graph_function(const struct cairn_graph *graph, size_t index);
const struct cairn_call *cairn_graph_caller(const struct cairn_graph *graph,
                                            const struct cairn_function *function, size_t index);
const struct cairn_call *cairn_graph_callee(const struct cairn_graph *graph,
                                            const struct cairn_function *function, size_t index);

/* Event loops and their handlers */

/* It lasts until the callback returns. Only the exact rule gives NULL, for code without a name. */
struct cairn_root {
    const struct cairn_function *function;
    const struct cairn_function *loop;
    size_t threads; /* that run the loop */
    double weight;
    double share; /* of the loop, from 0 to 1 */
};

enum { CAIRN_ROOTS_EXACT = 1 }; /* LLVM's rule */

struct cairn_roots_options {
    size_t size;
    uint64_t flags; /* CAIRN_ROOTS_EXACT */
};

/* Visits the roots loop by loop, largest first, until `visit` gives false. */
bool cairn_find_roots(struct cairn_context *context, const struct cairn_profile *profile,
                      const struct cairn_roots_options *options,
                      bool (*visit)(void *user, const struct cairn_root *root), void *user);

/* The functions of an ELF file and its debug file, by ELF address and linkage name */

struct cairn_symbols;

struct cairn_symbols *cairn_symbols_open(struct cairn_context *context, const char *path,
                                         const struct cairn_open_options *options);
void cairn_symbols_free(struct cairn_symbols *symbols);

/* Each gives the function's name, which lives as long as `symbols`, or NULL if there is none.
 * `start` and `length` may be NULL. `index` counts from 0 among the functions of one name. */
const char *cairn_symbols_at(const struct cairn_symbols *symbols, uint64_t address, uint64_t *start,
                             uint64_t *length);
const char *cairn_symbols_find(const struct cairn_symbols *symbols, const char *name, size_t index,
                               uint64_t *start, uint64_t *length);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
