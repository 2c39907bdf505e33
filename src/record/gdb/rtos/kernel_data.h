/* What the readers of all kernels share. Members and symbols go by their index in the kind's. */
#pragma once

#include "record/gdb/rtos/rtos.h"

/* Of the structure at an address; 0 if this build lacks the member, or it cannot be read. */
uint64_t kernel_member(const struct rtos *rtos, struct target_ram *ram, uint64_t address,
                       unsigned member);

/* The address of a core's pointer in a variable that has one for each; or 0. */
uint64_t kernel_pointer_of_core(const struct rtos *rtos, unsigned symbol, unsigned core);

/* The low 32 bits of a counter. False if there is none so wide. */
bool kernel_count(const struct rtos *rtos, struct target_ram *ram, unsigned symbol,
                  uint32_t *count);

/* Reads up to `size` characters, from RAM or from the file's constants. */
void kernel_read_name(struct target_ram *ram, uint64_t address, size_t size,
                      struct rtos_task *task);

/* False, with nothing added, if the list is full or has that task: either ends a walk. */
bool task_list_add(struct task_list *list, struct listed_task task);
