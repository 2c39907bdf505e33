#include "runtime/hotspot/java_sites.h"

#include <string.h>

#include "base/text.h"
#include "profile/managed.h"
#include "profile/pseudo_frames.h"

void java_sites_fini(struct java_sites *sites)
{
    site_id forgotten = sites->forgotten + sites->rows.count;
    string_pool_fini(&sites->names);
    vector_fini(&sites->rows);
    hash_index_fini(&sites->index);
    *sites = (struct java_sites){.forgotten = forgotten, .failed = sites->failed};
}

string_id java_sites_name(struct java_sites *sites, const char *text)
{
    string_id id = 0;
    sites->failed |= !string_pool_intern(&sites->names, text, strlen(text), &id);
    return id;
}

static struct site_row *row_of(const struct java_sites *sites, site_id id)
{
    uint32_t index = id - sites->forgotten - 1;
    return index < sites->rows.count ? &sites->rows.items[index] : NULL;
}

site_id java_sites_intern(struct java_sites *sites, struct site site)
{
    uint64_t hash = hash_bytes(&site, sizeof site);
    for (struct hash_probe probe = hash_probe(&sites->index, hash); hash_probe_next(&probe);)
        if (memcmp(&row_of(sites, probe.id)->site, &site, sizeof site) == 0)
            return probe.id;
    site_id id = sites->forgotten + sites->rows.count + 1;
    if (vector_push(&sites->rows, (struct site_row){site}) &&
        hash_index_add(&sites->index, hash, id))
        return id;
    sites->failed = true;
    return SITE_UNKNOWN;
}

site_id java_sites_stub(struct java_sites *sites, const char *name)
{
    return java_sites_intern(sites, (struct site){java_sites_name(sites, name), .is_stub = true});
}

bool java_sites_is_in(const struct java_sites *sites, site_id id, const char *name)
{
    const struct site_row *row = row_of(sites, id);
    return row && text_equal(string_pool_text(&sites->names, row->site.name), name);
}

static const char *text_of(const struct java_sites *sites, string_id id)
{
    return id ? string_pool_text(&sites->names, id) : NULL;
}

static location_id locate_stub(struct profile *profile, const char *name, bool guessed)
{
    const struct module module = {.path = profile_intern_string(profile, "[hotspot]"),
                                  .kind = CODE_JIT,
                                  .flags = MODULE_HAS_SYMBOLS};
    struct location location = {.module = profile_intern_module(profile, module),
                                .kind = CODE_JIT,
                                .flags = guessed ? LOCATION_GUESSED : 0};
    location.frame = profile_plain_frame(profile, location.module, name);
    return profile_intern_named_location(profile, location);
}

static location_id locate_row(const struct java_sites *sites, struct profile *profile,
                              const struct site_row *row, bool guessed)
{
    if (row->site.is_stub)
        return locate_stub(profile, string_pool_text(&sites->names, row->site.name), guessed);
    struct managed_frame frames[MOST_INLINED_FRAMES];
    size_t count = 0;
    for (; row && count < MOST_INLINED_FRAMES; row = row_of(sites, row->site.outer)) {
        const struct site *site = &row->site;
        frames[count++] = (struct managed_frame){
            text_of(sites, site->name), text_of(sites, site->name_and_signature),
            text_of(sites, site->file), site->first_line, site->line};
    }
    return profile_managed_location(profile, LANGUAGE_JAVA, frames, count, guessed);
}

location_id java_sites_locate(struct java_sites *sites, struct profile *profile, site_id id,
                              bool guessed)
{
    struct site_row *row = row_of(sites, id);
    if (!row)
        return locate_row(sites, profile, &(struct site_row){0}, guessed);
    if (!row->locations[guessed])
        row->locations[guessed] = locate_row(sites, profile, row, guessed);
    return row->locations[guessed];
}

void java_sites_rotate(struct java_sites *sites)
{
    for (size_t i = 0; i < sites->rows.count; i++)
        sites->rows.items[i] = (struct site_row){sites->rows.items[i].site};
}
