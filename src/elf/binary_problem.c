/* What keeps a binary from giving all its names and rules. */
#include <stdio.h>

#include "elf/binary_parts.h"

void binary_report_shortage(struct binary *binary)
{
    LOCK(binary);
    errno = binary->file->shortage;
    if (!errno && binary->debug_file)
        errno = binary->debug_file->shortage;
    if (!errno || binary->problem.system_code)
        return;
    error_set_errno(&binary->problem, "%s: read only in part, so names or frames may be missing",
                    binary->file->path);
    monitor_warn(binary->options.monitor, "%s", binary->problem.message);
}

void binary_report(struct binary *binary, const char *format, ...)
{
    LOCK(binary);
    binary_report_shortage(binary);
    if (*binary->problem.message)
        return;
    va_list args;
    va_start(args, format);
    vsnprintf(binary->problem.message, sizeof binary->problem.message, format, args);
    va_end(args);
    monitor_warn(binary->options.monitor, "%s", binary->problem.message);
}

void binary_lacks_memory(struct binary *binary)
{
    elf_file_lacks(binary->file, ENOMEM);
    binary_report_shortage(binary);
}

const char *binary_problem(struct binary *binary)
{
    LOCK(binary);
    return binary->problem.message;
}

bool binary_check(struct binary *binary, struct error *err)
{
    LOCK(binary);
    errno = binary->problem.system_code;
    return !errno || fail_errno(err, "cannot read all of %s", binary->file->path);
}
