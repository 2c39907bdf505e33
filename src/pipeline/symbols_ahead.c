#include "pipeline/symbols_ahead.h"

#include <pthread.h>

#include "os/thread.h"
#include "pipeline/state.h"

struct shared_work {
    const struct dso_list *list;
    atomic_size_t next;
};

static void *read_symbols(void *context)
{
    struct shared_work *work = context;
    for (size_t i; (i = work->next++) < work->list->files.count;) {
        const struct dso *file = work->list->files.items[i];
        if (file->unnamed.ids.count)
            binary_symbols(file->code->binary);
    }
    return NULL;
}

void pipeline_read_symbols_ahead(struct pipeline *pipeline)
{
    SCOPED(dso_list) loaded = {0};
    struct shared_work work = {&loaded};
    pthread_t helper;
    if (!dso_cache_list_loaded(&pipeline->files, &loaded) ||
        !thread_start(&helper, read_symbols, &work))
        return;
    read_symbols(&work);
    pthread_join(helper, NULL);
}
