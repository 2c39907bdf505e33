/* The temporary folder from which a command preloads the library: see preload/heap_protocol.h. */
#pragma once

#include "base/cleanup.h"
#include "os/procfs.h"
#include "record/linux/target/account.h"

enum { LONGEST_HEAP_PERIOD = 1 << 30 }; /* in bytes */

struct preload_folder;

/* `period` may be 0. `account` runs the command, or NULL for the caller. */
struct preload_folder *preload_folder_new(uint64_t period, const struct account *account,
                                          struct error *err);
/* The library stays if a process that is `left_running` still runs: what that starts would
 * otherwise get a complaint from the loader. */
void preload_folder_free(struct preload_folder *folder);
DEFINE_AUTO(preload_folder);

/* What to set for the command, as NAME=VALUE, up to a NULL. */
const char *const *preload_folder_environment(const struct preload_folder *folder);

/* The table of rules that the library reads. */
struct rule_bucket *preload_folder_rules(const struct preload_folder *folder);

/* Listens, and does not block. */
int preload_folder_socket(const struct preload_folder *folder);

/* Ends the recording for processes that are yet to start. Takes over the list. */
void preload_folder_close(struct preload_folder *folder, struct id_list left_running);
