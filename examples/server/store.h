/* The example server's data: documents by key. */
#pragma once

#include <stddef.h>

enum { KEY_BYTES = 32, TEXT_BYTES = 512 };

struct document {
    char key[KEY_BYTES];
    char text[TEXT_BYTES];
    unsigned checksum;
    unsigned reads;
    struct document *next; /* in its bucket */
};

struct store;

struct store *store_new(void);
void store_free(struct store *store);

/* NULL if there is none. */
struct document *store_get(struct store *store, const char *key);
/* NULL if the store is full. */
struct document *store_put(struct store *store, const char *key, const char *text);

/* How many documents have a word that is at most one edit away from `word`. */
size_t store_search(const struct store *store, const char *word);

/* NULL if the store is empty. */
const struct document *store_most_read(const struct store *store);

unsigned checksum(const char *text);
