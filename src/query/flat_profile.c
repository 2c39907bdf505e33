#include "query/flat_profile.h"

#include "query/stacks.h"

struct frame_keys {
    enum flat_key key;
    const uint32_t *class_of; /* by function; may be NULL */
    uint32_t *row_of_frame;   /* plus one */
};

/* Code without a source file is counted by module, and without a line by function. Functions can
 * share a line, as a template's instances do, and each has its own row. */
static struct tally_row row_like(const struct frame_keys *keys, const struct profile *profile,
                                 frame_id id, uint8_t kind)
{
    const struct frame *frame = &profile->frames.items[id];
    const struct function *function = &profile->functions.items[frame->function];
    string_id file = frame->file ? frame->file : function->file;
    enum flat_key key = kind == CODE_MARKER ? FLAT_FUNCTION : keys->key;
    if (key == FLAT_MODULE || (key == FLAT_FILE && !file))
        return (struct tally_row){{FLAT_MODULE, id_pair(kind, function->module)}, id, kind};
    if (key == FLAT_FILE)
        return (struct tally_row){{FLAT_FILE, file}, id, kind};
    if (key == FLAT_LINE && file && frame->line)
        return (struct tally_row){{id_pair(file, frame->line), frame->function}, id, kind};
    uint32_t class = keys->class_of ? keys->class_of[frame->function] : frame->function;
    return (struct tally_row){
        {FLAT_FUNCTION, class}, keys->key == FLAT_FUNCTION ? class : id, kind};
}

static void charge_frames(struct tally *tally, const struct profile *profile, stack_id stack,
                          void *context)
{
    const struct frame_keys *keys = context;
    const struct location *location = stack_location(profile, stack);
    for (frame_id id = location->frame; id; id = profile->frames.items[id].outer) {
        uint32_t *known = &keys->row_of_frame[id];
        struct tally_row *row =
            *known ? &tally->rows.items[*known - 1]
                   : tally_intern(tally, row_like(keys, profile, id, location->kind));
        if (tally->failed)
            return;
        *known = (uint32_t)(row - tally->rows.items) + 1;
        tally_charge(tally, row, id == location->frame);
    }
}

static bool tally_frames(struct tally *tally, const struct profile *profile, struct frame_keys keys,
                         struct error *err)
{
    SCOPED(groups) groups = {BY_STACK};
    AUTO_FREE uint32_t *rows = keys.row_of_frame = array_new(profile->frames.count, sizeof *rows);
    return (rows || fail_memory(err)) && groups_add(&groups, profile, err) &&
           tally_stacks(tally, profile, &groups, charge_frames, &keys, err);
}

static string_id task_name(const struct profile *profile, struct group_key key)
{
    string_id name = profile->threads.items[key.thread].name;
    return name ? name : profile->processes.items[key.process].name;
}

static bool tally_tasks(struct tally *tally, const struct profile *profile, enum flat_key key,
                        bool by_name, struct error *err)
{
    SCOPED(groups) groups = {key == FLAT_THREAD ? BY_THREAD : BY_PROCESS};
    if (!groups_add(&groups, profile, err))
        return false;
    for (size_t i = 0; i < groups.rows.count; i++) {
        const struct group *group = &groups.rows.items[i];
        uint32_t id = key == FLAT_THREAD ? group->key.thread : group->key.process;
        if (!cost_is_some(group->cost))
            continue;
        struct tally_row like = {{.low = by_name ? task_name(profile, group->key) : id}, id};
        struct tally_row *row = tally_intern(tally, like);
        row->id = MIN(row->id, id);
        tally_begin_group(tally, group->cost);
        tally_charge(tally, row, true);
    }
    return !tally->failed || fail_memory(err);
}

bool flat_profile(struct tally *tally, const struct profile *profile, enum flat_key key,
                  struct error *err)
{
    return key == FLAT_PROCESS || key == FLAT_THREAD
               ? tally_tasks(tally, profile, key, false, err)
               : tally_frames(tally, profile, (struct frame_keys){key}, err);
}

bool flat_profile_of_names(struct tally *tally, const struct profile *profile, enum flat_key key,
                           struct error *err)
{
    return tally_tasks(tally, profile, key, true, err);
}

bool flat_profile_of_classes(struct tally *tally, const struct profile *profile,
                             const uint32_t *class_of, struct error *err)
{
    return tally_frames(tally, profile, (struct frame_keys){FLAT_FUNCTION, class_of}, err);
}

bool flat_profile_row(struct tally_row *row, struct cost *whole, const struct profile *profile,
                      function_id function, struct error *err)
{
    SCOPED(tally) tally = {0};
    if (!flat_profile(&tally, profile, FLAT_FUNCTION, err))
        return false;
    *row = *tally_intern(&tally, (struct tally_row){{FLAT_FUNCTION, function}, function});
    *whole = tally.whole;
    return !tally.failed || fail_memory(err);
}
