/* Facts about Linux's tasks that its headers for programs lack. BPF programs use them too. */
#pragma once

enum { TASK_NAME_BYTES = 15 }; /* at most, without the NUL */
enum { PF_EXITING = 4, PF_FORKNOEXEC = 0x40, PF_KTHREAD = 0x200000 };
