#include "symbolize/jit_frames.h"

#include "base/text.h"
#include "profile/pseudo_frames.h"
#include "runtime/jit/discovery.h"
#include "symbolize/frames/location_batch.h"
#include "symbolize/jit_hint.h"

struct jit_location {
    location_id location;
    int64_t time_ns; /* of its first sample */
};

/* Of one process. */
struct process_locations {
    struct jit_process *code;
    const char *hint;
    struct map variants; /* by what jit_process_find() gives */
    VECTOR(struct jit_location) rows;
    size_t symbolized; /* so many of the first */
};

static void locations_free(struct process_locations *locations)
{
    map_fini(&locations->variants);
    vector_fini(&locations->rows);
    free(locations);
}

void jit_frames_fini(struct jit_frames *frames)
{
    for (struct map_entry *entry = NULL; (entry = map_next(&frames->by_process, entry));)
        locations_free(entry->pointer);
    map_fini(&frames->by_process);
}

static struct process_locations *locations_of(struct jit_frames *frames,
                                              const struct live_process *process)
{
    struct process_locations *known = map_pointer(&frames->by_process, process->serial);
    if (known)
        return known;
    AUTO_FREE struct process_locations *locations = calloc(1, sizeof *locations);
    if (!locations || !map_put_pointer(&frames->by_process, process->serial, locations))
        return NULL;
    const struct mapping *program = address_space_find(process->space, process->program_addr);
    locations->code = process->jit;
    locations->hint = jit_hint(program && program->file ? text_base_name(program->file->path) : "");
    return TAKE(locations);
}

location_id jit_frames_locate(struct jit_frames *frames, struct profile *profile,
                              const struct process_view *view, struct location location)
{
    struct jit_code found;
    jit_process_refresh(view->process->jit, false);
    uint64_t key = jit_process_find(view->process->jit, location_lookup_address(&location),
                                    view->now_ns, &found);
    struct process_locations *locations = locations_of(frames, view->process);
    struct map_entry *variant = locations ? map_put(&locations->variants, key) : NULL;
    if (variant && !variant->number)
        variant->number = ++frames->variants;

    struct module module = {
        .path = profile_intern_string(profile, "[jit]"), .kind = CODE_JIT, .arch = profile->arch};
    location.kind = CODE_JIT;
    location.module = profile_intern_module(profile, module);
    location.variant = variant ? (uint32_t)variant->number : 0;
    size_t count_before = profile->locations.count;
    location_id id = profile_intern_location(profile, location);
    if (!variant || (id == count_before &&
                     !vector_push(&locations->rows, (struct jit_location){id, view->now_ns})))
        profile->failure = PROFILE_NO_MEMORY;
    return id;
}

static void symbolize_location(const struct process_locations *locations, struct profile *profile,
                               struct jit_location row)
{
    struct location *location = &profile->locations.items[row.location];
    struct jit_code found;
    location->frame =
        jit_process_find(locations->code, location_lookup_address(location), row.time_ns, &found)
            ? symbolize_jit_code(profile, location->module, &found)
            : profile_plain_frame(profile, location->module, "[jit]");

    struct module *module = &profile->modules.items[location->module];
    const char *hint = jit_process_has_dump(locations->code)
                           ? "its runtime holds its jitdump back; have it write a perf map too"
                           : locations->hint;
    module->problem = module->flags & MODULE_HAS_SYMBOLS ? 0 : profile_intern_string(profile, hint);
}

static void symbolize(struct process_locations *locations, struct profile *profile, bool is_final)
{
    size_t first = is_final ? 0 : locations->symbolized;
    if (first < locations->rows.count)
        jit_process_refresh(locations->code, true);
    for (size_t i = first; i < locations->rows.count; i++)
        symbolize_location(locations, profile, locations->rows.items[i]);
    locations->symbolized = locations->rows.count;
}

void jit_frames_symbolize(struct jit_frames *frames, struct profile *profile, bool is_final)
{
    for (struct map_entry *entry = NULL; (entry = map_next(&frames->by_process, entry));)
        symbolize(entry->pointer, profile, is_final);
}

void jit_frames_release(struct jit_frames *frames, struct profile *profile,
                        const struct live_process *process)
{
    struct process_locations *locations = map_pointer(&frames->by_process, process->serial);
    if (!locations)
        return;
    symbolize(locations, profile, true);
    map_remove(&frames->by_process, process->serial);
    locations_free(locations);
}
