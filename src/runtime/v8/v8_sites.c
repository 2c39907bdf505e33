#include "runtime/v8/v8_sites.h"

#include <string.h>

struct site {
    location_id locations[2]; /* by whether it is guessed */
    bool is_used;
    size_t count;
    struct managed_frame frames[]; /* and then their text */
};

void v8_sites_fini(struct v8_sites *sites)
{
    for (struct map_entry *entry = NULL; (entry = map_next(&sites->by_hash, entry));)
        free(entry->pointer);
    map_fini(&sites->by_hash);
}

static size_t size_of(const char *text)
{
    return text ? strlen(text) + 1 : 0;
}

static const char *copy_text(char **room, const char *text)
{
    char *copy = *room;
    *room += size_of(text);
    return text ? memcpy(copy, text, size_of(text)) : NULL;
}

static struct site *site_new(const struct managed_frame *frames, size_t count)
{
    size_t size = sizeof(struct site) + count * sizeof *frames;
    for (size_t i = 0; i < count; i++)
        size += size_of(frames[i].name) + size_of(frames[i].file);
    struct site *site = calloc(1, size);
    if (!site)
        return NULL;
    char *room = (char *)&site->frames[site->count = count];
    for (size_t i = 0; i < count; i++) {
        site->frames[i] = frames[i];
        site->frames[i].name = copy_text(&room, frames[i].name);
        site->frames[i].file = copy_text(&room, frames[i].file);
    }
    return site;
}

static uint64_t mix_text(uint64_t hash, const char *text)
{
    return hash_mix(hash, text ? hash_bytes(text, strlen(text)) : 0);
}

uint64_t v8_sites_add(struct v8_sites *sites, const struct managed_frame *frames, size_t count)
{
    uint64_t hash = 0;
    for (const struct managed_frame *frame = frames; frame < frames + count; frame++)
        hash = hash_mix(mix_text(mix_text(hash, frame->name), frame->file),
                        id_pair(frame->first_line, frame->line));
    struct site *site = map_pointer(&sites->by_hash, hash);
    if (!site && hash) {
        AUTO_FREE struct site *added = site_new(frames, count);
        if (added && map_put_pointer(&sites->by_hash, hash, added))
            site = TAKE(added);
    }
    if (site)
        site->is_used = true;
    return site ? hash : 0;
}

location_id v8_sites_locate(struct v8_sites *sites, struct profile *profile, uint64_t hash,
                            bool guessed)
{
    struct site *site = map_pointer(&sites->by_hash, hash);
    if (!site)
        return profile_managed_location(profile, LANGUAGE_JAVASCRIPT, &(struct managed_frame){0}, 1,
                                        guessed);
    site->is_used = true;
    if (!site->locations[guessed])
        site->locations[guessed] = profile_managed_location(profile, LANGUAGE_JAVASCRIPT,
                                                            site->frames, site->count, guessed);
    return site->locations[guessed];
}

void v8_sites_rotate(struct v8_sites *sites)
{
    struct map kept = {0};
    for (struct map_entry *entry = NULL; (entry = map_next(&sites->by_hash, entry));) {
        struct site *site = entry->pointer;
        if (site->is_used && map_put_pointer(&kept, entry->key, site)) {
            *site = (struct site){.count = site->count};
            entry->pointer = NULL;
        }
    }
    v8_sites_fini(sites);
    sites->by_hash = kept;
}
