/*
 * The costs of a stretch of time, by process, function and call. It keeps no stack and no sample,
 * so its size follows the code that ran and not the time. All zeros is an empty aggregate.
 */
#pragma once

#include "base/numbering.h"
#include "profile/quality.h"
#include "query/function_names.h"
#include "query/tally.h"

/* How many entries compaction leaves at most: of processes that have exited or were joined, and of
 * all. Between compactions there can be half as many again. */
enum { MOST_BUCKET_ENTRIES = 50000, MOST_COMPACTED_ENTRIES = 200000 };

/* Counts from 1; 0 is none. */
typedef uint32_t subject_id;

/* A bucket is one subject for several processes: those of one name that exited, or light ones. */
enum bucket { BUCKET_NONE, BUCKET_EXITED, BUCKET_LIGHT };

/* A function or a process. In an aggregate of threads, each of those stands for a process. */
struct subject {
    uint64_t key; /* the same in every aggregate, and never 0 */
    const char *name;
    const char *label;  /* the name, with what tells it from its namesakes */
    const char *module; /* "" for a process */
    const char *linkage_name, *file;
    uint32_t line;
    int32_t pid, tid; /* 0 for a function or a bucket */
    uint8_t kind;     /* enum code_kind */
    uint8_t bucket;   /* enum bucket */
};

static inline struct function_facts subject_facts(const struct subject *subject)
{
    return (struct function_facts){subject->name, subject->module, subject->linkage_name,
                                   subject->file, subject->line};
}

/* The key of an entry: a call; without a caller, a function; without a function either, the whole
 * process, which comes before the rest of its entries. */
struct entry_key {
    subject_id process, caller, function;
};

static inline struct tally_key entry_key_pack(struct entry_key key)
{
    return (struct tally_key){key.process, id_pair(key.caller, key.function)};
}

static inline struct entry_key entry_key_of(const struct tally_row *entry)
{
    return (struct entry_key){pair_low(entry->key.high), pair_high(entry->key.low),
                              pair_low(entry->key.low)};
}

struct aggregate_totals {
    struct cost whole;        /* of the selected samples */
    struct walk_counts walks; /* of all */
    struct loss_totals losses;
    int64_t wall_start_ns, duration_ns;
    bool trimmed; /* light processes were joined, or light entries forgotten */
};

struct aggregate {
    struct aggregate_totals totals;
    VECTOR(struct subject) subjects;
    struct tally entries;   /* its `failed` stands for the whole aggregate */
    struct map subject_ids; /* by key */
    struct string_pool strings;
    size_t compacted_entries; /* how many the last compaction left */
};

/* Leaves it empty. */
void aggregate_fini(struct aggregate *aggregate);

/* The subject is copied if its key is new. */
subject_id aggregate_intern(struct aggregate *aggregate, const struct subject *subject);

void aggregate_add(struct aggregate *into, const struct aggregate *from);

/* Bounds an aggregate that has grown large: the exited processes of each name become one, then the
 * lighter processes, and at last the lightest entries go. What has exited yields first. */
void aggregate_compact(struct aggregate *aggregate);

static inline const struct subject *aggregate_subject(const struct aggregate *aggregate,
                                                      subject_id id)
{
    return &aggregate->subjects.items[id - 1];
}

/* 0 if it has none of that key. */
subject_id aggregate_find(const struct aggregate *aggregate, uint64_t key);

/* It borrows the name. `tid` is 0 for a whole process. */
struct subject subject_of_process(const char *name, int32_t pid, int32_t tid);

/* A copy whose text lies in `strings`. False when memory runs out. */
bool subject_copy(struct subject *to, const struct subject *from, struct string_pool *strings);
