/* A sample may find a thread in a uprobe's trap, with a program counter that its code never had. */
#pragma once

#include "capture_buffer.bpf.h"

#include <bpf/bpf_core_read.h>

enum { X86_BREAKPOINT = 0xcc, UPROBE_SLOT_BYTES = 128 };

/* Where its registers belong; 0 if that is `pc`. The probed instruction runs as a copy in a slot.
 */
static __always_inline __u64 pc_before_uprobe(struct task_struct *task, __u64 pc)
{
    struct uprobe_task *probed = bpf_core_field_exists(task->utask) ? task->utask : 0;
    if (!probed)
        return 0;
    if (pc - probed->xol_vaddr < UPROBE_SLOT_BYTES)
        return probed->vaddr + (pc - probed->xol_vaddr);
    /* After another instruction that ends in this byte, the same rule holds a byte earlier. */
    __u8 before = 0;
    if (BREAKPOINT_BYTES)
        bpf_probe_read_user(&before, sizeof before, (const void *)(pc - BREAKPOINT_BYTES));
    return before == X86_BREAKPOINT ? pc - BREAKPOINT_BYTES : 0;
}
