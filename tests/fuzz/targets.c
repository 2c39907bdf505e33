#include "fuzz/targets.h"

#include <sys/mman.h>

#include "base/numbers.h"
#include "base/text.h"
#include "support/unit.h"

struct cursor fuzz_next_part(struct cursor *in)
{
    const uint8_t *end = memmem(in->next, cursor_left(in), FUZZ_SEPARATOR, strlen(FUZZ_SEPARATOR));
    struct cursor part = cursor_slice(in, end ? (size_t)(end - in->next) : cursor_left(in));
    cursor_skip(in, end ? strlen(FUZZ_SEPARATOR) : 0);
    return part;
}

int fuzz_file(struct cursor in)
{
    int fd = memfd_create("fuzz", MFD_CLOEXEC);
    require(fd >= 0 && pwrite(fd, in.next, cursor_left(&in), 0) == (ssize_t)cursor_left(&in));
    return fd;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static const struct {
        const char *name;
        void (*run)(struct cursor in);
    } TARGETS[] = {
        {"any_format", fuzz_any_format},
        {"cairn_chunks", fuzz_cairn_chunks},
        {"unwind_tables", fuzz_unwind_tables},
        {"elf", fuzz_elf},
        {"jit", fuzz_jit},
        {"names", fuzz_names},
        {"gdb", fuzz_gdb},
    };
    const char *name = getenv("CAIRN_FUZZ_TARGET");
    require(name);
    for (size_t i = 0; i < COUNT_OF(TARGETS); i++) {
        if (text_equal(TARGETS[i].name, name)) {
            TARGETS[i].run(cursor_over(bytes, size));
            return 0;
        }
    }
    require(fuzz_format(name, cursor_over(bytes, size)));
    return 0;
}
