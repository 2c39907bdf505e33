/* The files in which a probe is looked for: the target's programs and their libraries. */
#pragma once

#include "elf/binary.h"
#include "record/linux/target/attach.h"

/* All zeros is empty. */
struct code_files {
    VECTOR(struct binary *) list; /* a program comes before its libraries */
    struct map seen;              /* by device and inode: an index plus 1, or 0 for no code */
    int shortage;                 /* the errno for which a file was left out; or 0 */
};

void code_files_fini(struct code_files *files);

/* False if a shortage has kept a file, or a part of one, from being read. */
bool code_files_check(const struct code_files *files, struct error *err);

/* Those that are cheap to find: what running processes have mapped, or a command's program and the
 * programs among its arguments. Files that cannot be read are left out. */
void code_files_add_target(struct code_files *files, const struct linux_options *options,
                           const struct target *target, const struct code_search *search);

/* Those that a command's programs will load at their start, by asking ldd as the command's user. */
void code_files_add_libraries(struct code_files *files, const struct workload *command,
                              const struct code_search *search);

/* Those in ldd's lines, such as "libc.so.6 => /lib/libc.so.6 (0x7f...)". It cuts `listing` up. */
void code_files_add_listed(struct code_files *files, char *listing,
                           const struct code_search *search);

/* FILE as a probe names it: a path, which is added, or the start of the name of one that is there.
 */
struct binary *code_files_find(struct code_files *files, const char *name,
                               const struct code_search *search, struct error *err);
