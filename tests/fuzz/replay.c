/* Runs a fuzz target on each file named, with any compiler. */
#include "fuzz/targets.h"
#include "support/c/unit.h"

#include <fcntl.h>
#include <sys/stat.h>

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        AUTO_FD fd = open(argv[i], O_RDONLY);
        struct stat status;
        require(fd >= 0 && fstat(fd, &status) == 0);
        AUTO_FREE uint8_t *bytes = array_new((size_t)status.st_size, 1);
        require(bytes && read(fd, bytes, (size_t)status.st_size) == status.st_size);
        LLVMFuzzerTestOneInput(bytes, (size_t)status.st_size);
    }
    return 0;
}
