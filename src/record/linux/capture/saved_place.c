#include "record/linux/capture/saved_place.h"

#include <linux/perf_event.h>
#include <string.h>

#include "base/numbers.h"

static void read_registers(struct unwind_regs *regs, const struct wait_place *place)
{
    /* For each register in perf's order, its word in the kernel's struct pt_regs on x86-64. */
    static const uint8_t X86_64_WORDS[] = {10, 5, 11, 12, 13, 14, 4, 19, 16,
                                           9,  8, 7,  6,  3,  2,  1, 0};
    enum { X86_CS = 17, X86_32_BIT_CS = 0x23, ARM64_PSTATE = 33, ARM64_32_BIT_MODE = 0x10 };
    const __u64 *words = place->registers;
    enum arch arch = arch_of_host();
    uint64_t mask = unwind_perf_mask(arch), reordered[COUNT_OF(X86_64_WORDS)];
    if (arch != ARCH_X86_64) {
        unwind_regs_from_perf(regs, arch, mask, words);
        regs->arch = words[ARM64_PSTATE] & ARM64_32_BIT_MODE ? ARCH_ARM : arch;
        return;
    }
    for (size_t i = 0; i < COUNT_OF(reordered); i++)
        reordered[i] = words[X86_64_WORDS[i]];
    unwind_regs_from_perf(regs, (uint16_t)words[X86_CS] == X86_32_BIT_CS ? ARCH_X86 : arch, mask,
                          reordered);
}

/* Gives the chain's length. */
static size_t read_chain(uint64_t chain[static WAIT_KERNEL_FRAMES + 1],
                         const struct wait_place *place)
{
    size_t count = MIN(place->kernel_frame_count, WAIT_KERNEL_FRAMES);
    chain[0] = PERF_CONTEXT_KERNEL;
    memcpy(chain + 1, place->kernel_frames, count * sizeof *chain);
    if (count)
        chain[1]--; /* a return address, where a chain begins with an exact one */
    return count + 1;
}

struct raw_sample saved_place_sample(struct saved_place *place, const struct wait_place *saved)
{
    if (saved->has_registers)
        read_registers(&place->regs, saved);
    return (struct raw_sample){.cpu = CPU_UNKNOWN,
                               .callchain = place->chain,
                               .callchain_length = read_chain(place->chain, saved),
                               .regs = saved->has_registers ? &place->regs : NULL,
                               .no_user_context = !saved->has_registers};
}
