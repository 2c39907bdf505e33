#include "query/tally.h"

#include "base/map.h"

/* The stacks that samples reach, with links from callers to callees. */
struct stack_link {
    struct cost total;
    stack_id first_callee, next;
};

struct counter {
    const struct profile *profile;
    struct tally *tally;
    const uint32_t *group_of;  /* by function; may be NULL */
    struct stack_link *links;  /* by stack */
    struct cost *self;         /* by stack */
    uint32_t *row_of_frame;    /* plus one */
    struct map row_of_key;     /* plus one */
    struct map lines;          /* by file and line: a number from 1 */
    uint32_t *frames_on_stack; /* by row, during the walk */
};

static void counter_fini(struct counter *counter)
{
    free(counter->links);
    free(counter->self);
    free(counter->row_of_frame);
    map_fini(&counter->row_of_key);
    map_fini(&counter->lines);
    free(counter->frames_on_stack);
}

static void link_stacks(struct counter *counter)
{
    const struct profile *profile = counter->profile;
    for (size_t row = 0; row < profile->samples.rows; row++)
        if (profile_shows_sample(profile, row))
            cost_add(&counter->self[profile->samples.stack[row]],
                     sample_cost(&profile->samples, row));
    for (stack_id id = (stack_id)profile->stacks.count - 1; id; id--) {
        struct stack_link *link = &counter->links[id];
        if (!link->first_callee && !cost_is_some(counter->self[id]))
            continue;
        struct stack_link *caller = &counter->links[profile->stacks.items[id].caller];
        cost_add(&link->total, counter->self[id]);
        cost_add(&caller->total, link->total);
        link->next = caller->first_callee;
        caller->first_callee = id;
    }
    counter->tally->whole = counter->links[0].total;
    cost_add(&counter->tally->whole, counter->self[0]);
}

/* Functions can share a line, as a template's instances do, and each has its own row. 0 when memory
 * runs out. */
static uint64_t key_of_line(struct counter *counter, string_id file, const struct frame *frame)
{
    struct map_entry *line = map_put(&counter->lines, id_pair(file, frame->line));
    if (line && !line->number)
        line->number = counter->lines.count;
    return line ? id_pair((uint32_t)line->number, frame->function) : 0;
}

/* Code without a source file is counted by module, and without a line by function. */
static uint64_t key_of(struct counter *counter, const struct frame *frame, uint8_t kind)
{
    const struct function *function = &counter->profile->functions.items[frame->function];
    string_id file = frame->file ? frame->file : function->file;
    enum tally_key key = kind == CODE_MARKER ? TALLY_FUNCTION : counter->tally->key;
    if (key == TALLY_MODULE || (key == TALLY_FILE && !file))
        return id_pair(UINT32_MAX - kind, function->module);
    if (key == TALLY_FILE)
        return id_pair(file, 0);
    if (key == TALLY_LINE && file && frame->line)
        return key_of_line(counter, file, frame);
    return counter->group_of ? counter->group_of[frame->function] : frame->function;
}

/* False when memory runs out. */
static bool assign_row(struct counter *counter, frame_id id, uint8_t kind)
{
    struct tally *tally = counter->tally;
    const struct frame *frame = &counter->profile->frames.items[id];
    uint64_t key = key_of(counter, frame, kind);
    struct map_entry *entry = map_put(&counter->row_of_key, key);
    if (!entry || (!key && tally->key == TALLY_LINE))
        return false;
    if (!entry->number) {
        struct tally_row row = {tally->key == TALLY_FUNCTION ? (uint32_t)entry->key : id, kind};
        if (!vector_push(&tally->rows, row))
            return false;
        entry->number = tally->rows.count;
    }
    counter->row_of_frame[id] = (uint32_t)entry->number;
    return true;
}

static const struct location *location_of(const struct profile *profile, stack_id stack)
{
    return &profile->locations.items[profile->stacks.items[stack].location];
}

static bool enter(struct counter *counter, stack_id stack)
{
    const struct location *location = location_of(counter->profile, stack);
    for (frame_id id = location->frame; id; id = counter->profile->frames.items[id].outer) {
        if (!counter->row_of_frame[id] && !assign_row(counter, id, location->kind))
            return false;
        uint32_t index = counter->row_of_frame[id] - 1;
        struct tally_row *row = &counter->tally->rows.items[index];
        if (id == location->frame)
            cost_add(&row->self, counter->self[stack]);
        if (!counter->frames_on_stack[index]++)
            cost_add(&row->total, counter->links[stack].total);
    }
    return true;
}

static void leave(struct counter *counter, stack_id stack)
{
    const struct profile *profile = counter->profile;
    for (frame_id id = location_of(profile, stack)->frame; id; id = profile->frames.items[id].outer)
        counter->frames_on_stack[counter->row_of_frame[id] - 1]--;
}

/* Depth first, so that a row is charged for a subtree only at its outermost frame. */
static bool walk(struct counter *counter)
{
    for (stack_id stack = counter->links[0].first_callee; stack;) {
        if (!enter(counter, stack))
            return false;
        stack_id next = counter->links[stack].first_callee;
        for (; !next && stack; stack = counter->profile->stacks.items[stack].caller) {
            leave(counter, stack);
            next = counter->links[stack].next;
        }
        stack = next;
    }
    return true;
}

static bool count_frames(struct tally *tally, const struct profile *profile,
                         const uint32_t *group_of)
{
    SCOPED(counter) counter = {
        .profile = profile,
        .tally = tally,
        .group_of = group_of,
        .links = array_new(profile->stacks.count, sizeof(struct stack_link)),
        .self = array_new(profile->stacks.count, sizeof(struct cost)),
        .row_of_frame = array_new(profile->frames.count, sizeof(uint32_t)),
        .frames_on_stack = array_new(profile->frames.count, sizeof(uint32_t)),
    };
    if (!counter.links || !counter.self || !counter.row_of_frame || !counter.frames_on_stack)
        return false;
    link_stacks(&counter);
    return walk(&counter);
}

static bool count_tasks(struct tally *tally, const struct profile *profile)
{
    bool by_thread = tally->key == TALLY_THREAD;
    if (!vector_resize(&tally->rows, by_thread ? profile->threads.count : profile->processes.count))
        return false;
    for (size_t row = 0; row < profile->samples.rows; row++) {
        thread_id thread = profile->samples.thread[row];
        uint32_t id = by_thread ? thread : profile->threads.items[thread].process;
        if (profile_shows_sample(profile, row))
            cost_add(&tally->rows.items[id].self, sample_cost(&profile->samples, row));
    }
    size_t kept = 0;
    for (uint32_t id = 0; id < tally->rows.count; id++) {
        struct cost cost = tally->rows.items[id].self;
        cost_add(&tally->whole, cost);
        if (cost_is_some(cost))
            tally->rows.items[kept++] = (struct tally_row){.id = id, .self = cost, .total = cost};
    }
    tally->rows.count = kept;
    return true;
}

bool tally_init(struct tally *tally, const struct profile *profile, enum tally_key key,
                struct error *err)
{
    tally->key = key;
    bool by_task = key == TALLY_PROCESS || key == TALLY_THREAD;
    return (by_task ? count_tasks(tally, profile) : count_frames(tally, profile, NULL)) ||
           fail_memory(err);
}

bool tally_init_grouped(struct tally *tally, const struct profile *profile,
                        const uint32_t *group_of, struct error *err)
{
    tally->key = TALLY_FUNCTION;
    return count_frames(tally, profile, group_of) || fail_memory(err);
}

static string_id name_of_task(const struct profile *profile, enum tally_key key, uint32_t id)
{
    if (key == TALLY_PROCESS)
        return profile->processes.items[id].name;
    const struct thread *thread = &profile->threads.items[id];
    return thread->name ? thread->name : profile->processes.items[thread->process].name;
}

bool tally_merge_namesakes(struct tally *tally, const struct profile *profile, struct error *err)
{
    SCOPED(map) row_of_name = {0}; /* plus one */
    size_t kept = 0;
    for (size_t i = 0; i < tally->rows.count; i++) {
        struct tally_row row = tally->rows.items[i];
        struct map_entry *entry = map_put(&row_of_name, name_of_task(profile, tally->key, row.id));
        if (!entry)
            return fail_memory(err);
        if (!entry->number) {
            tally->rows.items[kept++] = (struct tally_row){.id = row.id};
            entry->number = kept;
        }
        cost_add(&tally->rows.items[entry->number - 1].self, row.self);
        cost_add(&tally->rows.items[entry->number - 1].total, row.total);
    }
    tally->rows.count = kept;
    tally->is_merged = true;
    return true;
}

void tally_fini(struct tally *tally)
{
    vector_fini(&tally->rows);
}

static int compare_by_total(const void *left, const void *right)
{
    const struct tally_row *a = left;
    const struct tally_row *b = right;
    if (a->total.weight != b->total.weight)
        return COMPARE(b->total.weight, a->total.weight);
    return a->self.weight != b->self.weight ? COMPARE(b->self.weight, a->self.weight)
                                            : COMPARE(a->id, b->id);
}

static int compare_by_self(const void *left, const void *right)
{
    const struct tally_row *a = left;
    const struct tally_row *b = right;
    return a->self.weight != b->self.weight ? COMPARE(b->self.weight, a->self.weight)
                                            : compare_by_total(left, right);
}

void tally_sort(struct tally *tally, enum tally_order order)
{
    vector_sort(&tally->rows, order == TALLY_BY_SELF ? compare_by_self : compare_by_total);
}
