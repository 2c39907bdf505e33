/* What the files behind cairn.h share. */
#pragma once

#include <cairn.h>

#include "elf/search/code_search.h"
#include "os/file_set.h"
#include "query/filter/select.h"
#include "query/stacks.h"

struct cairn_context {
    struct cairn_context_options options;
    struct monitor monitor;
    atomic_bool cancelled;
    struct error error;
};

/* Starts a public call: forgets the last error, and fails if a cancellation is waiting. */
bool api_begin(struct cairn_context *context, const char *task);

/* The same, for a call that reads a profile. */
bool api_begin_on(struct cairn_context *context, const struct cairn_profile *profile,
                  const char *task);

/* Ends one. A cancellation that made it fail is used up. */
bool api_end(struct cairn_context *context, bool succeeded);

static inline void *api_end_with(struct cairn_context *context, void *result)
{
    return api_end(context, result != NULL) ? result : NULL;
}

/* Copies a caller's struct, of an older or a newer release, over `own`, which is all zeros. */
bool api_read_struct(void *own, size_t own_size, const void *given, struct error *err);

bool api_check_flags(uint64_t flags, uint64_t known, struct error *err);
bool api_check_path(const char *path, struct error *err);

/* Of a list that ends with NULL, or is NULL. */
struct word_list api_words(const char *const *words);

bool api_read_search(struct code_search *search, const struct cairn_open_options *given,
                     struct error *err);

struct cairn_profile {
    struct profile *model;
    struct profile *history;          /* the same, with its heap unsettled; NULL without a heap */
    struct cairn_function *functions; /* by function_id */
    struct cairn_label *labels;       /* by label_id */
    struct file_set inputs;           /* that it was read from */
};

/* Takes over a profile, even on failure. NULL is a failure that `context` has already. */
struct cairn_profile *api_profile_new(struct cairn_context *context, struct profile *model);

static inline const struct cairn_function *api_function(const struct cairn_profile *profile,
                                                        function_id id)
{
    return id ? &profile->functions[id] : NULL;
}

/* 0 for a function of another profile. */
function_id api_function_id(const struct cairn_profile *profile,
                            const struct cairn_function *function);

static inline double api_weight(const struct cairn_profile *profile, int64_t weight)
{
    return (double)weight / (double)profile_shown_event(profile->model)->scale;
}

/* Visits the shown samples in time order; with `stacks`, only those whose stack it marks. */
bool api_walk(struct cairn_context *context, const struct cairn_profile *profile,
              const bool *stacks, bool (*visit)(void *user, const struct cairn_sample *sample),
              void *user);
