#include "analysis/diff/match_functions.h"

#include <ctype.h>

#include "base/map.h"
#include "base/numbers.h"
#include "base/text.h"
#include "profile/reachable.h"

enum trait { TRAIT_MODULE, TRAIT_FILE, TRAIT_COUNT };

/* What a function is known by. All ids are of the matcher's `texts`. */
struct identity {
    string_id name;
    string_id traits[TRAIT_COUNT];
    bool by_address; /* it stands for all the unnamed code of its module */
};

struct matcher {
    const struct diff_run *runs;
    uint32_t run_count;
    struct function_match *match;
    struct string_pool texts;
    VECTOR(struct identity *) identities; /* by run, and then by function */
    struct map builds;                    /* by build ID: a bit for each side that has it */
    struct buffer text;
    bool failed;
    uint64_t spare; /* written to in place of a map that could not grow */
};

static void matcher_fini(struct matcher *matcher)
{
    string_pool_fini(&matcher->texts);
    for (size_t run = 0; run < matcher->identities.count; run++)
        free(matcher->identities.items[run]);
    vector_fini(&matcher->identities);
    map_fini(&matcher->builds);
    buffer_fini(&matcher->text);
}

enum { BOTH_SIDES = 1 << BEFORE | 1 << AFTER };

static string_id intern(struct matcher *matcher, const char *text, size_t length)
{
    string_id id = 0;
    matcher->failed |= !string_pool_intern(&matcher->texts, text, length, &id);
    return id;
}

/* The value under a key, which starts as 0. Valid until the next call. */
static uint64_t *slot(struct matcher *matcher, struct map *map, uint64_t key)
{
    struct map_entry *entry = map_put(map, key);
    matcher->failed |= !entry;
    return entry ? &entry->number : &matcher->spare;
}

static uint64_t *sides_of_build(struct matcher *matcher, uint32_t run, module_id module)
{
    const struct profile *profile = matcher->runs[run].profile;
    const char *build_id = profile_text(profile, profile->modules.items[module].build_id);
    return slot(matcher, &matcher->builds, intern(matcher, build_id, strlen(build_id)));
}

/* Compilers number their copies of a function, and Rust hashes its names, anew in each build. */
static size_t length_without_suffix(const char *name)
{
    static const char *const SUFFIXES[] = {" [clone ",    ".llvm.",     ".isra.",  ".part.",
                                           ".constprop.", ".lto_priv.", ".__uniq."};
    enum { RUST_HASH_DIGITS = 16, RUST_HASH = sizeof "::h" - 1 + RUST_HASH_DIGITS };
    size_t length = strlen(name);
    for (size_t i = 0; i < COUNT_OF(SUFFIXES); i++) {
        const char *found = strstr(name, SUFFIXES[i]);
        if (found && found != name && (!i || isdigit((unsigned char)found[strlen(SUFFIXES[i])])))
            length = MIN(length, (size_t)(found - name));
    }
    if (length > RUST_HASH && text_starts_with(name + length - RUST_HASH, "::h") &&
        strspn(name + length - RUST_HASH_DIGITS, "0123456789abcdef") == RUST_HASH_DIGITS)
        length -= RUST_HASH;
    return length;
}

size_t unversioned_length(const char *module)
{
    const char *found = strstr(module, ".so.");
    return found ? (size_t)(found - module) + strlen(".so") : strlen(module);
}

static struct identity identify(struct matcher *matcher, uint32_t run, function_id id)
{
    const struct profile *profile = matcher->runs[run].profile;
    const struct function *function = &profile->functions.items[id];
    const char *name = profile_text(profile, function->full_name);
    const char *module = profile_module_name(profile, function->module);
    const char *file = text_base_name(profile_text(profile, function->file));
    struct identity identity = {
        .traits = {intern(matcher, module, unversioned_length(module)),
                   intern(matcher, file, strlen(file))},
        .by_address = *module && text_starts_with(name, module) &&
                      text_starts_with(name + strlen(module), "+0x") &&
                      *sides_of_build(matcher, run, function->module) != BOTH_SIDES,
    };
    if (identity.by_address) {
        buffer_clear(&matcher->text);
        buffer_printf(&matcher->text, "[%.*s]", (int)unversioned_length(module), module);
        name = buffer_text(&matcher->text);
    }
    identity.name = intern(matcher, name, length_without_suffix(name));
    return identity;
}

static bool identify_run(struct matcher *matcher, uint32_t run)
{
    const struct profile *profile = matcher->runs[run].profile;
    size_t count = profile->functions.count;
    struct identity *identities = matcher->identities.items[run] =
        array_new(count, sizeof *identities);
    uint32_t *row_of = matcher->match->row_of.items[run] = array_new(count, sizeof *row_of);
    AUTO_FREE bool *used = profile_functions_in_use(profile);
    if (!identities || !row_of || !used)
        return false;
    for (function_id id = 1; id < count; id++) {
        if (!used[id])
            continue;
        identities[id] = identify(matcher, run, id);
        row_of[id] = identities[id].name + 1;
    }
    return true;
}

static bool identify_all(struct matcher *matcher)
{
    if (!vector_resize(&matcher->identities, matcher->run_count) ||
        !vector_resize(&matcher->match->row_of, matcher->run_count))
        return false;
    for (uint32_t run = 0; run < matcher->run_count; run++)
        for (module_id id = 1; id < matcher->runs[run].profile->modules.count; id++)
            if (matcher->runs[run].profile->modules.items[id].build_id)
                *sides_of_build(matcher, run, id) |= 1U << matcher->runs[run].side;
    for (uint32_t run = 0; run < matcher->run_count; run++)
        if (!identify_run(matcher, run))
            return false;
    return true;
}

/* What the runs show of one trait. */
struct trait_values {
    struct map sides;   /* by value: a bit for each side that has it */
    struct map first;   /* by run and group: the value of its first function, plus one */
    struct map divided; /* the groups whose functions differ in it within one run */
    struct map groups;  /* by old group and value: the new group */
};

static void trait_values_fini(struct trait_values *trait_values)
{
    map_fini(&trait_values->sides);
    map_fini(&trait_values->first);
    map_fini(&trait_values->divided);
    map_fini(&trait_values->groups);
}

static void collect_trait_values(struct matcher *matcher, struct trait_values *trait_values,
                                 uint32_t run, enum trait trait)
{
    for (function_id id = 1; id < matcher->runs[run].profile->functions.count; id++) {
        uint32_t group = matcher->match->row_of.items[run][id];
        uint64_t value = matcher->identities.items[run][id].traits[trait];
        *slot(matcher, &trait_values->sides, value) |= 1U << matcher->runs[run].side;
        uint64_t *first = slot(matcher, &trait_values->first, id_pair(run, group));
        *first = *first ? *first : value + 1;
        if (*first != value + 1)
            slot(matcher, &trait_values->divided, group);
    }
}

/* Splits the groups that a trait divides, and numbers all from 1. Values that only one side has
 * count as equal: the program or the file was renamed. Gives the number of groups. */
static size_t split_by(struct matcher *matcher, enum trait trait)
{
    SCOPED(trait_values) trait_values = {0};
    for (uint32_t run = 0; run < matcher->run_count; run++)
        collect_trait_values(matcher, &trait_values, run, trait);
    for (uint32_t run = 0; run < matcher->run_count; run++) {
        for (function_id id = 1; id < matcher->runs[run].profile->functions.count; id++) {
            uint32_t *group = &matcher->match->row_of.items[run][id];
            string_id value = matcher->identities.items[run][id].traits[trait];
            if (!*group)
                continue;
            if (!map_find(&trait_values.divided, *group) ||
                *slot(matcher, &trait_values.sides, value) != BOTH_SIDES)
                value = 0;
            uint64_t *split = slot(matcher, &trait_values.groups, id_pair(*group, value));
            *split = *split ? *split : trait_values.groups.count;
            *group = (uint32_t)*split;
        }
    }
    return trait_values.groups.count;
}

static void name_rows(struct matcher *matcher, uint32_t run)
{
    struct function_match *match = matcher->match;
    const struct profile *profile = matcher->runs[run].profile;
    for (function_id id = 1; id < profile->functions.count; id++) {
        struct matched_function *row = &match->rows.items[match->row_of.items[run][id]];
        const struct identity *identity = &matcher->identities.items[run][id];
        const char *name = identity->by_address ? string_pool_text(&matcher->texts, identity->name)
                                                : profile_function_name(profile, id);
        if (!match->row_of.items[run][id] ||
            (row->function && matcher->runs[row->run].side == matcher->runs[run].side))
            continue;
        *row = (struct matched_function){.run = run, .function = id};
        matcher->failed |= !string_pool_intern(&match->names, name, strlen(name), &row->name);
    }
}

bool function_match_init(struct function_match *match, const struct diff_runs *runs,
                         struct error *err)
{
    SCOPED(matcher) matcher = {runs->all.items, (uint32_t)runs->all.count, match};
    if (!identify_all(&matcher))
        return fail_memory(err);
    split_by(&matcher, TRAIT_MODULE);
    size_t count = split_by(&matcher, TRAIT_FILE);
    if (matcher.failed || !vector_resize(&match->rows, count + 1))
        return fail_memory(err);
    for (uint32_t run = 0; run < matcher.run_count; run++)
        name_rows(&matcher, run);
    return !(matcher.failed || matcher.text.failed) || fail_memory(err);
}

void function_match_fini(struct function_match *match)
{
    vector_fini(&match->rows);
    for (size_t run = 0; run < match->row_of.count; run++)
        free(match->row_of.items[run]);
    vector_fini(&match->row_of);
    string_pool_fini(&match->names);
}
