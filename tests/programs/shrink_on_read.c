/* Preloaded, it cuts the file SHRINK_PATH to SHRINK_TO bytes after SHRINK_AFTER_READS of pread().
 */
#define _GNU_SOURCE
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

ssize_t pread(int fd, void *to, size_t size, off_t offset)
{
    static long reads;
    if (++reads == atol(getenv("SHRINK_AFTER_READS")) &&
        truncate(getenv("SHRINK_PATH"), atol(getenv("SHRINK_TO"))) != 0)
        abort();
    return syscall(SYS_pread64, fd, to, size, offset);
}
