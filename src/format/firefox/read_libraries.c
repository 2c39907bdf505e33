/* The libraries of a Firefox profile, as modules. */
#include "format/firefox/firefox_reader.h"

static const char *path_of(const struct json_value *library)
{
    const char *path = json_text(json_get(library, "path"));
    return *path ? path : json_text(json_get(library, "name"));
}

static string_id build_id_of(struct profile *profile, const struct json_value *library)
{
    return import_build_id(profile, json_text(json_get(library, "codeId")));
}

/* Loading names these, if it finds the binary. */
location_id firefox_address(struct profile *profile, const struct json_value *library,
                            uint64_t address)
{
    struct module module = {.path = profile_intern_string(profile, path_of(library)),
                            .build_id = build_id_of(profile, library),
                            .kind = code_kind_of_path(path_of(library))};
    struct location location = {.kind = module.kind};
    if (module.kind == CODE_USER) {
        module.flags = MODULE_FILE_OFFSETS | MODULE_IMAGE_OFFSETS;
        location = (struct location){.address = address, .flags = LOCATION_HAS_ADDRESS};
    }
    location.module = profile_intern_module(profile, module);
    return profile_intern_location(profile, location);
}

module_id firefox_named_module(struct profile *profile, const struct json_value *library)
{
    return import_named_module(profile, path_of(library), build_id_of(profile, library));
}
