#include "engine/open_runs.h"

#include <string.h>

#include "base/lock.h"
#include "engine/find_roots.h"
#include "format/load.h"

/* Wraps a monitor, and drops repeated warnings. */
struct warning_filter {
    struct monitor next;
    pthread_mutex_t lock;
    struct string_pool given;
};

static void warning_filter_fini(struct warning_filter *filter)
{
    string_pool_fini(&filter->given);
}

static void warn_once(void *context, const char *message)
{
    struct warning_filter *filter = context;
    LOCK_SCOPE(&filter->lock);
    size_t known = string_pool_count(&filter->given);
    string_id id = 0;
    if (!string_pool_intern(&filter->given, message, strlen(message), &id) || id >= known)
        monitor_warn(&filter->next, "%s", message);
}

static void pass_news(void *context, const char *message)
{
    monitor_say(&((struct warning_filter *)context)->next, "%s", message);
}

static void pass_progress(void *context, const char *task, uint64_t done, uint64_t total)
{
    const struct monitor *next = &((struct warning_filter *)context)->next;
    if (next->progress)
        next->progress(next->context, task, done, total);
}

static bool open_path(struct diff_runs *runs, enum side side, const char *path,
                      const struct open_options *options, struct error *err)
{
    SCOPED(string_pool) paths = {0};
    if (!profile_list_runs(&paths, path, err))
        return false;
    for (string_id id = 1; id < string_pool_count(&paths); id++) {
        const char *run = string_pool_text(&paths, id);
        if (!diff_runs_add(runs, side, engine_open(&run, 1, options, err), run, err))
            return false;
    }
    return string_pool_count(&paths) > 1 ||
           diff_runs_add(runs, side, engine_open(&path, 1, options, err), path, err);
}

bool engine_open_runs(struct diff_runs *runs, const struct word_list *paths,
                      const struct open_options *options, bool finds_roots, struct error *err)
{
    SCOPED(warning_filter) filter = {.lock = PTHREAD_MUTEX_INITIALIZER};
    if (options->monitor)
        filter.next = *options->monitor;
    const struct monitor monitor = {warn_once, pass_news, pass_progress, filter.next.cancelled,
                                    &filter};
    struct open_options each = *options;
    each.monitor = &monitor;
    for (enum side side = 0; side < SIDE_COUNT; side++)
        for (size_t i = 0; i < paths[side].count; i++)
            if (!open_path(runs, side, paths[side].words[i], &each, err))
                return false;
    if (!diff_runs_show_like_events(runs, options->selection.events.count, err))
        return false;
    for (size_t i = 0; finds_roots && i < runs->all.count; i++)
        if (!engine_tally_roots(&runs->all.items[i].roots, runs->all.items[i].profile,
                                &options->search, &monitor, err))
            return false;
    return true;
}
