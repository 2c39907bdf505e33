/* The requests of a queue that the disk would not take. Any thread may use them. */
#pragma once

#include "push/queue.h"

struct held;

/* NULL when memory runs out. */
struct held *held_new(void);
void held_free(struct held *held);

/* Copies the body. False if there is no room for it. */
bool held_add(struct held *held, const struct queue_entry *entry, const struct buffer *body);

/* These append, and are false if memory runs out or the request is gone. */
bool held_list(struct held *held, struct queue_list *list);
bool held_read(struct held *held, const struct queue_entry *entry, struct buffer *body);

bool held_remove(struct held *held, const struct queue_entry *entry);
