/* Synthesizes side-band records from /proc, for a process that was running before its own began. */
#pragma once

#include "base/buffer.h"
#include "os/procfs.h"
#include "pipeline/pipeline.h"

/* Tells the pipeline its threads, names, command line, container and mappings. False if it is gone.
 */
bool synthesize_process(struct pipeline *pipeline, pid_t pid);

/* Calls `visit` for each executable mapping of a living thread. False, with errno set, if they
 * cannot be read. */
typedef void mapping_visitor(void *context, struct task task, const struct mmap_event *mapping);
bool synthesize_mappings(struct task task, mapping_visitor *visit, void *context);

/* Whether its mappings are kept from this user. */
bool proc_denies_mappings(pid_t pid);

/* Tells the pipeline the command line and container of a process that has just become the program
 * `name`, unless it has moved on since. */
void synthesize_exec(struct pipeline *pipeline, struct task task, const char *name);

/* Tells it the command line anew, if the process has written a title over that. */
void synthesize_title(struct pipeline *pipeline, struct task task);

/* Makes one line of arguments that each end in a NUL, without the credentials of --push. */
void synthesize_join_arguments(struct buffer *text);

/* False if /proc is missing, or numbers processes as another PID namespace does. */
bool proc_is_usable(void);

/* Each sets errno. */
bool proc_list_threads(struct id_list *threads, pid_t pid);
/* The process that a thread is in; 0 if there is none. */
pid_t proc_process_of(pid_t tid);
/* Its arguments with spaces between them. */
bool proc_read_command_line(struct buffer *text, pid_t pid);
