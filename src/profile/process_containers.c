#include "profile/process_containers.h"

#include <inttypes.h>
#include <stdio.h>

void profile_set_container(struct profile *profile, process_id process, const char *path)
{
    char key[16];
    snprintf(key, sizeof key, "%" PRIu32, process);
    profile_set_property(profile, PROPERTY_CONTAINER, key, path);
}

process_id property_process(const struct profile *profile, const struct property *property)
{
    if (property->kind != PROPERTY_CONTAINER)
        return 0;
    uint64_t id = strtoull(profile_text(profile, property->key), NULL, 10);
    return id < profile->processes.count ? (process_id)id : 0;
}

string_id *process_containers(const struct profile *profile)
{
    string_id *paths = array_new(profile->processes.count, sizeof *paths);
    for (size_t i = 0; paths && i < profile->properties.count; i++) {
        process_id process = property_process(profile, &profile->properties.items[i]);
        if (process)
            paths[process] = profile->properties.items[i].value;
    }
    return paths;
}
