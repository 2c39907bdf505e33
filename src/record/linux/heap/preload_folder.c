#include "record/linux/heap/preload_folder.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/un.h>

#include "base/numbers.h"
#include "base/text.h"
#include "preload/heap_protocol.h"

#define FOLDER_NAME "/cairn-heap-XXXXXX"

enum { LONGEST_PARENT = 64 }; /* so that the paths fit into a socket's address */

static const uint8_t LIBRARY[] = {
#include "preload.inc"
};

struct preload_folder {
    char path[LONGEST_PARENT + sizeof FOLDER_NAME];
    int fd, socket;
    struct rule_bucket *rules; /* mapped */
    char *environment[3];
    struct id_list left_running;
};

/* The loader splits LD_PRELOAD at spaces and colons, and expands what follows a dollar. */
static bool can_hold_library(const char *parent, const struct account *account)
{
    struct statvfs system;
    struct stat status;
    return parent && *parent == '/' && strlen(parent) <= LONGEST_PARENT &&
           !strpbrk(parent, " :$") && statvfs(parent, &system) == 0 &&
           !(system.f_flag & ST_NOEXEC) && stat(parent, &status) == 0 &&
           (!account || status.st_mode & S_IXOTH || status.st_uid == account->uid);
}

static bool make_folder(struct preload_folder *folder, const struct account *account)
{
    const char *const parents[] = {getenv("TMPDIR"), "/tmp", "/var/tmp", "/dev/shm"};
    for (size_t i = 0; i < COUNT_OF(parents); i++) {
        if (!can_hold_library(parents[i], account))
            continue;
        snprintf(folder->path, sizeof folder->path, "%s" FOLDER_NAME, parents[i]);
        if (mkdtemp(folder->path))
            return true;
    }
    *folder->path = '\0';
    return false;
}

static bool write_file(const struct preload_folder *folder, const char *name, const void *bytes,
                       size_t size)
{
    AUTO_FD fd = openat(folder->fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    errno = fd < 0 ? errno : ENOSPC; /* for a short write */
    return fd >= 0 && write(fd, bytes, size) == (ssize_t)size && fchmod(fd, 0644) == 0;
}

static bool map_rules(struct preload_folder *folder)
{
    AUTO_FD fd = openat(folder->fd, HEAP_RULES_NAME, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0 || fchmod(fd, 0644) != 0 || (errno = posix_fallocate(fd, 0, HEAP_RULES_BYTES)))
        return false;
    void *table = mmap(NULL, HEAP_RULES_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    return (folder->rules = table == MAP_FAILED ? NULL : table);
}

/* A command that runs as root may become any user. */
static bool open_socket(struct preload_folder *folder, uid_t user)
{
    struct sockaddr_un address = {AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s/" HEAP_SOCKET_NAME, folder->path);
    folder->socket = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    return folder->socket >= 0 &&
           bind(folder->socket, (struct sockaddr *)&address, sizeof address) == 0 &&
           fchmodat(folder->fd, HEAP_SOCKET_NAME, user ? 0600 : 0666, 0) == 0 &&
           listen(folder->socket, SOMAXCONN) == 0;
}

static bool fill_folder(struct preload_folder *folder, uint64_t period, uid_t user)
{
    const struct heap_settings settings = {period};
    return (folder->fd = open(folder->path, O_DIRECTORY | O_CLOEXEC)) >= 0 &&
           write_file(folder, HEAP_LIBRARY_NAME, LIBRARY, sizeof LIBRARY) &&
           write_file(folder, HEAP_SETTINGS_NAME, &settings, sizeof settings) &&
           map_rules(folder) && open_socket(folder, user) &&
           fchownat(folder->fd, HEAP_SETTINGS_NAME, user, (gid_t)-1, 0) == 0 &&
           fchownat(folder->fd, HEAP_SOCKET_NAME, user, (gid_t)-1, 0) == 0 &&
           fchmod(folder->fd, 0711) == 0;
}

/* NULL when memory runs out. */
static char *put_first_in(const char *variable, const char *start, const char *end)
{
    const char *rest = getenv(variable);
    char *entry;
    return asprintf(&entry, "%s=%s%s%s%s", variable, start, end, rest ? ":" : "",
                    rest ? rest : "") < 0
               ? NULL
               : entry;
}

struct preload_folder *preload_folder_new(uint64_t period, const struct account *account,
                                          struct error *err)
{
    if (sizeof LIBRARY == 1)
        return as_null(fail(err, "--heap works only on x86-64 and arm64; leave it out"));
    AUTO(preload_folder) *folder = malloc(sizeof *folder);
    if (!folder)
        return as_null(fail_memory(err));
    *folder = (struct preload_folder){.fd = -1, .socket = -1};
    if (!make_folder(folder, account))
        return as_null(fail(err, "--heap: no temporary folder can hold a library; set TMPDIR to a "
                                 "short path that is writable and not mounted noexec"));
    if (!fill_folder(folder, period, account ? account->uid : geteuid()))
        return as_null(fail_errno(err, "--heap: cannot write to %s", folder->path));
    folder->environment[0] = put_first_in("LD_PRELOAD", folder->path, "/" HEAP_LIBRARY_NAME);
    /* AddressSanitizer otherwise ends a program in which another library comes before it. */
    folder->environment[1] = put_first_in("ASAN_OPTIONS", "verify_asan_link_order=0", "");
    return folder->environment[0] && folder->environment[1] ? TAKE(folder)
                                                            : as_null(fail_memory(err));
}

void preload_folder_close(struct preload_folder *folder, struct id_list left_running)
{
    unlinkat(folder->fd, HEAP_SETTINGS_NAME, 0);
    unlinkat(folder->fd, HEAP_RULES_NAME, 0);
    unlinkat(folder->fd, HEAP_SOCKET_NAME, 0);
    fd_close(&folder->socket);
    id_list_fini(&folder->left_running);
    folder->left_running = left_running;
}

/* A process that has exited has no program, whether or not it has been reaped. */
static bool is_in_use(const struct preload_folder *folder)
{
    for (size_t i = 0; i < folder->left_running.ids.count; i++)
        if (access(proc_path(folder->left_running.ids.items[i], "exe").text, F_OK) == 0 ||
            errno != ENOENT)
            return true;
    return false;
}

void preload_folder_free(struct preload_folder *folder)
{
    if (!folder)
        return;
    if (!is_in_use(folder))
        unlinkat(folder->fd, HEAP_LIBRARY_NAME, 0);
    preload_folder_close(folder, (struct id_list){0});
    if (folder->rules)
        munmap(folder->rules, HEAP_RULES_BYTES);
    rmdir(folder->path);
    fd_close(&folder->fd);
    for (size_t i = 0; i < COUNT_OF(folder->environment); i++)
        free(folder->environment[i]);
    free(folder);
}

const char *const *preload_folder_environment(const struct preload_folder *folder)
{
    return (const char *const *)folder->environment;
}

struct rule_bucket *preload_folder_rules(const struct preload_folder *folder)
{
    return folder->rules;
}

int preload_folder_socket(const struct preload_folder *folder)
{
    return folder->socket;
}
