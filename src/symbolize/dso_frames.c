#include "symbolize/dso_frames.h"

#include "base/numbers.h"
#include "base/text.h"
#include "dwarf/line_cache.h"
#include "os/thread.h"
#include "symbolize/source/source_finder.h"

/* The C library's and the loader's take half of it. */
#define OPEN_DEBUG_BYTES (24 * MIB)

struct dso_locations {
    struct dso *file; /* NULL once it is released */
    module_id module;
    VECTOR(location_id) ids;
    size_t with_functions, with_lines; /* so many of the first are symbolized */
};

static void free_line_cache(struct line_cache *cache)
{
    if (cache)
        line_cache_fini(cache);
    free(cache);
}

void dso_frames_rotate(struct dso_frames *frames)
{
    for (size_t i = 0; i < frames->files.count; i++)
        vector_fini(&frames->files.items[i].ids);
    vector_fini(&frames->files);
    map_fini(&frames->indexes);
    for (struct map_entry *entry = NULL; (entry = map_next(&frames->line_caches, entry));)
        if (entry->pointer)
            line_cache_age(entry->pointer);
}

void dso_frames_fini(struct dso_frames *frames)
{
    for (struct map_entry *entry = NULL; (entry = map_next(&frames->line_caches, entry));)
        free_line_cache(entry->pointer);
    map_fini(&frames->line_caches);
    dso_frames_rotate(frames);
}

static uint64_t elf_minus_offset(const struct binary_facts *facts)
{
    for (size_t i = 0; i < facts->segment_count; i++)
        if (facts->segments[i].executable)
            return facts->segments[i].address - facts->segments[i].file_offset;
    return 0;
}

static module_id intern_module(struct profile *profile, const struct dso *file)
{
    const char *deleted = " (deleted)";
    size_t length =
        strlen(file->path) - (text_ends_with(file->path, deleted) ? strlen(deleted) : 0);
    struct module module = {.path = profile_intern_text(profile, file->path, length)};
    if (file->image) {
        const struct binary_facts *facts = binary_facts(file->image->binary);
        module.build_id = profile_intern_string(profile, facts->build_id);
        module.arch = facts->arch;
        module.flags = facts->big_endian ? MODULE_BIG_ENDIAN : 0;
        module.elf_minus_offset = elf_minus_offset(facts);
    } else {
        char build_id[2 * LONGEST_BUILD_ID + 1] = "";
        text_from_bytes(build_id, file->identity.build_id, file->identity.build_id_size);
        module.build_id = profile_intern_string(profile, build_id);
        module.problem = profile_intern_string(profile, file->problem);
        module.arch = profile->arch;
        module.flags = MODULE_FILE_OFFSETS;
    }
    return profile_intern_module(profile, module);
}

static struct dso_locations *locations_of(struct dso_frames *frames, struct profile *profile,
                                          struct dso *file)
{
    struct map_entry *index = map_find(&frames->indexes, (uintptr_t)file);
    if (index)
        return &frames->files.items[index->number];
    if (!vector_push(&frames->files, (struct dso_locations){NULL, intern_module(profile, file)}) ||
        !(index = map_put(&frames->indexes, (uintptr_t)file))) {
        profile->failure = PROFILE_NO_MEMORY;
        return NULL;
    }
    index->number = frames->files.count - 1;
    frames->files.items[index->number].file = file;
    return &frames->files.items[index->number];
}

module_id dso_frames_module(struct dso_frames *frames, struct profile *profile, struct dso *file)
{
    const struct dso_locations *locations = locations_of(frames, profile, file);
    return locations ? locations->module : 0;
}

location_id dso_frames_locate(struct dso_frames *frames, struct profile *profile, struct dso *file,
                              struct location location)
{
    struct dso_locations *locations = locations_of(frames, profile, file);
    if (!locations)
        return 0;
    location.module = locations->module;
    /* Without a build ID, two builds at one path are one module. */
    location.variant = profile->modules.items[location.module].build_id ? 0 : file->image->serial;
    size_t count_before = profile->locations.count;
    location_id id = profile_intern_location(profile, location);
    if (id == count_before && !vector_push(&locations->ids, id))
        profile->failure = PROFILE_NO_MEMORY;
    return id;
}

struct reading_ahead {
    const struct dso_frames *frames;
    atomic_size_t next;
};

static void *read_symbols(void *context)
{
    struct reading_ahead *work = context;
    for (size_t i; (i = work->next++) < work->frames->files.count;)
        if (work->frames->files.items[i].ids.count)
            binary_symbols(work->frames->files.items[i].file->image->binary);
    return NULL;
}

void dso_frames_read_symbols_ahead(struct dso_frames *frames)
{
    struct reading_ahead work = {frames};
    pthread_t helper;
    if (!thread_start(&helper, read_symbols, &work))
        return;
    read_symbols(&work);
    pthread_join(helper, NULL);
}

/* NULL when memory runs out, which costs only time. */
static struct line_cache *line_cache_of(struct dso_frames *frames, const struct dso_image *image)
{
    if (!frames->line_caches.count)
        frames->spare_debug_bytes = OPEN_DEBUG_BYTES;
    struct map_entry *entry = map_put(&frames->line_caches, image->serial);
    if (entry && !entry->pointer)
        entry->pointer = calloc(1, sizeof(struct line_cache));
    struct line_cache *cache = entry ? entry->pointer : NULL;
    if (cache)
        cache->spare_bytes = &frames->spare_debug_bytes;
    return cache;
}

/* Its symbols were read in time, but its lines would be another build's. */
static bool symbolize_overwritten(struct profile *profile, struct location_batch batch,
                                  const struct dso_image *image, struct error *err)
{
    if (!symbolize_user_code(profile, batch, image->binary, image->table, SYMBOLIZE_FUNCTIONS, err))
        return false;
    profile->modules.items[batch.module].problem =
        profile_intern_string(profile, "its file was overwritten during the recording; name the "
                                       "profile again with `cairn export --debug-dir DIR`");
    return true;
}

static bool symbolize(struct dso_frames *frames, struct profile *profile,
                      struct dso_locations *locations, enum symbolize_depth depth,
                      struct error *err)
{
    bool with_lines = depth == SYMBOLIZE_LINES;
    size_t count = locations->ids.count, first = with_lines ? 0 : locations->with_functions;
    if ((with_lines ? locations->with_lines : locations->with_functions) >= count)
        return true;
    struct location_batch batch = {locations->module, locations->ids.items + first, count - first};
    locations->with_functions = count;
    locations->with_lines = with_lines ? count : locations->with_lines;
    const struct dso_image *image = locations->file->image;
    if (with_lines && held_file_was_overwritten(&image->source))
        return symbolize_overwritten(profile, batch, image, err);
    if (with_lines && frames->source->continuous)
        batch.cache = line_cache_of(frames, image);
    return symbolize_user_code(profile, batch, image->binary, image->table, depth, err) &&
           (!with_lines || !frames->stores_checksums ||
            store_source_checksums(profile, batch, image->binary, &frames->source->search, err));
}

bool dso_frames_symbolize(struct dso_frames *frames, struct profile *profile,
                          enum symbolize_depth depth, struct error *err)
{
    const struct source_options *source = frames->source;
    bool shows_progress = !source->continuous && (depth == SYMBOLIZE_LINES || !source->live);
    for (size_t i = 0; i < frames->files.count; i++)
        if ((shows_progress &&
             !monitor_step(source->monitor, "naming functions", i, frames->files.count, err)) ||
            !symbolize(frames, profile, &frames->files.items[i], depth, err))
            return false;
    return true;
}

bool dso_frames_release(struct dso_frames *frames, struct profile *profile, struct dso *file,
                        enum symbolize_depth depth, struct error *err)
{
    const struct map_entry *index = map_find(&frames->indexes, (uintptr_t)file);
    bool ok = true;
    if (index) {
        struct dso_locations *locations = &frames->files.items[index->number];
        ok = symbolize(frames, profile, locations, depth, err);
        vector_fini(&locations->ids);
        locations->file = NULL;
        map_remove(&frames->indexes, (uintptr_t)file);
    }
    if (file->image && file->image->users == 1) {
        free_line_cache(map_pointer(&frames->line_caches, file->image->serial));
        map_remove(&frames->line_caches, file->image->serial);
    }
    return ok;
}
