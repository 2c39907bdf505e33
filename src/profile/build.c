/* Adds rows to a profile's tables. */
#include <string.h>

#include "base/limits.h"
#include "base/numbers.h"
#include "profile/profile.h"

static uint32_t set_failure(struct profile *profile, enum profile_failure failure)
{
    if (!profile->failure)
        profile->failure = failure;
    return 0;
}

static uint32_t add_to_index(struct profile *profile, struct hash_index *index, uint64_t hash,
                             uint32_t id)
{
    if (profile->failure || !hash_index_add(index, hash, id))
        return set_failure(profile, PROFILE_NO_MEMORY);
    return id;
}

#define APPEND(profile, table, row)                                                 \
    ((profile)->table.count == LIMIT_IDS   ? set_failure(profile, PROFILE_NO_IDS)   \
     : vector_push(&(profile)->table, row) ? (uint32_t)((profile)->table.count - 1) \
                                           : set_failure(profile, PROFILE_NO_MEMORY))

string_id profile_intern_text(struct profile *profile, const char *text, size_t length)
{
    if (length > LIMIT_NAME_BYTES)
        return set_failure(profile, PROFILE_LONG_NAME);
    string_id id;
    return string_pool_intern(&profile->strings, text, length, &id)
               ? id
               : set_failure(profile, PROFILE_NO_MEMORY);
}

string_id profile_intern_string(struct profile *profile, const char *text)
{
    return text ? profile_intern_text(profile, text, strlen(text)) : 0;
}

string_id profile_intern_buffer(struct profile *profile, struct buffer *text)
{
    string_id id = profile_intern_string(profile, buffer_text(text));
    return text->failed ? set_failure(profile, PROFILE_NO_MEMORY) : id;
}

module_id profile_intern_module(struct profile *profile, struct module module)
{
    struct hash_index *index = &profile->module_index;
    uint64_t hash = hash_mix(0, id_pair(module.path, module.build_id));
    for (struct hash_probe probe = hash_probe(index, hash); hash_probe_next(&probe);) {
        const struct module *known = &profile->modules.items[probe.id];
        if (known->path == module.path && known->build_id == module.build_id &&
            !((known->flags ^ module.flags) & MODULE_FILE_OFFSETS))
            return probe.id;
    }
    return add_to_index(profile, index, hash, APPEND(profile, modules, module));
}

function_id profile_intern_function(struct profile *profile, struct function function)
{
    function.linkage_name = function.linkage_name ? function.linkage_name : function.full_name;
    function.full_name = function.full_name ? function.full_name : function.linkage_name;
    function.name = function.name ? function.name : function.full_name;

    struct hash_index *index = &profile->function_index;
    uint64_t hash = hash_mix(
        hash_mix(hash_mix(0, function.variant), id_pair(function.linkage_name, function.full_name)),
        id_pair(function.module, function.file));
    for (struct hash_probe probe = hash_probe(index, hash); hash_probe_next(&probe);) {
        struct function *known = &profile->functions.items[probe.id];
        if (known->linkage_name == function.linkage_name &&
            known->full_name == function.full_name && known->module == function.module &&
            known->file == function.file && known->variant == function.variant)
            return probe.id;
    }
    return add_to_index(profile, index, hash, APPEND(profile, functions, function));
}

frame_id profile_intern_frame(struct profile *profile, struct frame frame)
{
    frame.inlined = frame.inlined || frame.outer;
    struct hash_index *index = &profile->frame_index;
    uint64_t hash = hash_mix(hash_mix(0, id_pair(frame.function, frame.file)),
                             id_pair(frame.line, frame.outer));
    for (struct hash_probe probe = hash_probe(index, hash); hash_probe_next(&probe);) {
        const struct frame *known = &profile->frames.items[probe.id];
        if (known->function == frame.function && known->file == frame.file &&
            known->line == frame.line && known->outer == frame.outer &&
            known->inlined == frame.inlined)
            return probe.id;
    }
    return add_to_index(profile, index, hash, APPEND(profile, frames, frame));
}

location_id profile_intern_location(struct profile *profile, struct location location)
{
    struct hash_index *index = &profile->location_index;
    uint64_t hash =
        hash_mix(hash_mix(0, location.address), id_pair(location.module, location.variant));
    for (struct hash_probe probe = hash_probe(index, hash); hash_probe_next(&probe);) {
        const struct location *known = &profile->locations.items[probe.id];
        if (known->address == location.address && known->module == location.module &&
            known->variant == location.variant && known->kind == location.kind &&
            known->flags == location.flags)
            return probe.id;
    }
    return add_to_index(profile, index, hash, APPEND(profile, locations, location));
}

location_id profile_intern_named_location(struct profile *profile, struct location location)
{
    location.variant = location.frame;
    return profile_intern_location(profile, location);
}

static uint64_t hash_of_stack(struct stack_node node)
{
    return hash_mix(0, id_pair(node.caller, node.location));
}

stack_id profile_add_stack(struct profile *profile, stack_id caller, location_id location)
{
    struct stack_node node = {caller, location};
    return APPEND(profile, stacks, node);
}

/* Most stacks are stored right after their caller. They are found there, and need no index. */
static void index_new_stacks(struct profile *profile)
{
    while (profile->last_indexed_stack + 1 < profile->stacks.count && !profile->failure) {
        stack_id id = ++profile->last_indexed_stack;
        struct stack_node node = profile->stacks.items[id];
        if (node.caller + 1 != id)
            add_to_index(profile, &profile->stack_index, hash_of_stack(node), id);
    }
}

static bool is_stack(const struct profile *profile, stack_id id, struct stack_node node)
{
    const struct stack_node *known = &profile->stacks.items[id];
    return known->caller == node.caller && known->location == node.location;
}

stack_id profile_intern_stack(struct profile *profile, stack_id caller, location_id location)
{
    struct stack_node node = {caller, location};
    stack_id next = caller + 1;
    if (next == profile->stacks.count) /* the newest stack has no callees yet */
        return profile_add_stack(profile, caller, location);
    if (is_stack(profile, next, node))
        return next;
    index_new_stacks(profile);
    for (struct hash_probe probe = hash_probe(&profile->stack_index, hash_of_stack(node));
         hash_probe_next(&probe);)
        if (is_stack(profile, probe.id, node))
            return probe.id;
    return profile_add_stack(profile, caller, location);
}

label_id profile_intern_label(struct profile *profile, struct sample_label label)
{
    struct hash_index *index = &profile->label_index;
    uint64_t hash = hash_mix(hash_mix(hash_mix(0, label.next), id_pair(label.key, label.text)),
                             (uint64_t)label.number);
    for (struct hash_probe probe = hash_probe(index, hash); hash_probe_next(&probe);) {
        const struct sample_label *known = &profile->labels.items[probe.id];
        if (known->key == label.key && known->text == label.text && known->number == label.number &&
            known->next == label.next && known->kind == label.kind)
            return probe.id;
    }
    return add_to_index(profile, index, hash, APPEND(profile, labels, label));
}

/* By text and not by id, so that the order holds in every profile that the set is copied to. */
static int compare_labels(const void *left, const void *right, void *profile)
{
    const struct sample_label *a = left, *b = right;
    if (a->key != b->key)
        return strcmp(profile_text(profile, a->key), profile_text(profile, b->key));
    if (a->text != b->text)
        return strcmp(profile_text(profile, a->text), profile_text(profile, b->text));
    return a->number != b->number ? COMPARE(a->number, b->number) : COMPARE(a->kind, b->kind);
}

label_id profile_intern_labels(struct profile *profile, struct sample_label *labels, size_t count)
{
    if (count > 1)
        qsort_r(labels, count, sizeof *labels, compare_labels, profile);
    label_id set = 0;
    while (count--) {
        labels[count].next = set;
        if (!set || compare_labels(&labels[count], &labels[count + 1], profile))
            set = profile_intern_label(profile, labels[count]);
    }
    return set;
}

event_id profile_intern_event(struct profile *profile, struct event event)
{
    struct hash_index *index = &profile->event_index;
    uint64_t hash = hash_mix(0, id_pair(event.name, event.unit));
    for (struct hash_probe probe = hash_probe(index, hash); hash_probe_next(&probe);) {
        const struct event *known = &profile->events.items[probe.id];
        if (known->name == event.name && known->unit == event.unit)
            return (event_id)probe.id;
    }
    if (profile->events.count == UINT16_MAX)
        return (event_id)set_failure(profile, PROFILE_NO_IDS);
    event.scale = MAX(event.scale, 1);
    return (event_id)add_to_index(profile, index, hash, APPEND(profile, events, event));
}

process_id profile_add_process(struct profile *profile, struct process process)
{
    return APPEND(profile, processes, process);
}

thread_id profile_add_thread(struct profile *profile, struct thread thread)
{
    return APPEND(profile, threads, thread);
}

void profile_add_loss(struct profile *profile, struct loss loss)
{
    APPEND(profile, losses, loss);
}

void profile_add_sample(struct profile *profile, const struct sample *sample)
{
    if (profile->samples.rows == LIMIT_IDS)
        set_failure(profile, PROFILE_NO_IDS);
    if (!profile->failure && !samples_push(&profile->samples, sample))
        set_failure(profile, PROFILE_NO_MEMORY);
}

void profile_set_property(struct profile *profile, enum property_kind kind, const char *key,
                          const char *value)
{
    struct property property = {profile_intern_string(profile, key),
                                profile_intern_string(profile, value), kind};
    struct hash_index *index = &profile->property_index;
    uint64_t hash = hash_mix(0, id_pair(property.key, kind));
    for (struct hash_probe probe = hash_probe(index, hash); hash_probe_next(&probe);) {
        struct property *known = &profile->properties.items[probe.id];
        if (known->key == property.key && known->kind == kind) {
            known->value = property.value;
            return;
        }
    }
    add_to_index(profile, index, hash, APPEND(profile, properties, property));
}
