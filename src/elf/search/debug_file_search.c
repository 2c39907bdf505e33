#include "elf/search/debug_file_search.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/auxv.h>

#include "base/numbers.h"
#include "base/text.h"
#include "elf/file/section.h"
#include "elf/search/candidates.h"
#include "os/dir.h"

#define SYSTEM_DEBUG_DIR "/usr/lib/debug"

static bool has_code(const struct elf_file *file)
{
    for (size_t i = 0; i < file->sections.count; i++) {
        const GElf_Shdr *header = &file->sections.items[i].header;
        if (header->sh_flags & SHF_EXECINSTR)
            return header->sh_type != SHT_NOBITS;
    }
    return file->segments.count > 0;
}

static bool has_full_table(const struct elf_file *file)
{
    return elf_file_section_of_type(file, SHT_SYMTAB) != NULL;
}

static bool is_anything(const struct elf_file *file)
{
    return file != NULL;
}

/* It goes into paths, and a profile may hold anything. */
static bool is_build_id(const char *text)
{
    return strlen(text) > 2 && !text[strspn(text, "0123456789abcdef")];
}

/* `ending` is ".debug" or ""; the names are those of the file in the caches of perf and of
 * debuginfod. */
static void try_by_build_id(struct candidates *candidates, const char *ending,
                            const char *perf_name, const char *debuginfod_name)
{
    const char *id = candidates->build_id;
    if (!is_build_id(id))
        return;
    const struct code_search *search = candidates->locator->search;
    for (size_t i = 0; i < search->debug_dirs.count; i++) {
        const char *folder = search->debug_dirs.words[i];
        candidates_try(candidates, HERE, "%s/.build-id/%.2s/%s%s", folder, id, id + 2, ending);
        candidates_try(candidates, HERE, "%s" SYSTEM_DEBUG_DIR "/.build-id/%.2s/%s%s", folder, id,
                       id + 2, ending);
        candidates_try(candidates, HERE, "%s/.build-id/%.2s/%s/%s", folder, id, id + 2, perf_name);
        candidates_try(candidates, HERE, "%s/%s/%s", folder, id, debuginfod_name);
    }
    candidates_try(candidates, PROFILED, SYSTEM_DEBUG_DIR "/.build-id/%.2s/%s%s", id, id + 2,
                   ending);
    const char *home = getenv("HOME");
    if (home)
        candidates_try(candidates, SPECULATIVE, "%s/.debug/.build-id/%.2s/%s/%s", home, id, id + 2,
                       perf_name);
}

/* By ever shorter tails of the path, so that a folder may be a copy of any part of a tree. */
static void try_in_debug_dirs(struct candidates *candidates, const char *path, const char *ending)
{
    const struct code_search *search = candidates->locator->search;
    for (size_t i = 0; i < search->debug_dirs.count && strlen(path) < PATH_MAX; i++)
        for (const char *tail = path; tail && *tail; tail = strchr(tail + 1, '/'))
            candidates_try(candidates, HERE, "%s/%s%s", search->debug_dirs.words[i],
                           tail + (*tail == '/'), ending);
}

/* A build ID is proof enough, whatever the file is called. */
static void try_all_in_debug_dirs(struct candidates *candidates)
{
    const struct code_search *search = candidates->locator->search;
    for (size_t i = 0; *candidates->build_id && !candidates->found && i < search->debug_dirs.count;
         i++) {
        const char *folder = search->debug_dirs.words[i];
        SCOPED(dir_listing) listing = {0};
        if (!dir_listing_init(&listing, AT_FDCWD, folder)) {
            if (is_resource_error(errno))
                error_set_errno(&candidates->locator->error, "cannot list %s", folder);
            continue;
        }
        for (const struct dirent *entry;
             !candidates->found && (entry = dir_listing_next(&listing));)
            candidates_try(candidates, SPECULATIVE, "%s/%s", folder, entry->d_name);
    }
}

static int folder_length(const char *path)
{
    return (int)(text_base_name(path) - path);
}

static void try_debug_link(struct candidates *candidates, const struct elf_file *binary)
{
    SCOPED(section) section = {0};
    if (!section_init(&section, binary, ".gnu_debuglink"))
        return;
    struct cursor in = section_whole(&section);
    const char *link = text_base_name(cursor_string(&in));
    cursor_seek(&in, align_up(cursor_offset(&in), 4));
    candidates->checksum = cursor_u32(&in);
    candidates->has_checksum = !in.failed;
    if (in.failed || !*link)
        return;

    char resolved[PATH_MAX];
    bool is_here = candidates->locator->root_fd < 0 && realpath(binary->path, resolved);
    const char *path = is_here ? resolved : binary->path;
    SCOPED(buffer) beside = {0};
    buffer_printf(&beside, "%.*s%s", folder_length(path), path, link);
    if (beside.failed)
        error_set_memory(&candidates->locator->error);
    try_in_debug_dirs(candidates, buffer_text(&beside), "");
    candidates_try(candidates, PROFILED, "%s", buffer_text(&beside));
    candidates_try(candidates, PROFILED, "%.*s.debug/%s", folder_length(path), path, link);

    const char *sysroot = candidates->locator->search->sysroot;
    char root[PATH_MAX];
    bool in_sysroot = sysroot && realpath(sysroot, root) && text_starts_with(path, root);
    candidates_try(candidates, PROFILED, SYSTEM_DEBUG_DIR "/%s",
                   buffer_text(&beside) + (in_sysroot && !beside.failed ? strlen(root) : 0));
}

static void try_as_debug_file(struct candidates *candidates)
{
    try_by_build_id(candidates, ".debug", "debug", "debuginfo");
    if (!candidates_has_proof(candidates))
        return;
    try_in_debug_dirs(candidates, candidates->name, ".debug");
    try_in_debug_dirs(candidates, candidates->name, "");
    if (candidates->locator->search->elf)
        candidates_try(candidates, SPECULATIVE, "%s", candidates->locator->search->elf);
    try_all_in_debug_dirs(candidates);
}

struct elf_file *locate_debug_file(struct locator *locator, const struct elf_file *binary)
{
    struct candidates candidates = {locator, binary->path, binary->build_id,
                                    .suits = elf_file_has_dwarf};
    try_debug_link(&candidates, binary);
    try_as_debug_file(&candidates);
    if (candidates.found || has_full_table(binary))
        return candidates.found;
    candidates.suits = has_full_table;
    try_debug_link(&candidates, binary);
    try_as_debug_file(&candidates);
    return candidates.found;
}

struct elf_file *locate_shared_debug_file(struct locator *locator,
                                          const struct elf_file *debug_file, const char *link,
                                          const char *build_id)
{
    struct candidates candidates = {locator, link, build_id, .suits = is_anything};
    if (!*build_id)
        return NULL;
    char resolved[PATH_MAX];
    const char *path = realpath(debug_file->path, resolved) ? resolved : debug_file->path;
    if (*link == '/')
        candidates_try(&candidates, PROFILED, "%s", link);
    else
        candidates_try(&candidates, PROFILED, "%.*s%s", folder_length(path), path, link);
    if (text_starts_with(link, SYSTEM_DEBUG_DIR))
        try_in_debug_dirs(&candidates, link + strlen(SYSTEM_DEBUG_DIR), "");
    try_as_debug_file(&candidates);
    return candidates.found;
}

/* For its package, and for the .dwo file by any tail of its path, as after a build was moved. */
static void try_beside(struct candidates *candidates, const struct elf_file *file, const char *name)
{
    char resolved[PATH_MAX];
    bool is_here = candidates->locator->root_fd < 0 && realpath(file->path, resolved);
    const char *path = is_here ? resolved : file->path;
    candidates_try(candidates, PROFILED, "%s.dwp", path);
    try_in_debug_dirs(candidates, path, ".dwp");
    for (const char *tail = name; tail && *tail && strlen(name) < PATH_MAX;
         tail = strchr(tail + 1, '/'))
        candidates_try(candidates, PROFILED, "%.*s%s", folder_length(path), path, tail);
}

bool locate_split_file(struct locator *locator, const struct split_names *names,
                       bool (*takes)(void *context, struct elf_file *file), void *context)
{
    struct candidates candidates = {locator, names->name, "", .takes = takes, .context = context};
    SCOPED(buffer) built = {0};
    if (*names->name != '/' && names->build_folder)
        buffer_printf(&built, "%s/", names->build_folder);
    buffer_put_text(&built, names->name);
    if (built.failed)
        error_set_memory(&locator->error);
    candidates_try(&candidates, PROFILED, "%s", buffer_text(&built));
    try_beside(&candidates, names->binary, buffer_text(&built));
    if (names->debug_file != names->binary)
        try_beside(&candidates, names->debug_file, buffer_text(&built));
    try_in_debug_dirs(&candidates, buffer_text(&built), "");
    return candidates.taken;
}

struct elf_file *locate_remote(struct debug_server *server, enum debug_artifact artifact,
                               const char *build_id, const char *name)
{
    if (!is_build_id(build_id))
        return NULL;
    int fd = debug_server_fetch(server, artifact, build_id, name);
    AUTO(elf_file) *file = fd < 0 ? NULL : elf_file_from_fd(fd, name, NULL);
    if (!file || !build_id_matches(build_id, file->build_id))
        return NULL;
    file->facts.modified_ns = 0;
    return TAKE(file);
}

struct elf_file *locate_own_vdso(struct error *err)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!header || header->e_ident[EI_CLASS] != ELFCLASS64)
        return as_null(fail(err, "this kernel gives no vDSO that Cairn can read"));
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    return elf_file_from_memory("[vdso]", header, size, err);
}

static void try_vdso(struct candidates *candidates)
{
    struct error problem = {0};
    AUTO(elf_file) *own = *candidates->build_id ? locate_own_vdso(&problem) : NULL;
    if (is_resource_error(problem.system_code))
        candidates->locator->error = problem;
    if (own && build_id_matches(candidates->build_id, own->build_id))
        candidates->found = TAKE(own);
    try_by_build_id(candidates, "", "vdso", "executable");
}

/* Without a build ID, only its name can say that --elf is meant for this module. */
static void try_named_elf(struct candidates *candidates)
{
    const char *elf = candidates->locator->search->elf;
    if (!elf)
        return;
    bool is_meant =
        !*candidates->name || text_equal(text_base_name(elf), text_base_name(candidates->name));
    if (is_meant || *candidates->build_id)
        candidates_try(candidates, is_meant ? HERE : SPECULATIVE, "%s", elf);
}

struct elf_file *locate_binary(struct locator *locator, const char *path, const char *build_id)
{
    struct candidates candidates = {locator, path, build_id, .suits = has_code};
    if (text_starts_with(path, "[vdso")) {
        try_vdso(&candidates);
        return candidates.found;
    }
    try_named_elf(&candidates);
    if (*path && *path != '[') {
        candidates_try(&candidates, PROFILED, "%s", path);
        try_in_debug_dirs(&candidates, path, "");
    }
    try_by_build_id(&candidates, "", "elf", "executable");
    try_all_in_debug_dirs(&candidates);
    if (!candidates.found)
        candidates.found = locate_remote(locator->server, ARTIFACT_EXECUTABLE, build_id, path);

    candidates.suits = has_full_table;
    try_as_debug_file(&candidates);
    return candidates.found ? candidates.found
                            : locate_remote(locator->server, ARTIFACT_DEBUG_FILE, build_id, path);
}
