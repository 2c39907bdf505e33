#include "symbolize/jit_frames.h"

#include "base/text.h"
#include "profile/pseudo_frames.h"
#include "runtime/jit/discovery.h"
#include "symbolize/frames/location_batch.h"
#include "symbolize/jit_hint.h"

struct sighting {
    location_id location;
    int64_t time_ns; /* of its first sample */
};

/* Of one process. */
struct sightings {
    struct jit_process *code;
    const char *hint;
    struct map variants; /* by what jit_process_find() gives */
    VECTOR(struct sighting) rows;
    size_t tried; /* so many of the first */
};

static void sightings_free(struct sightings *sightings)
{
    map_fini(&sightings->variants);
    vector_fini(&sightings->rows);
    free(sightings);
}

void jit_frames_fini(struct jit_frames *frames)
{
    for (struct map_entry *entry = NULL; (entry = map_next(&frames->by_process, entry));)
        sightings_free(entry->pointer);
    map_fini(&frames->by_process);
}

static struct sightings *sightings_of(struct jit_frames *frames, const struct live_process *process)
{
    struct sightings *known = map_pointer(&frames->by_process, process->serial);
    if (known)
        return known;
    AUTO_FREE struct sightings *sightings = calloc(1, sizeof *sightings);
    struct map_entry *entry = sightings ? map_put(&frames->by_process, process->serial) : NULL;
    if (!entry)
        return NULL;
    const struct mapping *program = address_space_find(process->space, process->program_addr);
    sightings->code = process->jit;
    sightings->hint = jit_hint(program && program->file ? text_base_name(program->file->path) : "");
    return entry->pointer = TAKE(sightings);
}

location_id jit_frames_locate(struct jit_frames *frames, struct profile *profile,
                              const struct process_view *view, struct location location)
{
    struct jit_code found;
    jit_process_refresh(view->process->jit, false);
    uint64_t key = jit_process_find(view->process->jit, location_lookup_address(&location),
                                    view->now_ns, &found);
    struct sightings *sightings = sightings_of(frames, view->process);
    struct map_entry *variant = sightings ? map_put(&sightings->variants, key) : NULL;
    if (variant && !variant->number)
        variant->number = ++frames->variants;

    struct module module = {
        .path = profile_intern_string(profile, "[jit]"), .kind = CODE_JIT, .arch = profile->arch};
    location.kind = CODE_JIT;
    location.module = profile_intern_module(profile, module);
    location.variant = variant ? (uint32_t)variant->number : 0;
    size_t count_before = profile->locations.count;
    location_id id = profile_intern_location(profile, location);
    if (!variant ||
        (id == count_before && !vector_push(&sightings->rows, (struct sighting){id, view->now_ns})))
        profile->failure = PROFILE_NO_MEMORY;
    return id;
}

static void symbolize_sighting(const struct sightings *sightings, struct profile *profile,
                               struct sighting sighting)
{
    struct location *location = &profile->locations.items[sighting.location];
    struct jit_code found;
    location->frame = jit_process_find(sightings->code, location_lookup_address(location),
                                       sighting.time_ns, &found)
                          ? symbolize_jit_code(profile, location->module, &found)
                          : profile_plain_frame(profile, location->module, "[jit]");

    struct module *module = &profile->modules.items[location->module];
    const char *hint = jit_process_has_dump(sightings->code)
                           ? "its runtime holds its jitdump back; have it write a perf map too"
                           : sightings->hint;
    module->problem = module->flags & MODULE_HAS_SYMBOLS ? 0 : profile_intern_string(profile, hint);
}

static void symbolize(struct sightings *sightings, struct profile *profile, bool finally)
{
    size_t first = finally ? 0 : sightings->tried;
    if (first < sightings->rows.count)
        jit_process_refresh(sightings->code, true);
    for (size_t i = first; i < sightings->rows.count; i++)
        symbolize_sighting(sightings, profile, sightings->rows.items[i]);
    sightings->tried = sightings->rows.count;
}

void jit_frames_symbolize(struct jit_frames *frames, struct profile *profile, bool finally)
{
    for (struct map_entry *entry = NULL; (entry = map_next(&frames->by_process, entry));)
        symbolize(entry->pointer, profile, finally);
}

void jit_frames_release(struct jit_frames *frames, struct profile *profile,
                        const struct live_process *process)
{
    struct sightings *sightings = map_pointer(&frames->by_process, process->serial);
    if (!sightings)
        return;
    symbolize(sightings, profile, true);
    map_remove(&frames->by_process, process->serial);
    sightings_free(sightings);
}
