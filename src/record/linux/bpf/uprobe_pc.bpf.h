/* A sample may find a thread in a uprobe's trap, with a program counter that its code never had. */
#pragma once

#include "capture_buffer.bpf.h"

#include <bpf/bpf_core_read.h>

enum { X86_BREAKPOINT = 0xcc, UPROBE_SLOT_BYTES = 128 };

/* After another instruction that ends in a breakpoint's byte, the same rule holds a byte earlier.
 * But the kernel emulates a probed push, which may be that one byte: its value then tops the stack,
 * where a function's entry has a return address. */
static __always_inline __u64 pc_before_trap(struct pt_regs *regs __attribute__((unused)))
{
#ifdef TRAP_PASSES_BREAKPOINT
    __u8 before = 0;
    __u64 top = 0;
    bpf_probe_read_user(&before, sizeof before, (const void *)(regs->ip - 1));
    if (before != X86_BREAKPOINT)
        return 0;
    bpf_probe_read_user(&top, sizeof top, (const void *)regs->sp);
    return top == regs->bx || top == regs->bp || top == regs->ax ? 0 : regs->ip - 1;
#else
    return 0;
#endif
}

/* Where its registers belong; 0 if where they are. The probed instruction runs as a copy in a slot.
 */
static __always_inline __u64 pc_before_uprobe(struct task_struct *task, struct pt_regs *regs)
{
    __u64 pc = regs->PROGRAM_COUNTER;
    struct uprobe_task *probed = bpf_core_field_exists(task->utask) ? task->utask : 0;
    if (!probed)
        return 0;
    if (pc - probed->xol_vaddr < UPROBE_SLOT_BYTES)
        return probed->vaddr + (pc - probed->xol_vaddr);
    return pc_before_trap(regs);
}
