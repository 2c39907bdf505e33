/* The container and pod of each process, as the shortest cgroup path that names them. They are
 * properties whose keys are ids of processes, so a copy or a merge renumbers them. */
#pragma once

#include "profile/profile.h"

void profile_set_container(struct profile *profile, process_id process, const char *path);

/* 0 unless the property is the container of one of the profile's processes. */
process_id property_process(const struct profile *profile, const struct property *property);

/* The paths, by process; 0 is none. The caller frees them. NULL when memory runs out. */
string_id *process_containers(const struct profile *profile);
