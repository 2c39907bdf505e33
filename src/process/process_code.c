#include "process/process_code.h"

#include "base/numbers.h"
#include "base/text.h"
#include "os/clock.h"

bool mmap_is_anonymous(const struct mmap_event *event)
{
    static const char *const PREFIXES[] = {
        "//anon",    "[anon",          "[heap]", "[stack",
        "/dev/zero", "/anon_hugepage", "/SYSV",  "/memfd:doublemapper"};
    const char *path = event->path;
    for (size_t i = 0; *path && i < COUNT_OF(PREFIXES); i++)
        if (path[1] == PREFIXES[i][1] && text_starts_with(path, PREFIXES[i]))
            return true;
    return !*path;
}

static bool was_written_since(const struct process_table *table, const struct held_file *file,
                              int64_t time_ns)
{
    int64_t age_ns = clock_monotonic_ns() - time_ns;
    int64_t wall_ns = clock_wall_ns();
    return time_ns && file->modified_ns > wall_ns - age_ns && file->modified_ns <= wall_ns &&
           file->modified_ns > table->observer.host(table->observer.context).wall_start_ns;
}

/* Without a build ID, only its age tells that a file was overwritten before it could be held. */
struct dso *process_hold_file(struct process_table *table, struct task task,
                              const struct mmap_event *event)
{
    struct dso *file = dso_cache_hold(&table->files, task.pid, event);
    if (!file || file->held.fd < 0 || event->identity.build_id_size ||
        !was_written_since(table, &file->held, task.time_ns))
        return file;
    struct mmap_event gone = *event;
    gone.identity.inode = UINT64_MAX; /* which no file has */
    return dso_cache_hold(&table->files, task.pid, &gone);
}

void process_map(struct process_table *table, struct live_process *process, struct mapping mapping)
{
    if (mapping.file && *mapping.file->path != '[' && !process->program_addr)
        process->program_addr = mapping.start;
    table->failed |= !address_space_map(&process->space, mapping, ++table->serials);
}

struct dso *process_map_image(struct process_table *table, struct task task, const char *elf_path,
                              struct error *err)
{
    AUTO(binary) *binary = binary_open(elf_path, &table->files.options, err);
    if (!binary)
        return NULL;
    struct live_process *process = process_table_require(table, task);
    struct dso *file =
        dso_cache_hold(&table->files, task.pid, &(struct mmap_event){.path = elf_path});
    if (file && !file->loaded)
        dso_adopt(&table->files, file, TAKE(binary));
    if (!process || !file || !file->image)
        return as_null(fail_memory(err));

    const struct binary_facts *facts = binary_facts(file->image->binary);
    for (size_t i = 0; i < facts->segment_count; i++) {
        const struct segment *segment = &facts->segments[i];
        uint64_t end = segment->address + segment->memory_size;
        if (segment->executable && end > segment->address)
            process_map(table, process,
                        (struct mapping){segment->address, end, segment->file_offset, file, true});
    }
    return file;
}

static void load(const struct process_view *view, const struct mapping *mapping)
{
    struct process_table *table = view->table;
    struct dso *file = mapping->file;
    struct mmap_event event = {mapping->start, mapping->end - mapping->start, mapping->file_offset,
                               file->path, file->identity};
    struct lineage lineage = process_table_lineage(table, view->process);
    struct source_host host = table->observer.host(table->observer.context);
    table->failed |= !dso_load(&table->files, file, &host, &event, &lineage);
}

bool process_find_code(const struct process_view *view, uint64_t runtime_addr,
                       struct mapped_code *code)
{
    const struct mapping *mapping = address_space_find(view->space, runtime_addr);
    if (mapping && mapping->file && !mapping->file->loaded)
        load(view, mapping);
    *code = mapping ? mapping_code(mapping) : (struct mapped_code){0};
    return mapping;
}

static bool find_region(void *view, uint64_t runtime_addr, struct code_region *region)
{
    struct mapped_code code;
    if (!process_find_code(view, runtime_addr, &code))
        return false;
    *region = code.region;
    return true;
}

struct unwind_space process_unwind_space(struct process_view *view)
{
    return (struct unwind_space){find_region, view, address_space_version(view->space)};
}
