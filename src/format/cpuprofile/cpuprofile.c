/*
 * V8's .cpuprofile, from node --cpu-prof or Chrome: a call tree, and the node and time of each
 * sample. The tree is a list of nodes that name their children, or in old files nests from "head".
 */
#include "base/hash.h"
#include "base/map.h"
#include "format/common/json_import.h"

struct node {
    const struct json_value *object;
    stack_id stack;
    bool is_reached;
};

struct tick {
    int64_t time_ns;
    stack_id stack;
    uint32_t arrival, node;
};

struct reader {
    struct json_import *import;
    VECTOR(struct node) nodes;
    struct map row_of_id; /* plus one */
    VECTOR(struct node *) reached;
    VECTOR(struct tick) ticks;
};

static void reader_fini(struct reader *reader)
{
    vector_fini(&reader->nodes);
    map_fini(&reader->row_of_id);
    vector_fini(&reader->reached);
    vector_fini(&reader->ticks);
}

/* With the nodes that nest in it. */
static bool add_node(struct reader *reader, const struct json_value *object)
{
    struct map_entry *row =
        map_put(&reader->row_of_id, (uint64_t)json_whole(json_get(object, "id")));
    if (!row || !vector_push(&reader->nodes, (struct node){.object = object}))
        return fail_memory(reader->import->err);
    if (row->number)
        return import_invalid(reader->import, "a node has no number of its own for an id");
    row->number = reader->nodes.count;
    const struct json_value *children = json_get(object, "children");
    for (size_t i = 0; i < json_length(children); i++)
        if (json_item(children, i)->type == JSON_OBJECT &&
            !add_node(reader, json_item(children, i)))
            return false;
    return true;
}

/* By its id, or by the nested node itself. */
static struct node *find_node(const struct reader *reader, const struct json_value *id)
{
    id = id->type == JSON_OBJECT ? json_get(id, "id") : id;
    const struct map_entry *row = map_find(&reader->row_of_id, (uint64_t)json_whole(id));
    return row ? &reader->nodes.items[row->number - 1] : NULL;
}

/* Lines count from 0 in a call frame, and from 1 in an old node. */
static location_id location_of(struct profile *profile, const struct json_value *node, int64_t line)
{
    const struct json_value *frame = json_get(node, "callFrame");
    bool is_old = frame->type == JSON_NULL;
    frame = is_old ? node : frame;
    const struct named_code code = {
        .name = json_text(json_get(frame, "functionName")),
        .file = json_text(json_get(frame, "url")),
        .first_line = add_saturating(json_whole(json_get(frame, "lineNumber")), !is_old),
        .line = line,
    };
    return import_javascript(profile, code);
}

static bool reach(struct reader *reader, struct node *node, stack_id stack)
{
    node->is_reached = true;
    node->stack = stack;
    return vector_push(&reader->reached, node) || fail_memory(reader->import->err);
}

/* Gives each node its stack, from the first node down. That one, "(root)", is no frame. */
static bool walk_tree(struct reader *reader)
{
    struct profile *profile = reader->import->profile;
    if (!reader->nodes.count)
        return import_invalid(reader->import, "it has no nodes");
    if (!reach(reader, reader->nodes.items, 0))
        return false;
    for (size_t next = 0; next < reader->reached.count; next++) {
        const struct node *parent = reader->reached.items[next];
        const struct json_value *children = json_get(parent->object, "children");
        for (size_t i = 0; i < json_length(children); i++) {
            struct node *child = find_node(reader, json_item(children, i));
            if (!child || child->is_reached)
                return import_invalid(reader->import, "its nodes are no tree");
            location_id location = location_of(profile, child->object, 0);
            if (!reach(reader, child, profile_intern_stack(profile, parent->stack, location)))
                return false;
        }
    }
    return true;
}

/* A node's "positionTicks" tell how many of its own samples fell on each line. */

static uint32_t hits_of(const struct json_value *position)
{
    return (uint32_t)MIN(MAX(json_whole(json_get(position, "ticks")), 0), UINT32_MAX);
}

static stack_id stack_at(struct profile *profile, const struct node *node,
                         const struct json_value *position)
{
    location_id location =
        location_of(profile, node->object, json_whole(json_get(position, "line")));
    return node->stack
               ? profile_intern_stack(profile, profile->stacks.items[node->stack].caller, location)
               : 0;
}

/* A node may have more samples than hits, and those stay without a line. If it has fewer, as in a
 * file that was trimmed, each line keeps its share. */
static void distribute_lines(struct profile *profile, const struct node *node, struct tick *ticks,
                             size_t count)
{
    const struct json_value *positions = json_get(node->object, "positionTicks");
    amount total = 0, so_far = 0;
    for (size_t i = 0; i < json_length(positions); i++)
        total += hits_of(json_item(positions, i));
    for (size_t i = 0, done = 0; i < json_length(positions); i++) {
        stack_id stack = stack_at(profile, node, json_item(positions, i));
        so_far += hits_of(json_item(positions, i));
        while (done < so_far * count / MAX(total, (amount)count))
            ticks[done++].stack = stack;
    }
}

static int compare_by_node(const void *left, const void *right)
{
    const struct tick *a = left, *b = right;
    return a->node != b->node ? COMPARE(a->node, b->node)
                              : COMPARE(hash_mix(0, a->arrival), hash_mix(0, b->arrival));
}

/* The file does not say which sample fell on which line. A node's samples are shuffled, so that any
 * stretch of time has the same mix of lines. */
static void assign_lines(struct reader *reader)
{
    vector_sort(&reader->ticks, compare_by_node);
    struct tick *ticks = reader->ticks.items;
    for (size_t first = 0, end = 0; first < reader->ticks.count; first = end) {
        while (end < reader->ticks.count && ticks[end].node == ticks[first].node)
            end++;
        distribute_lines(reader->import->profile, &reader->nodes.items[ticks[first].node],
                         ticks + first, end - first);
    }
}

static int compare_ticks(const void *left, const void *right)
{
    const struct tick *a = left, *b = right;
    return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns)
                                    : COMPARE(a->arrival, b->arrival);
}

/* V8 writes some samples out of order, with negative deltas. Old files have timestamps. */
static bool read_ticks(struct reader *reader, const struct json_value *root)
{
    const struct json_value *samples = json_get(root, "samples");
    const struct json_value *deltas = json_get(root, "timeDeltas");
    const struct json_value *times = json_length(deltas) ? deltas : json_get(root, "timestamps");
    amount time_us = 0;
    for (uint32_t i = 0; i < json_length(samples); i++) {
        const struct node *node = find_node(reader, json_item(samples, i));
        if (!node || !node->is_reached)
            return import_invalid(reader->import, "a sample's node is not in the tree");
        if (json_length(times) && json_item(times, i)->type != JSON_NUMBER)
            return import_invalid(reader->import, "a sample has no time");
        time_us = json_amount(json_item(times, i)) + (times == deltas ? time_us : 0);
        const struct tick tick = {amount_to_ns(time_us, NS_PER_US), node->stack, i,
                                  (uint32_t)(node - reader->nodes.items)};
        if (!vector_push(&reader->ticks, tick))
            return fail_memory(reader->import->err);
    }
    assign_lines(reader);
    vector_sort(&reader->ticks, compare_ticks);
    return true;
}

/* As in Chrome's tools, a sample lasts until the next, and the last as long as the others' mean.
 * Where no time passes, each weighs 1. */
static bool add_ticks(struct reader *reader)
{
    struct profile *profile = reader->import->profile;
    const struct tick *ticks = reader->ticks.items;
    size_t last = reader->ticks.count - 1;
    amount span_ns = (amount)ticks[last].time_ns - ticks[0].time_ns;
    profile->has_times = span_ns > 0;
    if (profile->has_times)
        import_event(profile, "time", UNIT_NANOSECONDS, (struct event){0});
    else
        import_event(profile, "samples", UNIT_COUNT, (struct event){0});
    amount mean_ns = last ? span_ns / last : 0;
    for (size_t i = 0; i <= last; i++) {
        amount weight = !span_ns    ? 1
                        : i == last ? mean_ns
                                    : (amount)ticks[i + 1].time_ns - ticks[i].time_ns;
        const struct sample sample = {ticks[i].time_ns, .stack = ticks[i].stack, .count = 1};
        if (!import_sample(reader->import, &sample, weight * AMOUNT_ONE))
            return false;
    }
    return true;
}

static bool add_hits_at(struct json_import *import, stack_id stack, int64_t hits)
{
    const struct sample sample = {.stack = stack, .count = (uint32_t)MIN(hits, UINT32_MAX)};
    return hits <= 0 || import_sample(import, &sample, hits * AMOUNT_ONE);
}

static bool add_hits_of(struct json_import *import, const struct node *node)
{
    const struct json_value *positions = json_get(node->object, "positionTicks");
    int64_t left = json_whole(json_get(node->object, "hitCount"));
    for (size_t i = 0; i < json_length(positions); i++) {
        int64_t hits = MIN(left, (int64_t)hits_of(json_item(positions, i)));
        if (!add_hits_at(import, stack_at(import->profile, node, json_item(positions, i)), hits))
            return false;
        left -= hits;
    }
    return add_hits_at(import, node->stack, left);
}

/* For a file that lists no samples. */
static bool add_hits(struct reader *reader)
{
    import_event(reader->import->profile, "samples", UNIT_COUNT, (struct event){0});
    for (size_t i = 0; i < reader->nodes.count; i++)
        if (!add_hits_of(reader->import, &reader->nodes.items[i]))
            return false;
    return true;
}

static bool convert(struct json_import *import, const struct json_value *root)
{
    SCOPED(reader) reader = {import};
    const struct json_value *nodes = json_get(root, "nodes"), *head = json_get(root, "head");
    if (head->type == JSON_OBJECT && !add_node(&reader, head))
        return false;
    for (size_t i = 0; i < json_length(nodes); i++)
        if (!add_node(&reader, json_item(nodes, i)))
            return false;
    return walk_tree(&reader) && read_ticks(&reader, root) &&
           (reader.ticks.count ? add_ticks(&reader) : add_hits(&reader));
}

static const struct json_format CPUPROFILE = {
    .name = "V8 .cpuprofile",
    .signature_paths =
        (const char *const[]){"nodes.0.callFrame", "head.functionName", "timeDeltas", NULL},
    .convert = convert,
};

static enum match recognize(struct cursor head, const struct read_options *options)
{
    (void)options;
    return json_recognize(&CPUPROFILE, head);
}

static bool read_cpuprofile(struct profile *profile, struct input *input,
                            const struct read_options *options, struct error *err)
{
    return json_import(&CPUPROFILE, profile, input, options, err);
}

const struct format format_cpuprofile = {
    .name = "cpuprofile", .recognize = recognize, .read = read_cpuprofile};
