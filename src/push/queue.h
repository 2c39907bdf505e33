/*
 * Requests that wait on disk, a file each, in a folder that only this user can enter. Any thread
 * may add to a queue while one claims and removes, and several processes may share one.
 */
#pragma once

#include "base/cleanup.h"
#include "push/requests.h"

struct queue;

struct queue_entry {
    char name[40]; /* these sort by age */
    uint64_t disk_bytes;
    struct buffer held; /* the body, if it waits in memory; the queue's until queue_remove() */
};

/* All zeros is empty. */
struct queue_list {
    VECTOR(struct queue_entry) entries; /* oldest first */
};

struct queue_place {
    int parent_fd;      /* borrowed for the call; others may be able to write there */
    const char *parent; /* for messages */
    const char *name;
};

struct queue *queue_open(const struct queue_place *place, uint64_t limit_bytes, struct error *err);
void queue_free(struct queue *queue);
DEFINE_AUTO(queue);

const char *queue_path(const struct queue *queue);

/* Makes room for the requests of one interval, which will all stay. Adds to `*dropped` the oldest
 * ones that had to go for the limit. */
bool queue_make_room(struct queue *queue, const struct requests *requests, uint64_t *dropped,
                     struct error *err);

/* The requests of one interval have the same time, and are numbered from 0. */
struct queue_key {
    int64_t time_ns;
    uint32_t number;
};

bool queue_add(struct queue *queue, struct queue_key key, const struct buffer *body,
               struct error *err);

/* Keeps a request in this process's memory instead. False if 8 MiB are there already. */
bool queue_hold(struct queue *queue, struct queue_key key, const struct buffer *body);

bool queue_entries_share_interval(const struct queue_entry *a, const struct queue_entry *b);

bool queue_list_init(struct queue_list *list, struct queue *queue, struct error *err);
void queue_list_fini(struct queue_list *list);

/* A request that has been read. While this lasts, no other process sends or evicts it. */
struct queue_claim {
    struct buffer body;
    int lock_fd; /* -1 for one in memory */
};

/* False if the request is gone, taken or unreadable. Finish the claim either way. */
bool queue_claim_init(struct queue_claim *claim, const struct queue *queue,
                      const struct queue_entry *entry);
void queue_claim_fini(struct queue_claim *claim);

bool queue_remove(struct queue *queue, const struct queue_entry *entry);
