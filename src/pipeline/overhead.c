#include "pipeline/overhead.h"

#include "base/numbers.h"
#include "base/text.h"
#include "elf/file/elf_file.h"
#include "os/regular_file.h"
#include "unwind/arch/machines.h"
#include "unwind/infer/code_graph.h"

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
    /* The kernel's own walk may end in a BPF program. */
    return text_starts_with(kernel_function, "bpf_prog_") &&
           (text_ends_with(kernel_function, "_on_uprobe") ||
            text_ends_with(kernel_function, "_on_tracepoint"));
}

static uint64_t instruction_key(const struct binary *binary, uint64_t file_offset)
{
    return hash_mix(hash_mix(0, binary_file(binary)->size), file_offset);
}

void instruments_fini(struct instruments *instruments)
{
    map_fini(&instruments->at_traps);
    code_graph_free(instruments->decoder);
}

/* Where the thread goes on after an instruction; the same place if it jumps or is not known. */
static uint64_t next_offset(struct code_graph *decoder, const struct binary *binary,
                            uint64_t file_offset)
{
    uint8_t bytes[LONGEST_INSTRUCTION_BYTES];
    size_t size = regular_file_read(binary_file(binary)->fd, file_offset, bytes, sizeof bytes);
    const struct instruction probed =
        decoder ? code_graph_decode(decoder, cursor_over(bytes, size), file_offset)
                : (struct instruction){0};
    return file_offset + (probed.control < CONTROL_JUMPS ? probed.size : 0);
}

/* Interrupts are off while a trap begins and ends, so a sample that is due then lands in user code:
 * on the probed instruction, or on the next. */
bool instruments_add_uprobe(struct instruments *instruments, const struct binary *binary,
                            uint64_t file_offset)
{
    if (!instruments->decoder)
        instruments->decoder = code_graph_new(machine_of(arch_of_host()), NULL, NULL);
    uint64_t next = next_offset(instruments->decoder, binary, file_offset);
    instruments->has_probes = true;
    return map_put(&instruments->at_traps, instruction_key(binary, file_offset)) &&
           map_put(&instruments->at_traps, instruction_key(binary, next));
}

static bool is_at_trap(const struct placed_sample *sample, const struct sample_frames *frames,
                       const struct map *at_traps)
{
    if (!at_traps->count || frames->kernel.count || !frames->user.count || sample->raw.is_of_probe)
        return false;
    uint64_t pc = frames->user.items->runtime_addr;
    const struct mapping *mapping = address_space_find(sample->view.space, pc);
    const struct dso_image *image = mapping && mapping->file ? mapping->file->image : NULL;
    return image && map_find(at_traps, instruction_key(image->binary,
                                                       pc - mapping->start + mapping->file_offset));
}

static bool is_in_library(const struct unwind_frames *user, size_t depth,
                          const struct address_space *space, const char *library)
{
    const struct mapping *mapping =
        depth < user->count ? address_space_find(space, user->items[depth].runtime_addr) : NULL;
    return mapping && mapping->file && text_equal(text_base_name(mapping->file->path), library);
}

/* A hook calls the allocator directly, and that is the program's cost. A function with two frames
 * of the library above it was called for Cairn. */
static bool works_for_library(const struct unwind_frames *user, const struct address_space *space,
                              const char *library)
{
    for (size_t depth = 0; depth <= MOST_FRAMES_IN_ITS_CALLEES; depth++)
        if (is_in_library(user, depth, space, library))
            return !depth || is_in_library(user, depth + 1, space, library);
    return false;
}

bool sample_is_overhead(const struct placed_sample *sample, const struct sample_frames *frames,
                        const struct instruments *instruments, struct kernel_frames *kernel)
{
    return (instruments->library &&
            works_for_library(&frames->user, sample->view.space, instruments->library)) ||
           (instruments->has_probes && sample_frames_pass_through(frames, kernel, serves_probes)) ||
           is_at_trap(sample, frames, &instruments->at_traps);
}
