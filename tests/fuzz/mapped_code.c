/* What a recording reads from the code that a process has mapped. */
#include "base/numbers.h"
#include "elf/file/elf_file.h"
#include "fuzz/targets.h"
#include "pipeline/overhead.h"
#include "pipeline/tail_caller.h"
#include "process/variable_names.h"
#include "process/vdso32.h"
#include "support/c/unit.h"

enum { MAPPED_BYTES = 64 };

/* Each address is taken for a return address, whose callee is in anonymous memory. */
static void find_tail_callers(const struct process_view *view, uint64_t start)
{
    const struct unwind_frame callee = {.runtime_addr = start + MAPPED_BYTES};
    struct unwind_frame caller = {.runtime_addr = start, .is_return = true};
    while (caller.runtime_addr++ < callee.runtime_addr)
        tail_caller_between(view, &callee, &caller);
}

static void name_last_variables(const struct process_view *view, const struct binary_facts *facts)
{
    SCOPED(variable_names) names = {0};
    for (size_t i = 0; i < facts->segment_count; i++) {
        const struct segment *segment = &facts->segments[i];
        require(variable_names_at(&names, view, segment->address + segment->memory_size - 1));
    }
}

void fuzz_mapped_code(struct binary *binary, uint64_t elf_addr)
{
    SCOPED(instruments) instruments = {0};
    require(instruments_add_uprobe(&instruments, binary, elf_addr % binary_file(binary)->size));

    struct dso_image image = {binary};
    struct dso file = {(char[]){"/program"}, .loaded = true, .image = &image};
    struct process_view view = {0};
    uint64_t start = MIN(elf_addr, UINT64_MAX - MAPPED_BYTES - 1), end = start + MAPPED_BYTES;
    require(address_space_map(&view.space, (struct mapping){start, end, 0, &file, true}, 1) &&
            address_space_map(&view.space, (struct mapping){end, end + 1}, 2));
    find_tail_callers(&view, start);
    name_last_variables(&view, binary_facts(binary));
    address_space_release(view.space);
}

void fuzz_vdso32(struct cursor in)
{
    const struct mmap_event mapping = {0x1000, cursor_left(&in)};
    fuzz_put_memory(mapping.start, in);
    AUTO_FD fd = vdso32_copy(FUZZ_PID, &mapping);
    require(fd < 0 || lseek(fd, 0, SEEK_END) == (off_t)mapping.size);
}
