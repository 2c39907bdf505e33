#include "push/held.h"

#include <pthread.h>

#include "base/numbers.h"
#include "base/text.h"

#define MOST_BYTES (8 * MIB)

struct request {
    struct request *next;
    struct queue_entry entry;
    size_t size;
    uint8_t body[];
};

struct held {
    pthread_mutex_t lock;
    struct request *first;
    size_t bytes;
};

struct held *held_new(void)
{
    struct held *held = malloc(sizeof *held);
    if (held)
        *held = (struct held){.lock = PTHREAD_MUTEX_INITIALIZER};
    return held;
}

void held_free(struct held *held)
{
    while (held && held->first)
        held_remove(held, &held->first->entry);
    free(held);
}

/* The link to the request, or else the one that ends the list. */
static struct request **find(struct held *held, const struct queue_entry *entry)
{
    struct request **link = &held->first;
    while (*link && !text_equal((*link)->entry.name, entry->name))
        link = &(*link)->next;
    return link;
}

bool held_add(struct held *held, const struct queue_entry *entry, const struct buffer *body)
{
    pthread_mutex_lock(&held->lock);
    bool fits = held->bytes + body->size <= MOST_BYTES;
    struct request *request = fits ? malloc(sizeof *request + body->size) : NULL;
    if (request) {
        struct request **link = find(held, entry);
        *request = (struct request){*link, *entry, body->size};
        memcpy(request->body, body->bytes, body->size);
        *link = request;
        held->bytes += body->size;
    }
    pthread_mutex_unlock(&held->lock);
    return request != NULL;
}

bool held_list(struct held *held, struct queue_list *list)
{
    bool ok = true;
    pthread_mutex_lock(&held->lock);
    for (const struct request *request = held->first; ok && request; request = request->next)
        ok = vector_push(&list->entries, request->entry);
    pthread_mutex_unlock(&held->lock);
    return ok;
}

bool held_read(struct held *held, const struct queue_entry *entry, struct buffer *body)
{
    pthread_mutex_lock(&held->lock);
    const struct request *request = *find(held, entry);
    if (request)
        buffer_put(body, request->body, request->size);
    pthread_mutex_unlock(&held->lock);
    return request && !body->failed;
}

bool held_remove(struct held *held, const struct queue_entry *entry)
{
    pthread_mutex_lock(&held->lock);
    struct request **link = find(held, entry);
    AUTO_FREE struct request *request = *link;
    if (request) {
        *link = request->next;
        held->bytes -= request->size;
    }
    pthread_mutex_unlock(&held->lock);
    return request != NULL;
}
