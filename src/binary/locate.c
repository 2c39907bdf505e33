#include "binary/locate.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <zlib.h>

#include "base/numbers.h"
#include "base/text.h"
#include "binary/regular_file.h"
#include "binary/section.h"

#define SYSTEM_DEBUG_DIR "/usr/lib/debug"

/* What is looked for, and what has been found. Once it is found, every further try does nothing. */
struct hunt {
    struct locator *locator;
    const char *name;     /* of the binary, for messages */
    const char *build_id; /* or "" */
    bool has_checksum;    /* from a debug link; it serves where there is no build ID */
    uint32_t checksum;
    bool (*suits)(const struct elf_file *file);
    struct elf_file *found;

    /* In place of `suits` and `found`, where the caller has its own proof. */
    bool (*takes)(void *context, struct elf_file *file);
    void *context;
    bool taken;
};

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
    return hunt->found || hunt->taken || is_shortage(hunt->locator->refusal.system_code);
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
    if (is_shortage(problem->system_code) ||
        (!by_chance && !is_absent && !hunt->locator->refusal.kind))
        hunt->locator->refusal = *problem;
}

static void consider(struct hunt *hunt, int root_fd, const char *path, bool by_chance)
{
    struct error problem = {0};
    if (!is_over(hunt))
        judge(hunt, elf_file_open(root_fd, path, &problem), &problem, by_chance);
}

enum place {
    HERE,     /* on this machine */
    PROFILED, /* on the profiled one: under the process's root, under --sysroot, or else here */
    BY_CHANCE /* here, where another file is no surprise */
};

static bool has_proof(const struct hunt *hunt)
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
    else if (is_shortage(errno))
        error_set_errno(&hunt->locator->refusal, "cannot open %s", path);
    else if (has_proof(hunt))
        consider(hunt, -1, shown, false);
}

static void PRINTF_LIKE(3) try_path(struct hunt *hunt, enum place place, const char *format, ...)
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
    if (place == PROFILED && is_elsewhere && !has_proof(hunt))
        return; /* nothing could show that this machine's file is the same */
    consider(hunt, -1, buffer_text(&path),
             place == BY_CHANCE || (place == PROFILED && is_elsewhere));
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
        try_path(hunt, HERE, "%s/.build-id/%.2s/%s%s", folder, id, id + 2, ending);
        try_path(hunt, HERE, "%s" SYSTEM_DEBUG_DIR "/.build-id/%.2s/%s%s", folder, id, id + 2,
                 ending);
        try_path(hunt, HERE, "%s/.build-id/%.2s/%s/%s", folder, id, id + 2, perf_name);
        try_path(hunt, HERE, "%s/%s/%s", folder, id, debuginfod_name);
    }
    try_path(hunt, PROFILED, SYSTEM_DEBUG_DIR "/.build-id/%.2s/%s%s", id, id + 2, ending);
    const char *home = getenv("HOME");
    if (home)
        try_path(hunt, BY_CHANCE, "%s/.debug/.build-id/%.2s/%s/%s", home, id, id + 2, perf_name);
}

/* By ever shorter tails of the path, so that a folder may be a copy of any part of a tree. */
static void try_in_debug_dirs(struct hunt *hunt, const char *path, const char *ending)
{
    const struct code_search *search = &hunt->locator->options->search;
    for (size_t i = 0; i < search->debug_dir_count && strlen(path) < PATH_MAX; i++)
        for (const char *tail = path; tail && *tail; tail = strchr(tail + 1, '/'))
            try_path(hunt, HERE, "%s/%s%s", search->debug_dirs[i], tail + (*tail == '/'), ending);
}

/* A build ID is proof enough, whatever the file is called. */
static void try_all_in_debug_dirs(struct hunt *hunt)
{
    const struct code_search *search = &hunt->locator->options->search;
    for (size_t i = 0; *hunt->build_id && !hunt->found && i < search->debug_dir_count; i++) {
        DIR *folder = opendir(search->debug_dirs[i]);
        if (!folder && is_shortage(errno))
            error_set_errno(&hunt->locator->refusal, "cannot list %s", search->debug_dirs[i]);
        if (!folder)
            continue;
        for (const struct dirent *entry; !hunt->found && (entry = readdir(folder));)
            try_path(hunt, BY_CHANCE, "%s/%s", search->debug_dirs[i], entry->d_name);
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
    try_path(hunt, PROFILED, "%s", buffer_text(&beside));
    try_path(hunt, PROFILED, "%.*s.debug/%s", folder_length(path), path, link);

    const char *sysroot = hunt->locator->options->search.sysroot;
    char root[PATH_MAX];
    bool in_sysroot = sysroot && realpath(sysroot, root) && text_starts_with(path, root);
    try_path(hunt, PROFILED, SYSTEM_DEBUG_DIR "/%s",
             buffer_text(&beside) + (in_sysroot && !beside.failed ? strlen(root) : 0));
}

static void try_as_debug_file(struct hunt *hunt)
{
    try_by_build_id(hunt, ".debug", "debug", "debuginfo");
    if (!has_proof(hunt))
        return;
    try_in_debug_dirs(hunt, hunt->name, ".debug");
    try_in_debug_dirs(hunt, hunt->name, "");
    if (hunt->locator->options->search.elf)
        try_path(hunt, BY_CHANCE, "%s", hunt->locator->options->search.elf);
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
        try_path(&hunt, PROFILED, "%s", link);
    else
        try_path(&hunt, PROFILED, "%.*s%s", folder_length(path), path, link);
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
    try_path(hunt, PROFILED, "%s.dwp", path);
    try_in_debug_dirs(hunt, path, ".dwp");
    for (const char *tail = name; tail && *tail && strlen(name) < PATH_MAX;
         tail = strchr(tail + 1, '/'))
        try_path(hunt, PROFILED, "%.*s%s", folder_length(path), path, tail);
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
    try_path(&hunt, PROFILED, "%s", buffer_text(&built));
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
    if (!file || !is_same_build(&(struct hunt){.build_id = build_id}, file))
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
    if (is_shortage(problem.system_code))
        hunt->locator->refusal = problem;
    if (own && is_same_build(hunt, own))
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
        try_path(hunt, is_meant ? HERE : BY_CHANCE, "%s", elf);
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
        try_path(&hunt, PROFILED, "%s", path);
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
