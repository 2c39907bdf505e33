/* The places where binaries and debug files are kept. */
#pragma once

#include "elf/elf_file.h"

/* One search. Set the first two members. */
struct locator {
    const struct binary_options *options;
    int root_fd;          /* the root folder of the binary's process, or -1 */
    struct error refusal; /* a shortage, or else the first file that would not do */
};

/* Each gives NULL if there is none. None but locate_binary() asks the debug server. */
struct elf_file *locate_binary(struct locator *locator, const char *path, const char *build_id);
struct elf_file *locate_debug_file(struct locator *locator, const struct elf_file *binary);
/* The file into which dwz moved what several debug files share. `debug_file` calls it `link`. */
struct elf_file *locate_shared_debug_file(struct locator *locator,
                                          const struct elf_file *debug_file, const char *link,
                                          const char *build_id);

struct split_names {
    const struct elf_file *binary, *debug_file;
    const char *build_folder; /* or NULL */
    const char *name;         /* of the .dwo file */
};

/* Hands over each .dwp package and .dwo file that might hold a unit, until `takes` says that it
 * does. */
bool locate_split_file(struct locator *locator, const struct split_names *names,
                       bool (*takes)(void *context, struct elf_file *file), void *context);

/* From the debug server. */
struct elf_file *locate_remote(const struct binary_options *options, enum debug_artifact artifact,
                               const char *build_id, const char *name);

struct elf_file *locate_own_vdso(struct error *err);
