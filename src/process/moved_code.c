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
    process->moved_ns = process->moved_check_ns = 0;
}

/* hugetlbfs gives its pages as files without a name. */
static bool may_hold_a_copy(const struct dso *file)
{
    return !file || text_ends_with(file->path, " (deleted)");
}

static bool has_no_name(const struct mmap_event *event)
{
    return mmap_is_anonymous(event) || text_ends_with(event->path, " (deleted)");
}

bool moved_code_is_likely(const struct mmap_event *event)
{
    enum { HUGE_PAGE_BYTES = 2 * MIB };
    return (event->start | event->size) % HUGE_PAGE_BYTES == 0 && has_no_name(event);
}

void moved_code_note(struct process_table *table, struct live_process *process,
                     struct mapping fresh)
{
    for (size_t i = 0; i < process->moved.count; i++) /* an mprotect() says that the copy is done */
        if (process->moved.items[i].start - fresh.start < fresh.end - fresh.start)
            process->moved_check_ns = 0;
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

/* Segments may share a page of the file, so each is tried as the neighbour's. */
static bool find_offset(const struct binary *binary, const struct mmap_event *neighbour,
                        struct mmap_event *origin)
{
    const struct binary_facts *facts = binary_facts(binary);
    for (size_t i = 0; i < facts->segment_count; i++) {
        const struct segment *own = &facts->segments[i];
        if (neighbour->file_offset + neighbour->size <= own->file_offset ||
            neighbour->file_offset >= own->file_offset + own->memory_size)
            continue;
        uint64_t bias = neighbour->start - neighbour->file_offset + own->file_offset - own->address;
        const struct segment *code =
            binary_segment_at(binary, origin->start + origin->size / 2 - bias);
        if (code && code->executable) {
            origin->file_offset = origin->start - bias - code->address + code->file_offset;
            return true;
        }
    }
    return false;
}

bool moved_code_origin(int32_t pid, const struct mmap_event *mapping,
                       const struct mmap_event *neighbour, struct mmap_event *origin)
{
    if (!has_no_name(mapping) || !neighbour->identity.inode || mmap_is_anonymous(neighbour) ||
        neighbour->identity.inode == mapping->identity.inode)
        return false;
    int fd = proc_open_by_any_route(pid, neighbour);
    AUTO(binary) *binary = fd < 0 ? NULL : binary_from_fd(fd, neighbour->path, -1, NULL, NULL);
    *origin =
        (struct mmap_event){mapping->start, mapping->size, 0, neighbour->path, neighbour->identity};
    return binary && find_offset(binary, neighbour, origin);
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
    if (!process->moved.count)
        return;
    if (!process->moved_ns) /* what was so before the recording has no time */
        process->moved_ns = table->now_ns;
    if (table->now_ns < process->moved_check_ns)
        return;
    int64_t age_ns = table->now_ns - process->moved_ns;
    bool is_last_try = age_ns > LONGEST_COPY_NS;
    process->moved_check_ns = table->now_ns + age_ns;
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
