#include "record/linux/target/synthesize.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <unistd.h>

#include "base/numbers.h"
#include "base/task.h"
#include "base/text.h"
#include "os/container.h"
#include "os/procfs.h"
#include "process/moved_code.h"

enum { LONGEST_COMMAND_LINE = 4096 };

bool proc_is_usable(void)
{
    char self[16] = "";
    return readlink("/proc/self", self, sizeof self - 1) > 0 && strtol(self, NULL, 10) == getpid();
}

bool proc_list_threads(struct id_list *threads, pid_t pid)
{
    return id_list_read_folder(threads, proc_path(pid, "task").text);
}

pid_t proc_process_of(pid_t tid)
{
    SCOPED(buffer) text = {0};
    int64_t pid = 0;
    if (thread_file_read(&text, tid, tid, "status"))
        status_text_number(buffer_text(&text), "Tgid:", &pid);
    return (pid_t)pid;
}

/* As in `sudo CAIRN_PUSH_TOKEN=... cairn`. A value may hold spaces, so the argument's rest goes. */
static void hide_credentials(struct buffer *arguments, const char *prefix)
{
    uint8_t *at = arguments->bytes, *end = at + arguments->size;
    while ((at = memmem(at, (size_t)(end - at), prefix, strlen(prefix)))) {
        while (at < end && (isupper(*at) || *at == '_'))
            at++;
        if (at < end && *at == '=')
            while (++at < end && *at)
                *at = '*';
    }
}

void synthesize_join_arguments(struct buffer *text)
{
    if (text->size) {
        hide_credentials(text, "CAIRN_PUSH_");
        hide_credentials(text, "OTEL_EXPORTER_OTLP_");
    }
    while (text->size && !text->bytes[text->size - 1])
        text->size--;
    for (size_t i = 0; i < text->size; i++)
        text->bytes[i] = text->bytes[i] ? text->bytes[i] : ' ';
}

static bool read_command_line(struct buffer *text, pid_t pid, pid_t tid)
{
    if (!thread_file_read(text, pid, tid, "cmdline"))
        return false;
    text->size = MIN(text->size, LONGEST_COMMAND_LINE);
    synthesize_join_arguments(text);
    return text->size;
}

bool proc_read_command_line(struct buffer *text, pid_t pid)
{
    return read_command_line(text, pid, pid);
}

/* From "PID (NAME) STATE ...", where NAME may hold anything. It is borrowed from `text`. */
static const char *read_name(struct buffer *text, pid_t pid, pid_t tid, bool *alive)
{
    if (!thread_file_read(text, pid, tid, "stat"))
        return NULL;
    char *start = strchr((char *)text->bytes, '('), *end = strrchr((char *)text->bytes, ')');
    if (!start || !end || end < start || !end[1])
        return NULL;
    *alive = end[2] != 'Z' && end[2] != 'X';
    *end = '\0';
    return start + 1;
}

void synthesize_title(struct pipeline *pipeline, struct task task)
{
    SCOPED(buffer) line = {0}, status = {0};
    const struct live_process *process = pipeline_process(pipeline, task.pid);
    const char *name = process ? process->name : NULL;
    const char *name_now = name && read_command_line(&line, task.pid, task.pid) &&
                                   command_line_is_title(buffer_text(&line), name)
                               ? read_name(&status, task.pid, task.pid, &(bool){false})
                               : NULL;
    if (name_now && text_equal(name, name_now)) /* or else it has run another program since */
        pipeline_set_command_line(pipeline, task, buffer_text(&line));
}

static void synthesize_container(struct pipeline *pipeline, struct task task)
{
    SCOPED(buffer) cgroups = {0}, path = {0};
    if (!thread_file_read(&cgroups, task.pid, task.tid, "cgroup"))
        return;
    const struct container container = container_of_cgroup(buffer_text(&cgroups));
    container_put_path(&container, &path);
    pipeline_set_container(pipeline, task, buffer_text(&path));
}

void synthesize_exec(struct pipeline *pipeline, struct task task, const char *name)
{
    if (kill(task.pid, 0) != 0 && errno == ESRCH)
        return; /* most have gone, and /proc is slow to say so */
    SCOPED(buffer) line = {0};
    SCOPED(buffer) status = {0};
    if (!read_command_line(&line, task.pid, task.pid))
        return;
    const char *name_now = read_name(&status, task.pid, task.pid, &(bool){false});
    if (!name_now || !text_equal(name, name_now))
        return;
    pipeline_set_command_line(pipeline, task, buffer_text(&line));
    synthesize_container(pipeline, task);
}

/* Passes a number and the character after it. */
static uint64_t take_number(char **next, int base)
{
    uint64_t number = strtoull(*next, next, base);
    *next += **next != '\0';
    return number;
}

/* "START-END rwxp OFFSET MAJOR:MINOR INODE   PATH". Says whether it is executable. */
static bool parse_mapping(struct mmap_event *mapping, char *next)
{
    *mapping = (struct mmap_event){.start = take_number(&next, 16)};
    mapping->size = take_number(&next, 16) - mapping->start;
    size_t mode_length = strnlen(next, strlen("rwxp"));
    bool is_executable = memchr(next, 'x', mode_length);
    next += mode_length;
    mapping->file_offset = take_number(&next, 16);
    mapping->identity.major = (uint32_t)take_number(&next, 16);
    mapping->identity.minor = (uint32_t)take_number(&next, 16);
    mapping->identity.inode = take_number(&next, 10);
    next += strspn(next, " ");
    mapping->path = *next && !text_starts_with(next, "[anon:") ? next : "//anon";
    return is_executable;
}

/* The paths in /proc start at Cairn's root, or at that of the process's mounts, and so may have the
 * folder of a chroot in front. One that leads Cairn nowhere is given as the process sees it. */
static const char *path_within(const char *root, const char *path)
{
    size_t length = strlen(root);
    bool is_inside = length > 1 && text_starts_with(path, root) && path[length] == '/';
    return is_inside && access(path, F_OK) != 0 ? path + length : path;
}

bool synthesize_mappings(struct task task, mapping_visitor *visit, void *context)
{
    SCOPED(buffer) text = {0};
    if (!thread_file_read(&text, task.pid, task.tid, "maps"))
        return false;
    char root[PATH_MAX];
    ssize_t length = readlink(proc_path(task.tid, "root").text, root, sizeof root - 1);
    root[MAX(length, 0)] = '\0';
    struct mmap_event before = {0}, mapping = {0}, after, origin;
    bool is_code = false;
    for (char *rest = (char *)text.bytes, *line;
         (line = strsep(&rest, "\n"));) { /* the last is "" */
        bool next_is_code = parse_mapping(&after, line);
        after.path = path_within(root, after.path);
        if (is_code && (moved_code_origin(task.tid, &mapping, &before, &origin) ||
                        moved_code_origin(task.tid, &mapping, &after, &origin)))
            visit(context, task, &origin);
        if (is_code)
            visit(context, task, &mapping);
        before = mapping;
        mapping = after;
        is_code = next_is_code;
    }
    return true;
}

static void add_mapping(void *pipeline, struct task task, const struct mmap_event *mapping)
{
    pipeline_hold_file(pipeline, task.tid, mapping);
    pipeline_map(pipeline, task, mapping);
}

/* Gives a thread that is alive, or 0. The main one may have left before the others. */
static pid_t synthesize_threads(struct pipeline *pipeline, pid_t pid, struct buffer *text)
{
    SCOPED(id_list) threads = {0};
    proc_list_threads(&threads, pid);
    pid_t living = 0;
    bool main_has_left = false;
    for (size_t i = 0; i < threads.ids.count; i++) {
        pid_t tid = threads.ids.items[i];
        bool alive = false;
        const char *name = read_name(text, pid, tid, &alive);
        if (!name || (!alive && (tid != pid || threads.ids.count == 1)))
            continue;
        pipeline_rename(pipeline, (struct task){0, pid, tid}, name);
        living = living || !alive ? living : tid;
        main_has_left |= !alive;
    }
    if (main_has_left)
        pipeline_exit(pipeline, (struct task){0, pid, pid});
    return living;
}

bool synthesize_process(struct pipeline *pipeline, pid_t pid)
{
    SCOPED(buffer) text = {0};
    struct task task = {0, pid, synthesize_threads(pipeline, pid, &text)};
    if (!task.tid)
        return false;
    if (read_command_line(&text, pid, task.tid))
        pipeline_set_command_line(pipeline, task, buffer_text(&text));
    synthesize_container(pipeline, task);
    synthesize_mappings(task, add_mapping, pipeline);
    return true;
}

bool proc_denies_mappings(pid_t pid)
{
    AUTO_FD fd = open(proc_path(pid, "maps").text, O_RDONLY | O_CLOEXEC);
    return fd < 0 && errno == EACCES;
}
