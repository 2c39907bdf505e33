#include "process/moved_code.h"

#include "base/numbers.h"
#include "base/text.h"
#include "os/regular_file.h"
#include "process/proc_access.h"
#include "process/process_code.h"

#define LONGEST_COPY_NS (2 * NS_PER_SECOND)
enum { MOST_CANDIDATES = 16, PIECE_BYTES = 16 * 1024 };

static void add_candidate(struct process_table *table, struct live_process *process,
                          struct mapping candidate)
{
    if (process->moved.count == MOST_CANDIDATES)
        return;
    if (vector_push(&process->moved, candidate))
        candidate.file->mappings++;
    else
        table->failed = true;
    process->moved_ns = 0;
}

/* hugetlbfs gives its pages as files without a name. */
static bool may_hold_a_copy(const struct dso *file)
{
    return !file || text_ends_with(file->path, " (deleted)");
}

bool moved_code_is_likely(const struct mmap_event *event)
{
    enum { HUGE_PAGE_BYTES = 2 * MIB };
    return (event->start | event->size) % HUGE_PAGE_BYTES == 0 &&
           (mmap_is_anonymous(event) || text_ends_with(event->path, " (deleted)"));
}

void moved_code_note(struct process_table *table, struct live_process *process,
                     struct mapping fresh)
{
    const struct mapping *old;
    for (uint64_t at = fresh.start;
         table->files.live && may_hold_a_copy(fresh.file) && at < fresh.end &&
         (old = address_space_find(process->space, at));
         at = old->end)
        if (old->file && old->file != fresh.file && old->file->held.fd >= 0)
            add_candidate(table, process,
                          (struct mapping){at, MIN(old->end, fresh.end),
                                           old->file_offset + (at - old->start), old->file});
}

void moved_code_inherit(struct process_table *table, struct live_process *child,
                        const struct live_process *parent)
{
    for (size_t i = 0; parent && parent != child && i < parent->moved.count; i++)
        add_candidate(table, child, parent->moved.items[i]);
}

static bool has_files_bytes(int32_t pid, const struct mapping *candidate)
{
    uint8_t stored[PIECE_BYTES], present[PIECE_BYTES];
    uint64_t size = candidate->end - candidate->start, done = 0;
    for (size_t got = 1; got && done < size; done += got) {
        got = regular_file_read(candidate->file->held.fd, candidate->file_offset + done, stored,
                                MIN(size - done, PIECE_BYTES));
        if (!proc_read_memory(pid, candidate->start + done, present, got) ||
            memcmp(stored, present, got) != 0)
            return false;
    }
    return done; /* the last page may reach past the file's end */
}

void moved_code_check(struct process_table *table, struct live_process *process)
{
    if (!process->moved_ns) /* what was so before the recording has no time */
        process->moved_ns = table->now_ns;
    bool is_last_try = table->now_ns - process->moved_ns > LONGEST_COPY_NS;
    size_t kept = 0;
    for (size_t i = 0; i < process->moved.count; i++) {
        struct mapping candidate = process->moved.items[i];
        bool is_same = has_files_bytes(process->pid, &candidate);
        if (is_same)
            process_map(table, process, candidate);
        if (is_same || is_last_try)
            candidate.file->mappings--;
        else
            process->moved.items[kept++] = candidate;
    }
    process->moved.count = kept;
}

void moved_code_release(struct live_process *process)
{
    for (size_t i = 0; i < process->moved.count; i++)
        process->moved.items[i].file->mappings--;
    vector_fini(&process->moved);
}
