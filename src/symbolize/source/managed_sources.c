#include "symbolize/source/managed_sources.h"

#include "base/numbers.h"
#include "elf/permission.h"
#include "process/proc_access.h"
#include "symbolize/source/source_text.h"

void managed_sources_fini(struct managed_sources *sources)
{
    map_fini(&sources->owners);
}

/* 0 if it has gone, or if its paths are those of a container. */
static uint64_t owner_and_start(int32_t pid)
{
    AUTO_FD root_fd = proc_root(pid);
    struct proc_owner owner;
    int64_t start_s = proc_wall_start_ns(pid) / NS_PER_SECOND;
    return root_fd >= 0 && proc_root_is_own(root_fd) && proc_read_owner(pid, &owner) && start_s
               ? id_pair(owner.uid, (uint32_t)start_s + 1) /* the kernel rounds it down */
               : 0;
}

void managed_sources_note(struct managed_sources *sources, const struct profile *profile,
                          location_id location, int32_t pid)
{
    const struct frame *frames = profile->frames.items;
    for (frame_id id = profile->locations.items[location].frame; id; id = frames[id].outer) {
        string_id file = frames[id].file;
        struct map_entry *entry =
            *profile_text(profile, file) == '/' && !map_find(&sources->owners, file)
                ? map_put(&sources->owners, file)
                : NULL;
        if (entry)
            entry->number = owner_and_start(pid);
    }
}

static bool owner_vouches(void *owner, const char *path, const char *real_path)
{
    (void)path;
    return user_could_read(*(uid_t *)owner, real_path);
}

void managed_sources_store_checksums(const struct managed_sources *sources, struct profile *profile)
{
    for (struct map_entry *entry = NULL; (entry = map_next(&sources->owners, entry));) {
        const char *path = profile_text(profile, (string_id)entry->key);
        uid_t owner = (uid_t)(entry->number >> 32);
        SCOPED(source_file) file = {0};
        if (entry->number &&
            source_file_init(&file, path, (uint32_t)entry->number * NS_PER_SECOND,
                             &(struct code_search){0},
                             &(struct source_vouchers){NULL, owner_vouches, &owner}, NULL) &&
            file.state == SOURCE_FOUND)
            profile_set_property(profile, PROPERTY_CHECKSUM, path, file.checksum);
    }
}
