#include "runtime/sites.h"

#include <string.h>

#include "base/text.h"
#include "profile/pseudo_frames.h"

void sites_fini(struct sites *sites)
{
    site_id forgotten = sites->forgotten + sites->rows.count;
    string_pool_fini(&sites->names);
    vector_fini(&sites->rows);
    hash_index_fini(&sites->index);
    *sites = (struct sites){.forgotten = forgotten, .failed = sites->failed};
}

string_id sites_intern_name(struct sites *sites, const char *text)
{
    string_id id = 0;
    sites->failed |= text && !string_pool_intern(&sites->names, text, strlen(text), &id);
    return id;
}

static struct site_row *row_of(const struct sites *sites, site_id id)
{
    uint32_t index = id - sites->forgotten - 1;
    return index < sites->rows.count ? &sites->rows.items[index] : NULL;
}

site_id sites_intern(struct sites *sites, struct site site)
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

site_id sites_add_stub(struct sites *sites, const char *module, const char *name)
{
    return sites_intern(sites, (struct site){sites_intern_name(sites, name),
                                             .stub_module = sites_intern_name(sites, module)});
}

site_id sites_add_frames(struct sites *sites, const struct managed_frame *frames, size_t count)
{
    site_id id = SITE_UNKNOWN;
    while (count--) {
        const struct managed_frame *frame = &frames[count];
        id = sites_intern(sites, (struct site){sites_intern_name(sites, frame->name),
                                               sites_intern_name(sites, frame->linkage_name),
                                               sites_intern_name(sites, frame->file),
                                               frame->first_line, frame->line, id});
    }
    return id;
}

bool sites_is_in(const struct sites *sites, site_id id, const char *name)
{
    const struct site_row *row = row_of(sites, id);
    return row && text_equal(string_pool_text(&sites->names, row->site.name), name);
}

static const char *text_of(const struct sites *sites, string_id id)
{
    return id ? string_pool_text(&sites->names, id) : NULL;
}

static location_id locate_stub(struct profile *profile, const char *path, const char *name,
                               bool guessed)
{
    const struct module module = {.path = profile_intern_string(profile, path),
                                  .kind = CODE_JIT,
                                  .flags = MODULE_HAS_SYMBOLS};
    struct location location = {.module = profile_intern_module(profile, module),
                                .kind = CODE_JIT,
                                .flags = guessed ? LOCATION_GUESSED : 0};
    location.frame = profile_plain_frame(profile, location.module, name);
    return profile_intern_named_location(profile, location);
}

static location_id locate_row(const struct sites *sites, struct profile *profile,
                              enum language language, const struct site_row *row, bool guessed)
{
    if (row->site.stub_module)
        return locate_stub(profile, text_of(sites, row->site.stub_module),
                           string_pool_text(&sites->names, row->site.name), guessed);
    struct managed_frame frames[MOST_INLINED_FRAMES];
    size_t count = 0;
    for (; row && count < MOST_INLINED_FRAMES; row = row_of(sites, row->site.outer)) {
        const struct site *site = &row->site;
        frames[count++] = (struct managed_frame){
            text_of(sites, site->name), text_of(sites, site->name_and_signature),
            text_of(sites, site->file), site->first_line, site->line};
    }
    return profile_managed_location(profile, language, frames, count, guessed);
}

location_id sites_locate(struct sites *sites, struct profile *profile, enum language language,
                         site_id id, bool guessed)
{
    if (sites->failed)
        profile->failure = PROFILE_NO_MEMORY;
    struct site_row *row = row_of(sites, id);
    if (!row)
        return locate_row(sites, profile, language, &(struct site_row){0}, guessed);
    if (!row->locations[guessed])
        row->locations[guessed] = locate_row(sites, profile, language, row, guessed);
    return row->locations[guessed];
}

void sites_rotate(struct sites *sites)
{
    for (size_t i = 0; i < sites->rows.count; i++)
        sites->rows.items[i] = (struct site_row){sites->rows.items[i].site};
}
