#include "profile/reachable.h"

bool *profile_functions_in_use(const struct profile *profile)
{
    AUTO_FREE bool *frames = array_new(profile->frames.count, sizeof *frames);
    bool *functions = frames ? array_new(profile->functions.count, sizeof *functions) : NULL;
    for (size_t id = 1; functions && id < profile->locations.count; id++)
        frames[profile->locations.items[id].frame] = true;
    for (size_t id = profile->frames.count - 1; functions && id > 0; id--) {
        frames[profile->frames.items[id].outer] |= frames[id];
        functions[profile->frames.items[id].function] |= frames[id];
    }
    return functions;
}
