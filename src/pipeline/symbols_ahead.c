#include "pipeline/symbols_ahead.h"

#include <pthread.h>

#include "os/thread.h"
#include "pipeline/state.h"

struct shared_work {
    const struct code_file_list *list;
    atomic_size_t next;
};

static void *read_symbols(void *context)
{
    struct shared_work *work = context;
    for (size_t i; (i = work->next++) < work->list->files.count;) {
        const struct code_file *file = work->list->files.items[i];
        if (file->unnamed.ids.count)
            binary_symbols(file->code->binary);
    }
    return NULL;
}

void trace_read_symbols_ahead(struct trace *trace)
{
    SCOPED(code_file_list) loaded = {0};
    struct shared_work work = {&loaded};
    pthread_t helper;
    if (!code_files_list_loaded(&trace->files, &loaded) ||
        !thread_start(&helper, read_symbols, &work))
        return;
    read_symbols(&work);
    pthread_join(helper, NULL);
}
