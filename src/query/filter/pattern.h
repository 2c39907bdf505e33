/*
 * What a PATTERN or a FUNCTION on the command line means. The first of these that matches anything:
 *
 *   an exact shown, whole or linkage name
 *   a glob over those names
 *   NAME@PLACE, where PLACE is a module or a source file, with or without ":LINE"
 *   NAME#N, the Nth function of that name
 */
#pragma once

#include "base/buffer.h"
#include "base/word_list.h"
#include "profile/profile.h"

enum pattern_rule { PATTERN_EXACT, PATTERN_GLOB, PATTERN_RULE_COUNT };

/* For things other than functions: try each rule on all the names before the next rule. */
bool pattern_matches(const char *pattern, enum pattern_rule rule, const char *name);

/* All zeros is empty. */
struct function_list {
    VECTOR(function_id) ids;
};

void function_list_fini(struct function_list *list);

/* Replaces `list` with the matches in order of id, whether or not a sample reaches them. */
bool pattern_find_functions(const struct profile *profile, const char *pattern,
                            struct function_list *list, struct error *err);

/* By function, whether any pattern matches it. The caller frees the answer. */
bool *pattern_mark_functions(const struct profile *profile, struct word_list patterns,
                             struct error *err);

/* The one match that the shown samples reach. The error for several spells each so that it can be
 * picked; the error for none suggests near names. */
bool pattern_resolve_function(const struct profile *profile, const char *pattern,
                              function_id *function, struct error *err);

/* Lists a few sampled functions whose names are near a pattern, as "a, b", in an empty buffer. */
bool pattern_suggest_functions(const struct profile *profile, const char *pattern,
                               struct buffer *names, struct error *err);

/* Appends the plainest pattern that matches this function and no other. Takes time in proportion
 * to the number of functions. */
void pattern_spell_function(const struct profile *profile, function_id function, struct buffer *to);
