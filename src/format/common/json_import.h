/* What the readers of JSON profiles share: all but the walk from the tree to stacks and samples. */
#pragma once

#include "format/common/import.h"
#include "format/common/json_tree.h"

struct json_import {
    const struct json_format *format;
    struct profile *profile;
    struct input *input;
    const struct read_options *options;
    struct error *err;

    struct json_tree tree;
    struct thread_table threads;
    VECTOR(amount) weights; /* by sample */
    bool guessed_counts;    /* some row stands for a number of samples that is not known */
};

struct json_format {
    const char *name;
    const char *const *signature_paths; /* one is near the start of any file; NULL ends them */
    const char *skipped_key;            /* of large members that are of no use; or NULL */
    /* Adds the samples. Their times may count from anywhere. */
    bool (*convert)(struct json_import *import, const struct json_value *root);
};

/* A format's `recognize` and `read`. */
enum match json_recognize(const struct json_format *format, struct cursor head);
bool json_import(const struct json_format *format, struct profile *profile, struct input *input,
                 const struct read_options *options, struct error *err);

/* The refusal of sound JSON that breaks the format's rules. */
bool import_invalid(const struct json_import *import, const char *fault);

/* Its `end` and `state` will follow from the markers in its stack. */
bool import_sample(struct json_import *import, const struct sample *sample, amount weight);

/* A frame that the file names. What is not known is NULL or 0. */
struct named_code {
    const char *name, *file;
    int64_t first_line, line;
    module_id module;
    enum code_kind kind; /* of code without a module */
};

location_id import_named_code(struct profile *profile, struct named_code code);
location_id import_javascript(struct profile *profile, struct named_code code);

/* Of code that the file names. "" is none. */
module_id import_named_module(struct profile *profile, const char *path, string_id build_id);
