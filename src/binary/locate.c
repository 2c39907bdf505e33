#include "binary/locate.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/auxv.h>

#include "base/numbers.h"
#include "base/text.h"
#include "binary/hunt.h"
#include "binary/section.h"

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
static void try_by_build_id(struct hunt *hunt, const char *ending, const char *perf_name,
                            const char *debuginfod_name)
{
    const char *id = hunt->build_id;
    if (!is_build_id(id))
        return;
    const struct code_search *search = &hunt->locator->options->search;
    for (size_t i = 0; i < search->debug_dir_count; i++) {
        const char *folder = search->debug_dirs[i];
        hunt_try(hunt, HERE, "%s/.build-id/%.2s/%s%s", folder, id, id + 2, ending);
        hunt_try(hunt, HERE, "%s" SYSTEM_DEBUG_DIR "/.build-id/%.2s/%s%s", folder, id, id + 2,
                 ending);
        hunt_try(hunt, HERE, "%s/.build-id/%.2s/%s/%s", folder, id, id + 2, perf_name);
        hunt_try(hunt, HERE, "%s/%s/%s", folder, id, debuginfod_name);
    }
    hunt_try(hunt, PROFILED, SYSTEM_DEBUG_DIR "/.build-id/%.2s/%s%s", id, id + 2, ending);
    const char *home = getenv("HOME");
    if (home)
        hunt_try(hunt, BY_CHANCE, "%s/.debug/.build-id/%.2s/%s/%s", home, id, id + 2, perf_name);
}

/* By ever shorter tails of the path, so that a folder may be a copy of any part of a tree. */
static void try_in_debug_dirs(struct hunt *hunt, const char *path, const char *ending)
{
    const struct code_search *search = &hunt->locator->options->search;
    for (size_t i = 0; i < search->debug_dir_count && strlen(path) < PATH_MAX; i++)
        for (const char *tail = path; tail && *tail; tail = strchr(tail + 1, '/'))
            hunt_try(hunt, HERE, "%s/%s%s", search->debug_dirs[i], tail + (*tail == '/'), ending);
}

/* A build ID is proof enough, whatever the file is called. */
static void try_all_in_debug_dirs(struct hunt *hunt)
{
    const struct code_search *search = &hunt->locator->options->search;
    for (size_t i = 0; *hunt->build_id && !hunt->found && i < search->debug_dir_count; i++) {
        DIR *folder = opendir(search->debug_dirs[i]);
        if (!folder && is_resource_error(errno))
            error_set_errno(&hunt->locator->refusal, "cannot list %s", search->debug_dirs[i]);
        if (!folder)
            continue;
        for (const struct dirent *entry; !hunt->found && (entry = readdir(folder));)
            hunt_try(hunt, BY_CHANCE, "%s/%s", search->debug_dirs[i], entry->d_name);
        closedir(folder);
    }
}

static int folder_length(const char *path)
{
    return (int)(text_base_name(path) - path);
}

static void try_debug_link(struct hunt *hunt, const struct elf_file *binary)
{
    SCOPED(section) section = {0};
    if (!section_init(&section, binary, ".gnu_debuglink"))
        return;
    struct cursor in = section_whole(&section);
    const char *link = text_base_name(cursor_string(&in));
    cursor_seek(&in, align_up(cursor_offset(&in), 4));
    hunt->checksum = cursor_u32(&in);
    hunt->has_checksum = !in.failed;
    if (in.failed || !*link)
        return;

    char resolved[PATH_MAX];
    bool is_here = hunt->locator->root_fd < 0 && realpath(binary->path, resolved);
    const char *path = is_here ? resolved : binary->path;
    SCOPED(buffer) beside = {0};
    buffer_printf(&beside, "%.*s%s", folder_length(path), path, link);
    if (beside.failed)
        error_set_memory(&hunt->locator->refusal);
    try_in_debug_dirs(hunt, buffer_text(&beside), "");
    hunt_try(hunt, PROFILED, "%s", buffer_text(&beside));
    hunt_try(hunt, PROFILED, "%.*s.debug/%s", folder_length(path), path, link);

    const char *sysroot = hunt->locator->options->search.sysroot;
    char root[PATH_MAX];
    bool in_sysroot = sysroot && realpath(sysroot, root) && text_starts_with(path, root);
    hunt_try(hunt, PROFILED, SYSTEM_DEBUG_DIR "/%s",
             buffer_text(&beside) + (in_sysroot && !beside.failed ? strlen(root) : 0));
}

static void try_as_debug_file(struct hunt *hunt)
{
    try_by_build_id(hunt, ".debug", "debug", "debuginfo");
    if (!hunt_has_proof(hunt))
        return;
    try_in_debug_dirs(hunt, hunt->name, ".debug");
    try_in_debug_dirs(hunt, hunt->name, "");
    if (hunt->locator->options->search.elf)
        hunt_try(hunt, BY_CHANCE, "%s", hunt->locator->options->search.elf);
    try_all_in_debug_dirs(hunt);
}

struct elf_file *locate_debug_file(struct locator *locator, const struct elf_file *binary)
{
    struct hunt hunt = {locator, binary->path, binary->build_id, .suits = elf_file_has_dwarf};
    try_debug_link(&hunt, binary);
    try_as_debug_file(&hunt);
    if (hunt.found || has_full_table(binary))
        return hunt.found;
    hunt.suits = has_full_table;
    try_debug_link(&hunt, binary);
    try_as_debug_file(&hunt);
    return hunt.found;
}

struct elf_file *locate_shared_debug_file(struct locator *locator,
                                          const struct elf_file *debug_file, const char *link,
                                          const char *build_id)
{
    struct hunt hunt = {locator, link, build_id, .suits = is_anything};
    if (!*build_id)
        return NULL;
    char resolved[PATH_MAX];
    const char *path = realpath(debug_file->path, resolved) ? resolved : debug_file->path;
    if (*link == '/')
        hunt_try(&hunt, PROFILED, "%s", link);
    else
        hunt_try(&hunt, PROFILED, "%.*s%s", folder_length(path), path, link);
    if (text_starts_with(link, SYSTEM_DEBUG_DIR))
        try_in_debug_dirs(&hunt, link + strlen(SYSTEM_DEBUG_DIR), "");
    try_as_debug_file(&hunt);
    return hunt.found;
}

/* For its package, and for the .dwo file by any tail of its path, as after a build was moved. */
static void try_beside(struct hunt *hunt, const struct elf_file *file, const char *name)
{
    char resolved[PATH_MAX];
    bool is_here = hunt->locator->root_fd < 0 && realpath(file->path, resolved);
    const char *path = is_here ? resolved : file->path;
    hunt_try(hunt, PROFILED, "%s.dwp", path);
    try_in_debug_dirs(hunt, path, ".dwp");
    for (const char *tail = name; tail && *tail && strlen(name) < PATH_MAX;
         tail = strchr(tail + 1, '/'))
        hunt_try(hunt, PROFILED, "%.*s%s", folder_length(path), path, tail);
}

bool locate_split_file(struct locator *locator, const struct split_names *names,
                       bool (*takes)(void *context, struct elf_file *file), void *context)
{
    struct hunt hunt = {locator, names->name, "", .takes = takes, .context = context};
    SCOPED(buffer) built = {0};
    if (*names->name != '/' && names->build_folder)
        buffer_printf(&built, "%s/", names->build_folder);
    buffer_put_text(&built, names->name);
    if (built.failed)
        error_set_memory(&locator->refusal);
    hunt_try(&hunt, PROFILED, "%s", buffer_text(&built));
    try_beside(&hunt, names->binary, buffer_text(&built));
    if (names->debug_file != names->binary)
        try_beside(&hunt, names->debug_file, buffer_text(&built));
    try_in_debug_dirs(&hunt, buffer_text(&built), "");
    return hunt.taken;
}

struct elf_file *locate_remote(const struct binary_options *options, enum debug_artifact artifact,
                               const char *build_id, const char *name)
{
    if (!is_build_id(build_id))
        return NULL;
    int fd = debug_server_fetch(options->server, artifact, build_id, name);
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

static void try_vdso(struct hunt *hunt)
{
    struct error problem = {0};
    AUTO(elf_file) *own = *hunt->build_id ? locate_own_vdso(&problem) : NULL;
    if (is_resource_error(problem.system_code))
        hunt->locator->refusal = problem;
    if (own && build_id_matches(hunt->build_id, own->build_id))
        hunt->found = TAKE(own);
    try_by_build_id(hunt, "", "vdso", "executable");
}

/* Without a build ID, only its name can say that --elf is meant for this module. */
static void try_named_elf(struct hunt *hunt)
{
    const char *elf = hunt->locator->options->search.elf;
    if (!elf)
        return;
    bool is_meant = !*hunt->name || text_equal(text_base_name(elf), text_base_name(hunt->name));
    if (is_meant || *hunt->build_id)
        hunt_try(hunt, is_meant ? HERE : BY_CHANCE, "%s", elf);
}

struct elf_file *locate_binary(struct locator *locator, const char *path, const char *build_id)
{
    struct hunt hunt = {locator, path, build_id, .suits = has_code};
    if (text_equal(path, "[vdso]")) {
        try_vdso(&hunt);
        return hunt.found;
    }
    try_named_elf(&hunt);
    if (*path && *path != '[') {
        hunt_try(&hunt, PROFILED, "%s", path);
        try_in_debug_dirs(&hunt, path, "");
    }
    try_by_build_id(&hunt, "", "elf", "executable");
    try_all_in_debug_dirs(&hunt);
    if (!hunt.found)
        hunt.found = locate_remote(locator->options, ARTIFACT_EXECUTABLE, build_id, path);

    hunt.suits = has_full_table;
    try_as_debug_file(&hunt);
    return hunt.found ? hunt.found
                      : locate_remote(locator->options, ARTIFACT_DEBUG_FILE, build_id, path);
}
