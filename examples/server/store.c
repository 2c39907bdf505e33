#include "store.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BUCKETS = 256, MOST_DOCUMENTS = 1024, SEARCHED_DOCUMENTS = 16, LONGEST_WORD = 31 };

struct store {
    struct document *buckets[BUCKETS];
    struct document documents[MOST_DOCUMENTS];
    size_t count;
};

struct store *store_new(void)
{
    return calloc(1, sizeof(struct store));
}

void store_free(struct store *store)
{
    free(store);
}

/* CRC-32 a bit at a time: one of the things that a profile is there to find. */
unsigned checksum(const char *text)
{
    unsigned crc = ~0U;
    for (; *text; text++) {
        crc ^= (unsigned char)*text;
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
    }
    return ~crc;
}

struct document *store_get(struct store *store, const char *key)
{
    struct document *document = store->buckets[checksum(key) % BUCKETS];
    while (document && strcmp(document->key, key) != 0)
        document = document->next;
    return document;
}

struct document *store_put(struct store *store, const char *key, const char *text)
{
    struct document *document = store_get(store, key);
    if (!document && store->count == MOST_DOCUMENTS)
        return NULL;
    if (!document) {
        struct document **bucket = &store->buckets[checksum(key) % BUCKETS];
        document = &store->documents[store->count++];
        snprintf(document->key, sizeof document->key, "%s", key);
        document->next = *bucket;
        *bucket = document;
    }
    snprintf(document->text, sizeof document->text, "%s", text);
    document->checksum = checksum(document->text);
    return document;
}

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t row[LONGEST_WORD + 1];
    for (size_t j = 0; j <= b_length; j++)
        row[j] = j;
    for (size_t i = 0; i < a_length; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= b_length; j++) {
            size_t replaced = diagonal + (a[i] != b[j - 1]);
            diagonal = row[j];
            row[j] = least(replaced, least(row[j], row[j - 1]) + 1);
        }
    }
    return row[b_length];
}

static int mentions(const char *text, const char *word)
{
    for (size_t length; *text; text += length + (text[length] == ' ')) {
        length = strcspn(text, " ");
        if (edit_distance(text, length, word, strnlen(word, LONGEST_WORD)) <= 1)
            return 1;
    }
    return 0;
}

size_t store_search(const struct store *store, const char *word)
{
    size_t found = 0;
    for (size_t i = 0; i < least(store->count, SEARCHED_DOCUMENTS); i++)
        found += mentions(store->documents[i].text, word);
    return found;
}

static int compare_reads(const void *left, const void *right)
{
    const struct document *const *a = left;
    const struct document *const *b = right;
    return ((*a)->reads < (*b)->reads) - ((*a)->reads > (*b)->reads);
}

const struct document *store_most_read(const struct store *store)
{
    const struct document *ranking[MOST_DOCUMENTS] = {NULL};
    for (size_t i = 0; i < store->count; i++)
        ranking[i] = &store->documents[i];
    qsort(ranking, store->count, sizeof ranking[0], compare_reads);
    return ranking[0];
}
