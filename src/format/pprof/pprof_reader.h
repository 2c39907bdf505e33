/* The state of reading one pprof file, whose fields may come in any order. */
#pragma once

#include "format/common/import.h"
#include "format/format.h"
#include "format/pprof/fields.h"

/* Most files number their rows from 1, and need no hashing. */
struct pprof_ids {
    size_t in_order;   /* so many of the first rows have the ids 1, 2, 3... */
    struct map others; /* their rows, by id */
};

/* Rows by the ids that the file gave them. */
#define ID_TABLE(type)        \
    struct {                  \
        struct pprof_ids ids; \
        VECTOR(type) all;     \
    }

struct pprof_mapping {
    module_id module;
    enum code_kind kind;
    uint64_t address_minus_offset;
};

struct pprof_location {
    location_id id;
    uint32_t frames; /* with those that are inlined */
    bool is_cut;     /* it had too many, so a stack ends here */
    enum marker marker;
};

struct pprof_column {
    string_id type, unit;
    event_id event;
    size_t counts; /* the column that has its numbers of samples, plus one */
};

struct pprof_reader {
    struct profile *profile;
    const char *name;
    bool cut; /* so what a record refers to may be missing */
    struct error *err;

    VECTOR(string_id) strings;
    ID_TABLE(struct pprof_mapping) mappings;
    ID_TABLE(struct function) functions;
    ID_TABLE(struct pprof_location) locations;

    VECTOR(struct pprof_column) columns;
    struct pprof_column period_type;
    int64_t period;
    string_id default_type;
    unsigned comments;
    bool guessed_counts;

    struct thread_table threads;
    VECTOR(location_id) stack;
};

/* Fails with "NAME: damaged pprof file (FAULT); HINT". */
bool pprof_damaged(const struct pprof_reader *reader, const char *fault);

/* The functions below are false with the reader's error set. */

bool pprof_string(const struct pprof_reader *reader, uint64_t index, string_id *text);

bool pprof_add_mapping(struct pprof_reader *reader, const Pprof__Mapping *mapping);
bool pprof_add_function(struct pprof_reader *reader, const Pprof__Function *function);
bool pprof_add_location(struct pprof_reader *reader, const Pprof__Location *location);
bool pprof_find_location(struct pprof_reader *reader, uint64_t id, struct pprof_location *location);

/* Once the columns, the period and the default type are known. */
bool pprof_add_events(struct pprof_reader *reader);
bool pprof_add_sample(struct pprof_reader *reader, const Pprof__Sample *sample);

bool pprof_read(struct profile *profile, struct input *input, const struct read_options *options,
                struct error *err);
