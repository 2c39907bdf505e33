/* Which code is at an address: what processes map, and the kernel. */
#include "base/numbers.h"
#include "base/text.h"
#include "os/clock.h"
#include "pipeline/state.h"
#include "symbolize/kernel/kallsyms.h"

/* Memory that no file describes, whatever the kernel calls it. */
static bool is_anonymous(const char *path)
{
    static const char *const PREFIXES[] = {
        "//anon",    "[anon",          "[heap]", "[stack",
        "/dev/zero", "/anon_hugepage", "/SYSV",  "/memfd:doublemapper"};
    for (size_t i = 0; *path && i < COUNT_OF(PREFIXES); i++)
        if (path[1] == PREFIXES[i][1] && text_starts_with(path, PREFIXES[i]))
            return true;
    return !*path;
}

void pipeline_hold_file(struct pipeline *pipeline, int32_t pid, const struct mmap_event *mapping)
{
    if (pid == KERNEL_PID)
        return;
    if (is_anonymous(mapping->path))
        seen_owners_note(&pipeline->generated.owners, pid);
    else
        dso_cache_hold(&pipeline->files, pid, mapping);
}

struct jit_process *trace_generated_code(struct pipeline *pipeline, struct live_process *process)
{
    if (process->generated)
        return process->generated;
    int64_t wall_start_ns = pipeline->profile->wall_start_ns;
    bool start_is_known = wall_start_ns && process->start_ns && pipeline->has_origin;
    wall_start_ns = start_is_known ? add_saturating(wall_start_ns,
                                                    trace_relative_ns(pipeline, process->start_ns))
                                   : 0;
    struct lineage lineage = trace_lineage(pipeline, process);
    process->generated = jit_process_new(&pipeline->generated, &lineage, MAX(wall_start_ns, 0));
    return process->generated ? process->generated : trace_out_of_memory(pipeline);
}

static void add_mapping(struct pipeline *pipeline, struct live_process *process,
                        struct mapping mapping)
{
    if (mapping.file && *mapping.file->path != '[' && !process->program_addr)
        process->program_addr = mapping.start;
    if (!address_space_map(&process->space, mapping, ++pipeline->versions))
        trace_out_of_memory(pipeline);
}

static bool was_written_since(const struct pipeline *pipeline, const struct held_file *file,
                              int64_t time_ns)
{
    int64_t age_ns = clock_monotonic_ns() - time_ns;
    int64_t wall_ns = clock_wall_ns();
    return time_ns && file->modified_ns > MAX(wall_ns - age_ns, pipeline->profile->wall_start_ns) &&
           file->modified_ns <= wall_ns;
}

/* Without a build ID, only its age tells that a file was overwritten before it could be held. */
static struct dso *file_as_mapped(struct pipeline *pipeline, struct task task,
                                  const struct mmap_event *mapping)
{
    struct dso *file = dso_cache_hold(&pipeline->files, task.pid, mapping);
    if (!file || file->held.fd < 0 || mapping->identity.build_id_size ||
        is_jitdump_path(file->path) || !was_written_since(pipeline, &file->held, task.time_ns))
        return file;
    struct mmap_event gone = *mapping;
    gone.identity.inode = UINT64_MAX; /* which no file has */
    return dso_cache_hold(&pipeline->files, task.pid, &gone);
}

void pipeline_map(struct pipeline *pipeline, struct task task, const struct mmap_event *mapping)
{
    uint64_t end = mapping->start + MIN(mapping->size, UINT64_MAX - mapping->start);
    struct live_process *process = task.pid == KERNEL_PID ? NULL : trace_process(pipeline, task);
    if (!process || end == mapping->start)
        return;
    bool anonymous = is_anonymous(mapping->path);
    struct dso *file = anonymous ? NULL : file_as_mapped(pipeline, task, mapping);
    if (!anonymous && !file) {
        trace_out_of_memory(pipeline);
        return;
    }
    /* Whose process it is must be learned while it is still there. */
    bool is_dump = file && is_jitdump_path(file->path);
    struct jit_process *generated = is_dump || (anonymous && pipeline->options.live)
                                        ? trace_generated_code(pipeline, process)
                                        : NULL;
    if (is_dump && generated)
        jit_process_add_dump(generated, &pipeline->generated, file);
    else
        add_mapping(pipeline, process,
                    (struct mapping){mapping->start, end, mapping->file_offset, file});
}

bool pipeline_map_image(struct pipeline *pipeline, struct task task, const char *elf_path,
                        struct error *err)
{
    AUTO(binary) *binary = binary_open(elf_path, &pipeline->files.options, err);
    if (!binary)
        return false;
    struct live_process *process = trace_process(pipeline, task);
    struct dso *file =
        dso_cache_hold(&pipeline->files, task.pid, &(struct mmap_event){.path = elf_path});
    if (!process || !file)
        return fail_memory(err);
    if (!file->loaded)
        dso_cache_adopt(&pipeline->files, file, pipeline->profile, TAKE(binary));
    if (!file->code)
        return fail_memory(err);

    const struct binary_facts *facts = binary_facts(file->code->binary);
    for (size_t i = 0; i < facts->segment_count; i++) {
        const struct segment *segment = &facts->segments[i];
        uint64_t end = segment->address + segment->memory_size;
        if (segment->executable && end > segment->address)
            add_mapping(
                pipeline, process,
                (struct mapping){segment->address, end, segment->file_offset, file, true, 0});
    }
    return profile_check(pipeline->profile, err);
}

static void work_out_bias(struct pipeline *pipeline, struct live_process *process,
                          struct mapping *mapping)
{
    struct dso *file = mapping->file;
    uint64_t size = mapping->end - mapping->start;
    if (!file->loaded) {
        struct mmap_event told = {mapping->start, size, mapping->file_offset, file->path,
                                  file->identity};
        struct lineage lineage = trace_lineage(pipeline, process);
        dso_cache_load(&pipeline->files, file, pipeline->profile, &told, &lineage);
    }
    /* Some sources give the vDSO's address as its offset. */
    uint64_t file_offset = text_equal(file->path, "[vdso]") ? 0 : mapping->file_offset;
    mapping->has_bias = true;
    mapping->load_bias = mapping->start - file_offset;
    bool holds_code = file->code ? binary_load_bias(file->code->binary, mapping->start, size,
                                                    file_offset, &mapping->load_bias)
                                 : !text_starts_with(file->path, "/memfd:");
    if (!holds_code) { /* a runtime keeps its generated code in the file */
        file->mappings--;
        mapping->file = NULL;
    }
}

struct mapping *trace_mapping_at(struct pipeline *pipeline, struct live_process *process,
                                 uint64_t runtime_addr)
{
    struct mapping *mapping = address_space_find(process->space, runtime_addr);
    if (mapping && mapping->file && !mapping->has_bias)
        work_out_bias(pipeline, process, mapping);
    return mapping;
}

void pipeline_expect_build_id(struct pipeline *pipeline, const char *path, const uint8_t *build_id,
                              size_t size)
{
    if (!dso_cache_expect(&pipeline->files, path, build_id, size))
        trace_out_of_memory(pipeline);
}

void pipeline_add_symbol(struct pipeline *pipeline, int32_t pid, uint64_t start, uint64_t end,
                         const char *name, enum code_kind kind)
{
    if (!embedded_symbols_add(&pipeline->given,
                              (struct embedded_symbol){pid, start, end, name, kind}))
        trace_out_of_memory(pipeline);
}

void pipeline_set_kernel_symbols(struct pipeline *pipeline, const char *text, size_t size)
{
    struct kernel_code *kernel = &pipeline->kernel;
    symbols_fini(&kernel->symbols);
    kernel->symbols = (struct symbols){0};
    kernel->sought = true;
    if (kallsyms_parse(&kernel->symbols, text, size, &kernel->why_not))
        kernel->why_not.kind = ERROR_NONE;
    if (kernel->why_not.kind == ERROR_MEMORY)
        trace_out_of_memory(pipeline);
}

const struct symbols *trace_kernel_symbols(struct pipeline *pipeline)
{
    struct kernel_code *kernel = &pipeline->kernel;
    if (!kernel->sought && !pipeline->options.live)
        error_set(&kernel->why_not, ERROR_FAILURE,
                  "the symbols of the recorded kernel are not at hand; convert the file on the "
                  "machine that recorded it");
    else if (!kernel->sought &&
             !live_kernel_read(&kernel->live, &kernel->symbols, &kernel->why_not))
        monitor_warn(pipeline->options.monitor, "%s", kernel->why_not.message);
    kernel->sought = true;
    return kernel->why_not.kind ? NULL : &kernel->symbols;
}
