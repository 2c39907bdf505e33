/* The tables by which one thread of a Firefox profile refers to code. */
#pragma once

#include "base/numbering.h"
#include "io/json.h"
#include "profile/profile.h"

enum category {
    CATEGORY_OTHER,
    CATEGORY_USER,
    CATEGORY_KERNEL,
    CATEGORY_JIT,
    CATEGORY_WAITING,
    CATEGORY_MANAGED,
    CATEGORY_COUNT
};

/* All zeros but for the first two members. */
struct thread_tables {
    const struct profile *profile;
    struct numbering *libraries; /* of modules; all threads share it */

    struct numbering stacks;    /* of id_pair(the prefix's number plus one, a frame's number) */
    struct numbering frames;    /* of id_pair(location, frame) */
    struct numbering functions; /* of id_pair(function, file) */
    struct numbering resources; /* of modules */
    struct numbering symbols;   /* of id_pair(module, the function that holds inlined ones) */
    struct numbering strings;
    VECTOR(struct frame_row) frame_rows;
    VECTOR(int64_t) symbol_addresses;
    struct map number_of_stack; /* plus one */
    VECTOR(stack_id) new_stacks;
    VECTOR(frame_id) chain;
    bool failed;
};

void thread_tables_fini(struct thread_tables *tables);

/* The stack's row, or -1 for the empty one. */
int64_t thread_tables_stack(struct thread_tables *tables, stack_id stack);

/* Writes them as members of the thread's object. False if memory ran out, now or before. */
bool thread_tables_write(struct thread_tables *tables, struct json *json);

/* A row's number, or null for -1. */
void json_row(struct json *json, int64_t row);

/* A table is an object of columns. This writes one, from an expression of the row number `i`. */
#define COLUMN(json, key, length, write_cell) \
    do {                                      \
        json_array(json, key);                \
        for (size_t i = 0; i < (length); i++) \
            (write_cell);                     \
        json_end_array(json);                 \
    } while (0)
