#include "record/linux/probes/code_files.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/text.h"
#include "elf/file/elf_file.h"
#include "os/regular_file.h"
#include "process/proc_access.h"
#include "record/linux/target/synthesize.h"
#include "record/linux/target/workload.h"

enum { MOST_ARGUMENTS_TRIED = 16 };

void code_files_fini(struct code_files *files)
{
    for (size_t i = 0; i < files->list.count; i++)
        binary_free(files->list.items[i]);
    vector_fini(&files->list);
    map_fini(&files->seen);
}

/* Is NULL. A file that is left out for a shortage must not pass for absent. */
static void *note_failure(struct code_files *files, int system_code)
{
    if (is_resource_error(system_code))
        files->shortage = system_code;
    return NULL;
}

bool code_files_check(const struct code_files *files, struct error *err)
{
    for (size_t i = 0; i < files->list.count; i++)
        if (!binary_check(files->list.items[i], err))
            return false;
    errno = files->shortage;
    return !errno || fail_errno(err, "cannot look for probes in the target's files");
}

/* Takes over `opened`, which may be -1 with errno set. NULL unless it is code of this machine's
 * kind. */
static struct binary *add_file(struct code_files *files, int opened, const char *path,
                               const struct code_search *search)
{
    AUTO_FD fd = opened;
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return note_failure(files, errno);
    size_t known = files->seen.count;
    struct map_entry *seen =
        map_put(&files->seen, hash_mix(hash_mix(0, status.st_dev), status.st_ino));
    if (!seen)
        return note_failure(files, ENOMEM);
    if (files->seen.count == known)
        return seen->number ? files->list.items[seen->number - 1] : NULL;
    struct error why = {0};
    AUTO(binary) *binary =
        binary_from_fd(fd_take(&fd), path, -1, &(struct binary_options){*search}, &why);
    if (!binary || binary_facts(binary)->arch != arch_of_host())
        return note_failure(files, why.system_code);
    if (!vector_push(&files->list, binary))
        return note_failure(files, ENOMEM);
    seen->number = files->list.count;
    return TAKE(binary);
}

struct mapped_files {
    struct code_files *files;
    const struct code_search *search;
};

static void add_mapped(void *context, struct task task, const struct mmap_event *mapping)
{
    const struct mapped_files *mapped = context;
    if (*mapping->path == '/')
        add_file(mapped->files, proc_open_by_any_route(task.pid, mapping), mapping->path,
                 mapped->search);
}

void code_files_add_target(struct code_files *files, const struct linux_options *options,
                           const struct target *target, const struct code_search *search)
{
    char *const *words = options->workload ? workload_arguments(options->workload) : NULL;
    for (size_t i = 0; words && words[i] && i < MOST_ARGUMENTS_TRIED; i++)
        if (!i || strchr(words[i], '/'))
            add_file(files, workload_open_program(words[i]), words[i], search);
    for (size_t i = 0; !words && !options->everything && i < target->processes.ids.count; i++) {
        pid_t pid = target->processes.ids.items[i];
        if (!synthesize_mappings((struct task){0, pid, pid}, add_mapped,
                                 &(struct mapped_files){files, search}))
            note_failure(files, errno);
    }
}

void code_files_add_listed(struct code_files *files, char *listing,
                           const struct code_search *search)
{
    for (char *line; (line = strsep(&listing, "\n"));) {
        char *path = strchr(line, '/'), *end = strrchr(line, '(');
        if (!path || !end || end < path + 2)
            continue;
        end[-1] = '\0';
        add_file(files, regular_file_open(-1, path), path, search);
    }
}

static void add_needed(struct code_files *files, const struct binary *program,
                       const struct account *account, const struct code_search *search)
{
    char path[PATH_MAX] = "", ldd[] = "ldd";
    SCOPED(buffer) link = {0}, listing = {0};
    buffer_printf(&link, "/proc/self/fd/%d", binary_file(program)->fd);
    AUTO_FD output = memfd_create("ldd", MFD_CLOEXEC);
    if (output < 0 || readlink(buffer_text(&link), path, sizeof path - 1) <= 0)
        return;
    char *const arguments[] = {ldd, path, NULL};
    const struct workload_options options = {
        arguments, account, {.output = output, .errors = output}};
    AUTO(workload) *child = workload_new(&options, NULL);
    buffer_clear(&link);
    buffer_printf(&link, "/proc/self/fd/%d", output);
    if (child && workload_release(child, NULL) && workload_wait(child) == 0 &&
        kernel_file_read(&listing, AT_FDCWD, buffer_text(&link)))
        code_files_add_listed(files, (char *)listing.bytes, search);
}

void code_files_add_libraries(struct code_files *files, const struct workload *command,
                              const struct code_search *search)
{
    for (size_t i = 0, programs = files->list.count; i < programs; i++)
        if (binary_facts(files->list.items[i])->has_interpreter)
            add_needed(files, files->list.items[i], workload_account(command), search);
}

struct binary *code_files_find(struct code_files *files, const char *name,
                               const struct code_search *search, struct error *err)
{
    for (size_t i = 0; !strchr(name, '/') && i < files->list.count; i++) {
        const char *own = text_base_name(binary_facts(files->list.items[i])->path);
        if (text_starts_with(own, name) && strchr(".-", own[strlen(name)]))
            return files->list.items[i];
    }
    int fd = regular_file_open(-1, name);
    fd = fd < 0 ? workload_open_program(name) : fd;
    if (fd < 0)
        return as_null(fail(err, "the target has no file '%s'; give its path", name));
    struct binary *binary = add_file(files, fd, name, search);
    return binary
               ? binary
               : as_null(fail(err, "%s is no program or library of this machine; name one", name));
}
