#include "elf/search/debuginfod.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "base/lock.h"
#include "base/quantity.h"
#include "base/text.h"
#include "os/clock.h"
#include "os/linkage.h"
#include "os/thread.h"

#define LIBRARY_NAME "libdebuginfod.so.1"
#define DEFAULT_IDLE_TIMEOUT_NS (10 * NS_PER_SECOND)
#define DEFAULT_TOTAL_NS (300 * NS_PER_SECOND)
#define POLL_NS (NS_PER_SECOND / 10)
#define STOP_NS (2 * NS_PER_SECOND)

typedef int find_function(void *client, const unsigned char *build_id, int size, char **path);
typedef int progress_function(void *client, long done, long total);

/* What is used of libdebuginfod, whose interface is stable. It brings libcurl and dozens of other
 * libraries with it, so it is not linked. */
struct library {
    void *(*begin)(void);
    void (*end)(void *client);
    void (*set_progressfn)(void *client, progress_function *function);
    void (*set_user_data)(void *client, void *data);
    const char *(*get_url)(void *client);
    find_function *find_debuginfo, *find_executable;
};

/* It has its own thread, because the library cannot be relied on to keep Cairn's limits. */
struct request {
    find_function *find;
    const char *build_id;
    int result; /* a descriptor, or -errno */
    bool timed_out;
    atomic_long bytes_done, bytes_total;
    atomic_bool should_stop, is_stopping;
};

struct debug_server {
    const struct monitor *monitor;
    pthread_mutex_t lock;
    struct library library;
    void *client;
    bool given_up;
    int64_t idle_timeout_ns, total_ns;
    struct request request; /* the present one */
};

bool debug_server_is_set(void)
{
    const char *urls = getenv("DEBUGINFOD_URLS");
    return urls && urls[strspn(urls, " ")];
}

/* The library's own variables, with its meaning for 0: no limit. */
static int64_t limit_from(const char *variable, int64_t default_ns)
{
    const char *text = getenv(variable);
    int64_t limit_ns;
    if (!text || !quantity_parse_duration(text, &limit_ns))
        return default_ns;
    return limit_ns ? limit_ns : INT64_MAX;
}

struct debug_server *debug_server_new(const struct monitor *monitor)
{
    if (!debug_server_is_set())
        return NULL;
    struct debug_server *server = calloc(1, sizeof *server);
    if (!server) {
        monitor_warn(monitor, "debuginfod is not asked: out of memory; free some memory");
        return NULL;
    }
    server->monitor = monitor;
    server->idle_timeout_ns = limit_from("DEBUGINFOD_TIMEOUT", DEFAULT_IDLE_TIMEOUT_NS);
    server->total_ns = limit_from("DEBUGINFOD_MAXTIME", DEFAULT_TOTAL_NS);
    pthread_mutex_init(&server->lock, NULL);
    return server;
}

void debug_server_free(struct debug_server *server)
{
    if (!server)
        return;
    if (server->client)
        server->library.end(server->client);
    pthread_mutex_destroy(&server->lock);
    free(server);
}

/* The callback is given only the client, so it has to find the library again. */
static struct debug_server *server_of(void *client)
{
    void *handle = dlopen(LIBRARY_NAME, RTLD_LAZY | RTLD_NOLOAD);
    void *(*get_user_data)(void *) = (void *(*)(void *))dlsym(handle, "debuginfod_get_user_data");
    dlclose(handle);
    return get_user_data(client);
}

static int on_progress(void *client, long done, long total)
{
    struct debug_server *server = server_of(client);
    /* Until a server's first byte sets the URL, `done` counts the library's own polls. */
    if (server->library.get_url(client)) {
        server->request.bytes_done = MAX(done, 0);
        server->request.bytes_total = MAX(total, 0);
    }
    bool stops = server->request.should_stop;
    server->request.is_stopping = stops;
    return stops;
}

#define BIND(library, handle, name) \
    ((library)->name = (__typeof__((library)->name))dlsym(handle, "debuginfod_" #name))

static bool connect_client(struct debug_server *server)
{
    struct library *library = &server->library;
    void *handle = dlopen(LIBRARY_NAME, RTLD_LAZY | RTLD_LOCAL);
    if (handle && BIND(library, handle, begin) && BIND(library, handle, end) &&
        BIND(library, handle, set_progressfn) && BIND(library, handle, set_user_data) &&
        BIND(library, handle, get_url) && BIND(library, handle, find_debuginfo) &&
        BIND(library, handle, find_executable) && (server->client = library->begin())) {
        library->set_user_data(server->client, server);
        library->set_progressfn(server->client, on_progress);
        return true;
    }
    struct error why;
    if (program_is_static())
        error_set(&why, ERROR_FAILURE,
                  "DEBUGINFOD_URLS is set, but a static Cairn has no debuginfod; read the profile "
                  "with an ordinary one");
    else
        error_set_dlerror(&why, "DEBUGINFOD_URLS is set, but libdebuginfod cannot be loaded",
                          "libdebuginfod1");
    monitor_warn(server->monitor, "%s", why.message);
    server->given_up = true;
    return false;
}

static void give_up(struct debug_server *server, const char *name, int code)
{
    char cause[128];
    server->given_up = true;
    if (server->request.timed_out || code == ETIME)
        monitor_warn(server->monitor,
                     "debuginfod passed the time limit for %s, and is asked no more; raise "
                     "DEBUGINFOD_TIMEOUT or DEBUGINFOD_MAXTIME, or unset DEBUGINFOD_URLS",
                     name);
    else
        monitor_warn(server->monitor,
                     "debuginfod failed for %s (%s), and is asked no more; check DEBUGINFOD_URLS",
                     name, strerror_r(code, cause, sizeof cause));
}

static void *run_request(void *context)
{
    struct debug_server *server = context;
    struct request *request = &server->request;
    request->result =
        request->find(server->client, (const unsigned char *)request->build_id, 0, NULL);
    return NULL;
}

static bool joins_within(pthread_t thread, int64_t wait_ns)
{
    int64_t end_ns = clock_wall_ns() + wait_ns;
    const struct timespec end = {end_ns / NS_PER_SECOND, end_ns % NS_PER_SECOND};
    return pthread_timedjoin_np(thread, NULL, &end) == 0;
}

/* Shows the progress until the request ends. False if it passes a limit or the user cancels. */
static bool await_request(struct debug_server *server, pthread_t thread, const char *task)
{
    struct request *request = &server->request;
    int64_t started_ns = clock_monotonic_ns(), advanced_ns = started_ns;
    for (long before = 0; !joins_within(thread, POLL_NS);) {
        int64_t now_ns = clock_monotonic_ns();
        long done = request->bytes_done;
        advanced_ns = done != before ? now_ns : advanced_ns;
        before = done;
        request->timed_out = now_ns - advanced_ns > server->idle_timeout_ns ||
                             now_ns - started_ns > server->total_ns;
        if (request->timed_out || !monitor_step(server->monitor, task, (uint64_t)done,
                                                (uint64_t)request->bytes_total, NULL))
            return false;
    }
    return true;
}

/* The library calls back once a second, but from elfutils 0.192 on only after the first byte. A
 * client whose thread was cancelled cannot be used or freed. */
static void stop(struct debug_server *server, pthread_t thread)
{
    server->given_up = true;
    server->request.should_stop = true;
    if (joins_within(thread, STOP_NS))
        return;
    if (!server->request.is_stopping)
        pthread_cancel(thread);
    void *end;
    if (pthread_join(thread, &end) == 0 && end == PTHREAD_CANCELED)
        server->client = NULL;
}

static int download(struct debug_server *server, enum debug_artifact artifact, const char *build_id,
                    const char *name)
{
    bool is_debug = artifact == ARTIFACT_DEBUG_FILE;
    char task[256];
    snprintf(task, sizeof task, "downloading %s%s", is_debug ? "the debug file of " : "", name);
    struct request *request = &server->request;
    *request = (struct request){is_debug ? server->library.find_debuginfo
                                         : server->library.find_executable,
                                build_id, .result = -ENOENT};

    pthread_t thread;
    if (!thread_start(&thread, run_request, server))
        request->result = -errno;
    else if (!await_request(server, thread, task))
        stop(server, thread);
    monitor_finish(server->monitor);
    int result = request->result;
    if (result < 0 && (request->timed_out || (result != -ENOENT && result != -EFBIG)))
        give_up(server, name, -result);
    return MAX(result, -1);
}

int debug_server_fetch(struct debug_server *server, enum debug_artifact artifact,
                       const char *build_id, const char *name)
{
    if (!server || !*build_id)
        return -1;
    LOCK_SCOPE(&server->lock);
    bool ready = !server->given_up && (server->client || connect_client(server));
    return ready ? download(server, artifact, build_id, text_base_name(name)) : -1;
}
