#include "pipeline/overhead.h"

#include "base/numbers.h"
#include "base/text.h"

/* The library calls little: the C library, which may call the vDSO. */
enum { MOST_FRAMES_IN_ITS_CALLEES = 2 };

static bool serves_probes(const char *kernel_function)
{
    static const char *const FUNCTIONS[] = {
        /* tracepoints, those of system calls, and software events */
        "trace_call_bpf", "trace_call_bpf_faultable", "perf_swevent_event",
        /* uprobes; on x86-64 a breakpoint, a single step, and what newer kernels use for those */
        "uprobe_notify_resume", "asm_exc_int3", "asm_exc_debug", "__x64_sys_uprobe",
        "__x64_sys_uretprobe",
        /* on arm64 */
        "el0_dbg", "el0_brk64", "el0_softstp"};
    for (size_t i = 0; i < COUNT_OF(FUNCTIONS); i++)
        if (text_equal(kernel_function, FUNCTIONS[i]))
            return true;
    return false;
}

static bool is_in_library(const struct unwind_frames *user, size_t depth,
                          const struct address_space *space, const char *library)
{
    const struct mapping *mapping =
        depth < user->count ? address_space_find(space, user->items[depth].runtime_addr) : NULL;
    return mapping && mapping->file && text_equal(text_base_name(mapping->file->path), library);
}

/* A hook passes the program's call on to the allocator by itself. What is called from further
 * within the library is called for Cairn. */
static bool works_for_library(const struct unwind_frames *user, const struct address_space *space,
                              const char *library)
{
    for (size_t depth = 0; depth <= MOST_FRAMES_IN_ITS_CALLEES; depth++)
        if (is_in_library(user, depth, space, library))
            return !depth || is_in_library(user, depth + 1, space, library);
    return false;
}

bool sample_is_overhead(const struct placed_sample *sample, const struct sample_frames *frames,
                        struct instruments instruments, struct kernel_frames *kernel)
{
    return (instruments.library &&
            works_for_library(&frames->user, sample->view.space, instruments.library)) ||
           (instruments.has_probes && sample_frames_pass_through(frames, kernel, serves_probes));
}
