/* Maps code files into a process, and loads the one at an address. Only for the thread that owns
 * the table. */
#pragma once

#include "process/process_table.h"

/* Whether no file describes such memory, whatever the kernel calls it. */
bool mmap_is_anonymous(const struct mmap_event *event);

/* The file of a mapping that is not anonymous. NULL when memory runs out. */
struct dso *process_hold_file(struct process_table *table, struct task task,
                              const struct mmap_event *event);

void process_map(struct process_table *table, struct live_process *process, struct mapping mapping);

/* Maps an ELF file at its own addresses. */
struct dso *process_map_image(struct process_table *table, struct task task, const char *elf_path,
                              struct error *err);

/* A process at one moment. */
struct process_view {
    struct process_table *table;
    struct live_process *process;
    struct address_space *space;
    int64_t now_ns;
    const struct runtime_instance *runtimes; /* see runtime/instances.h */
    struct jit_process *jitdump;             /* `process->jit`, if that has one */
};

/* Loads the file at an address if that is new. False if nothing is mapped there. */
bool process_find_code(const struct process_view *view, uint64_t runtime_addr,
                       struct mapped_code *code);

/* For a walk that loads the files which it meets. The view must outlive it. */
struct unwind_space process_unwind_space(struct process_view *view);
