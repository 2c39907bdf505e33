#include "elf/search/candidates.h"

#include <errno.h>
#include <zlib.h>

#include "base/numbers.h"
#include "base/text.h"
#include "os/regular_file.h"

static uint32_t checksum_of(const struct elf_file *file)
{
    uint8_t piece[32 * KIB];
    uLong checksum = 0;
    for (size_t at = 0, got; (got = elf_file_read(file, at, piece, sizeof piece)); at += got)
        checksum = crc32(checksum, piece, (uInt)got);
    return (uint32_t)checksum;
}

static bool is_same_build(const struct candidates *candidates, const struct elf_file *file)
{
    if (*candidates->build_id)
        return build_id_matches(candidates->build_id, file->build_id);
    return !candidates->has_checksum || checksum_of(file) == candidates->checksum;
}

/* A resource error ends the search too: a later, poorer candidate must not stand in for one that
 * could not be opened. */
static bool is_over(const struct candidates *candidates)
{
    return candidates->found || candidates->taken ||
           is_resource_error(candidates->locator->error.system_code);
}

/* Takes over `opened`, or if that is NULL notes why. */
static void check_candidate(struct candidates *candidates, struct elf_file *opened,
                            struct error *problem, bool is_speculative)
{
    AUTO(elf_file) *file = opened;
    if (file && candidates->takes) {
        candidates->taken = candidates->takes(candidates->context, TAKE(file));
        return;
    }
    if (file && is_same_build(candidates, file)) {
        candidates->found = candidates->suits(file) ? TAKE(file) : NULL;
        return;
    }
    if (file)
        error_set(problem, ERROR_FAILURE,
                  "%s is from another build of %s, and is not used; give the right one with "
                  "--debug-dir",
                  file->path, text_base_name(candidates->name));
    bool is_absent = problem->system_code == ENOENT || problem->system_code == ENOTDIR ||
                     problem->system_code == EISDIR || problem->system_code == ENOSYS;
    if (is_resource_error(problem->system_code) ||
        (!is_speculative && !is_absent && !candidates->locator->error.kind))
        candidates->locator->error = *problem;
}

static void try_path(struct candidates *candidates, int root_fd, const char *path,
                     bool is_speculative)
{
    struct error problem = {0};
    if (!is_over(candidates))
        check_candidate(candidates, elf_file_open(root_fd, path, &problem), &problem,
                        is_speculative);
}

bool candidates_has_proof(const struct candidates *candidates)
{
    return *candidates->build_id || candidates->has_checksum || candidates->takes;
}

/* Symbolic links resolve inside the sysroot. One may lead out of it only to a file whose build ID
 * or checksum can be checked. */
static void try_in_sysroot(struct candidates *candidates, const char *sysroot, const char *path)
{
    SCOPED(buffer) joined = {0};
    buffer_printf(&joined, "%s/%s", sysroot, path + (*path == '/'));
    const char *shown = buffer_text(&joined);
    errno = ENOMEM;
    int fd = joined.failed ? -1 : regular_file_open_under(sysroot, path);
    struct error problem = {0};
    if (fd >= 0)
        check_candidate(candidates, elf_file_from_fd(fd, shown, &problem), &problem, false);
    else if (is_resource_error(errno))
        error_set_errno(&candidates->locator->error, "cannot open %s", path);
    else if (candidates_has_proof(candidates))
        try_path(candidates, -1, shown, false);
}

void candidates_try(struct candidates *candidates, enum candidates_place place, const char *format,
                    ...)
{
    if (is_over(candidates))
        return;
    SCOPED(buffer) path = {0};
    va_list args;
    va_start(args, format);
    buffer_vprintf(&path, format, args);
    va_end(args);

    struct locator *locator = candidates->locator;
    if (path.failed)
        error_set_memory(&locator->error);
    if (place == PROFILED && locator->root_fd >= 0)
        try_path(candidates, locator->root_fd, buffer_text(&path), false);
    if (place == PROFILED && locator->search->sysroot && !is_over(candidates))
        try_in_sysroot(candidates, locator->search->sysroot, buffer_text(&path));
    bool is_elsewhere = locator->root_fd >= 0 || locator->search->sysroot;
    if (place == PROFILED && is_elsewhere && !candidates_has_proof(candidates))
        return; /* nothing could show that this machine's file is the same */
    try_path(candidates, -1, buffer_text(&path),
             place == SPECULATIVE || (place == PROFILED && is_elsewhere));
}
