#include "format/load.h"

#include <dirent.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/limits.h"
#include "base/text.h"
#include "profile/merge.h"
#include "trace/naming.h"

struct profile *profile_load_input(struct input *input, const struct read_options *options,
                                   struct error *err)
{
    struct read_options filled = *options;
    if (!filled.expansion_limit)
        filled.expansion_limit = DEFAULT_EXPANSION_BYTES;
    const struct format *format = format_of_input(input, &filled, err);
    AUTO(profile) *profile = format ? profile_new(err) : NULL;
    if (!profile || !format->read(profile, input, &filled, err) || !profile_settle(profile, err) ||
        !profile_name_again(profile, &options->search, options->monitor, err))
        return NULL;
    return TAKE(profile);
}

static bool add_file(struct profile **whole, const char *path, const struct read_options *options,
                     struct error *err)
{
    AUTO(input) *input = input_open(path, err);
    AUTO(profile) *part = input ? profile_load_input(input, options, err) : NULL;
    if (!part)
        return false;
    if (*whole)
        return profile_merge(*whole, part, err);
    *whole = TAKE(part);
    return true;
}

static int is_profile_entry(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && text_ends_with(entry->d_name, ".cairn");
}

/* `perf record --threads` writes such a folder, whose `data` is refused by name. */
static bool add_other_folder(struct profile **whole, const char *folder,
                             const struct read_options *options, struct error *err)
{
    SCOPED(buffer) path = {0};
    buffer_printf(&path, "%s/data.0", folder);
    if (access(buffer_text(&path), F_OK) != 0)
        return fail(err, "%s: a folder with no .cairn file; name a profile", folder);
    path.size -= strlen(".0");
    return add_file(whole, buffer_text(&path), options, err);
}

static bool add_folder(struct profile **whole, const char *folder,
                       const struct read_options *options, struct error *err)
{
    AUTO_FREE struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_profile_entry, versionsort);
    if (count < 0)
        return fail_errno(err, "cannot list %s", folder);
    bool ok = count > 0 || add_other_folder(whole, folder, options, err);
    for (int i = 0; i < count; i++) {
        SCOPED(buffer) path = {0};
        buffer_printf(&path, "%s/%s", folder, entries[i]->d_name);
        ok = ok && (!path.failed || fail_memory(err)) &&
             add_file(whole, buffer_text(&path), options, err);
        free(entries[i]);
    }
    return ok;
}

bool path_is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

struct profile *profile_load(const char *const *paths, size_t count,
                             const struct read_options *options, struct error *err)
{
    AUTO(profile) *whole = NULL;
    for (size_t i = 0; i < count; i++) {
        if (!(path_is_folder(paths[i]) ? add_folder : add_file)(&whole, paths[i], options, err))
            return NULL;
    }
    return profile_settle(whole, err) ? TAKE(whole) : NULL;
}
