#include "binary/hunt.h"

#include <errno.h>
#include <zlib.h>

#include "base/numbers.h"
#include "base/text.h"
#include "binary/regular_file.h"

static uint32_t checksum_of(const struct elf_file *file)
{
    uint8_t piece[32 * KIB];
    uLong checksum = 0;
    for (size_t at = 0, got; (got = elf_file_read(file, at, piece, sizeof piece)); at += got)
        checksum = crc32(checksum, piece, (uInt)got);
    return (uint32_t)checksum;
}

/* Older perf.data files pad a short build ID with zeros, and all cut a long one at 20 bytes. */
bool build_id_matches(const char *recorded, const char *found)
{
    size_t shared = MIN(strlen(found), strlen(recorded));
    const char *rest = recorded + shared;
    return shared && strncmp(found, recorded, shared) == 0 && !rest[strspn(rest, "0")] &&
           (!found[shared] || shared == 40);
}

static bool is_same_build(const struct hunt *hunt, const struct elf_file *file)
{
    if (*hunt->build_id)
        return build_id_matches(hunt->build_id, file->build_id);
    return !hunt->has_checksum || checksum_of(file) == hunt->checksum;
}

/* A lesser file must not stand in for one that could not be looked at. */
static bool is_over(const struct hunt *hunt)
{
    return hunt->found || hunt->taken || is_resource_error(hunt->locator->refusal.system_code);
}

/* Takes over `opened`, or if that is NULL notes why. */
static void judge(struct hunt *hunt, struct elf_file *opened, struct error *problem, bool by_chance)
{
    AUTO(elf_file) *file = opened;
    if (file && hunt->takes) {
        hunt->taken = hunt->takes(hunt->context, TAKE(file));
        return;
    }
    if (file && is_same_build(hunt, file)) {
        hunt->found = hunt->suits(file) ? TAKE(file) : NULL;
        return;
    }
    if (file)
        error_set(problem, ERROR_FAILURE,
                  "%s is from another build of %s, and is not used; give the right one with "
                  "--debug-dir",
                  file->path, text_base_name(hunt->name));
    bool is_absent = problem->system_code == ENOENT || problem->system_code == ENOTDIR ||
                     problem->system_code == EISDIR || problem->system_code == ENOSYS;
    if (is_resource_error(problem->system_code) ||
        (!by_chance && !is_absent && !hunt->locator->refusal.kind))
        hunt->locator->refusal = *problem;
}

static void consider(struct hunt *hunt, int root_fd, const char *path, bool by_chance)
{
    struct error problem = {0};
    if (!is_over(hunt))
        judge(hunt, elf_file_open(root_fd, path, &problem), &problem, by_chance);
}

bool hunt_has_proof(const struct hunt *hunt)
{
    return *hunt->build_id || hunt->has_checksum || hunt->takes;
}

/* A link in there means what it meant on that machine. It may lead out only to a proven file. */
static void try_in_sysroot(struct hunt *hunt, const char *sysroot, const char *path)
{
    SCOPED(buffer) joined = {0};
    buffer_printf(&joined, "%s/%s", sysroot, path + (*path == '/'));
    const char *shown = buffer_text(&joined);
    errno = ENOMEM;
    int fd = joined.failed ? -1 : regular_file_open_under(sysroot, path);
    struct error problem = {0};
    if (fd >= 0)
        judge(hunt, elf_file_from_fd(fd, shown, &problem), &problem, false);
    else if (is_resource_error(errno))
        error_set_errno(&hunt->locator->refusal, "cannot open %s", path);
    else if (hunt_has_proof(hunt))
        consider(hunt, -1, shown, false);
}

void hunt_try(struct hunt *hunt, enum hunt_place place, const char *format, ...)
{
    if (is_over(hunt))
        return;
    SCOPED(buffer) path = {0};
    va_list args;
    va_start(args, format);
    buffer_vprintf(&path, format, args);
    va_end(args);

    struct locator *locator = hunt->locator;
    if (path.failed)
        error_set_memory(&locator->refusal);
    if (place == PROFILED && locator->root_fd >= 0)
        consider(hunt, locator->root_fd, buffer_text(&path), false);
    if (place == PROFILED && locator->options->search.sysroot && !is_over(hunt))
        try_in_sysroot(hunt, locator->options->search.sysroot, buffer_text(&path));
    bool is_elsewhere = locator->root_fd >= 0 || locator->options->search.sysroot;
    if (place == PROFILED && is_elsewhere && !hunt_has_proof(hunt))
        return; /* nothing could show that this machine's file is the same */
    consider(hunt, -1, buffer_text(&path),
             place == BY_CHANCE || (place == PROFILED && is_elsewhere));
}
