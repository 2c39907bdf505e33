#include "record/linux/probes/tracepoints.h"

#include <fcntl.h>
#include <linux/mount.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/suggest.h"
#include "os/procfs.h"

#define TRACEFS "/sys/kernel/tracing"

/* Where it is not mounted, a mount that has no place in the tree goes with its descriptor. */
static int open_tracefs(void)
{
    if (access(TRACEFS "/events", F_OK) == 0)
        return open(TRACEFS, O_PATH | O_CLOEXEC);
    AUTO_FD context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
    return context >= 0 && syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0
               ? (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY)
               : -1;
}

static bool fail_unknown(int tracefs, const char *name, struct error *err)
{
    SCOPED(buffer) all = {0};
    SCOPED(near_names) near = {name};
    char *rest = kernel_file_read(&all, tracefs, "available_events") ? (char *)all.bytes : NULL;
    for (const char *line; (line = strsep(&rest, "\n"));)
        near_names_offer(&near, line);
    return near_names_fail(&near, "this kernel has no tracepoint",
                           "`perf list tracepoint` lists them", err);
}

bool tracepoint_read_format(struct buffer *format, const char *name, struct error *err)
{
    AUTO_FD tracefs = open_tracefs();
    if (tracefs < 0)
        return fail_errno(err, "cannot read the kernel's tracepoints; mount tracefs at " TRACEFS);
    SCOPED(buffer) path = {0};
    int length = (int)strcspn(name, ":");
    buffer_printf(&path, "events/%.*s/%s/format", length, name, name + length + 1);
    if (path.failed)
        return fail_memory(err);
    errno = ENOENT;
    if (!strchr(name, '/') && kernel_file_read(format, tracefs, buffer_text(&path)))
        return true;
    return errno == ENOENT ? fail_unknown(tracefs, name, err)
                           : fail_errno(err, "cannot read about the tracepoint %s", name);
}
