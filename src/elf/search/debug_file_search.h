/* The places where binaries and debug files are kept. */
#pragma once

#include "elf/file/elf_file.h"
#include "elf/search/code_search.h"
#include "elf/search/debuginfod.h"

/* One search. Set the first three members. */
struct locator {
    const struct code_search *search;
    struct debug_server *server; /* or NULL */
    int root_fd;                 /* the root folder of the binary's process, or -1 */
    struct error error;          /* a resource error, or else why the first file was rejected */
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
struct elf_file *locate_remote(struct debug_server *server, enum debug_artifact artifact,
                               const char *build_id, const char *name);

struct elf_file *locate_own_vdso(struct error *err);
