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

void trace_hold_file(struct trace *trace, int32_t pid, const struct trace_mapping *mapping)
{
    if (pid == KERNEL_PID)
        return;
    if (is_anonymous(mapping->path))
        seen_owners_note(&trace->generated.owners, pid);
    else
        code_files_hold(&trace->files, pid, mapping);
}

struct generated_code *trace_generated_code(struct trace *trace, struct live_process *process)
{
    if (process->generated)
        return process->generated;
    int64_t wall_start_ns = trace->profile->wall_start_ns;
    bool start_is_known = wall_start_ns && process->start_ns && trace->has_origin;
    wall_start_ns = start_is_known
                        ? add_saturating(wall_start_ns, trace_relative_ns(trace, process->start_ns))
                        : 0;
    struct lineage lineage = trace_lineage(trace, process);
    process->generated = generated_code_new(&trace->generated, &lineage, MAX(wall_start_ns, 0));
    return process->generated ? process->generated : trace_out_of_memory(trace);
}

static void add_mapping(struct trace *trace, struct live_process *process, struct mapping mapping)
{
    if (mapping.file && *mapping.file->path != '[' && !process->program_addr)
        process->program_addr = mapping.start;
    if (!address_space_map(&process->space, mapping, ++trace->versions))
        trace_out_of_memory(trace);
}

static bool was_written_since(const struct trace *trace, const struct held_file *file,
                              int64_t time_ns)
{
    int64_t age_ns = clock_monotonic_ns() - time_ns;
    int64_t wall_ns = clock_wall_ns();
    return time_ns && file->modified_ns > MAX(wall_ns - age_ns, trace->profile->wall_start_ns) &&
           file->modified_ns <= wall_ns;
}

/* Without a build ID, only its age tells that a file was overwritten before it could be held. */
static struct code_file *file_as_mapped(struct trace *trace, struct trace_task task,
                                        const struct trace_mapping *mapping)
{
    struct code_file *file = code_files_hold(&trace->files, task.pid, mapping);
    if (!file || file->held.fd < 0 || mapping->identity.build_id_size ||
        is_jitdump_path(file->path) || !was_written_since(trace, &file->held, task.time_ns))
        return file;
    struct trace_mapping gone = *mapping;
    gone.identity.inode = UINT64_MAX; /* which no file has */
    return code_files_hold(&trace->files, task.pid, &gone);
}

void trace_map(struct trace *trace, struct trace_task task, const struct trace_mapping *mapping)
{
    uint64_t end = mapping->start + MIN(mapping->size, UINT64_MAX - mapping->start);
    struct live_process *process = task.pid == KERNEL_PID ? NULL : trace_process(trace, task);
    if (!process || end == mapping->start)
        return;
    bool anonymous = is_anonymous(mapping->path);
    struct code_file *file = anonymous ? NULL : file_as_mapped(trace, task, mapping);
    if (!anonymous && !file) {
        trace_out_of_memory(trace);
        return;
    }
    /* Whose process it is must be learned while it is still there. */
    bool is_dump = file && is_jitdump_path(file->path);
    struct generated_code *generated =
        is_dump || (anonymous && trace->options.live) ? trace_generated_code(trace, process) : NULL;
    if (is_dump && generated)
        generated_code_add_dump(generated, &trace->generated, file);
    else
        add_mapping(trace, process,
                    (struct mapping){mapping->start, end, mapping->file_offset, file});
}

bool trace_map_image(struct trace *trace, struct trace_task task, const char *elf_path,
                     struct error *err)
{
    AUTO(binary) *binary = binary_open(elf_path, &trace->files.options, err);
    if (!binary)
        return false;
    struct live_process *process = trace_process(trace, task);
    struct code_file *file =
        code_files_hold(&trace->files, task.pid, &(struct trace_mapping){.path = elf_path});
    if (!process || !file)
        return fail_memory(err);
    if (!file->loaded)
        code_files_adopt(&trace->files, file, trace->profile, TAKE(binary));
    if (!file->code)
        return fail_memory(err);

    const struct binary_facts *facts = binary_facts(file->code->binary);
    for (size_t i = 0; i < facts->segment_count; i++) {
        const struct segment *segment = &facts->segments[i];
        uint64_t end = segment->address + segment->memory_size;
        if (segment->executable && end > segment->address)
            add_mapping(
                trace, process,
                (struct mapping){segment->address, end, segment->file_offset, file, true, 0});
    }
    return profile_check(trace->profile, err);
}

static void work_out_bias(struct trace *trace, struct live_process *process,
                          struct mapping *mapping)
{
    struct code_file *file = mapping->file;
    uint64_t size = mapping->end - mapping->start;
    if (!file->loaded) {
        struct trace_mapping told = {mapping->start, size, mapping->file_offset, file->path,
                                     file->identity};
        struct lineage lineage = trace_lineage(trace, process);
        code_files_load(&trace->files, file, trace->profile, &told, &lineage);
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

struct mapping *trace_mapping_at(struct trace *trace, struct live_process *process,
                                 uint64_t runtime_addr)
{
    struct mapping *mapping = address_space_find(process->space, runtime_addr);
    if (mapping && mapping->file && !mapping->has_bias)
        work_out_bias(trace, process, mapping);
    return mapping;
}

void trace_expect_build_id(struct trace *trace, const char *path, const uint8_t *build_id,
                           size_t size)
{
    if (!code_files_expect(&trace->files, path, build_id, size))
        trace_out_of_memory(trace);
}

void trace_add_symbol(struct trace *trace, int32_t pid, uint64_t start, uint64_t end,
                      const char *name, enum code_kind kind)
{
    if (!given_names_add(&trace->given, (struct given_name){pid, start, end, name, kind}))
        trace_out_of_memory(trace);
}

void trace_set_kernel_symbols(struct trace *trace, const char *text, size_t size)
{
    struct kernel_code *kernel = &trace->kernel;
    symbols_fini(&kernel->symbols);
    kernel->symbols = (struct symbols){0};
    kernel->sought = true;
    if (kallsyms_parse(&kernel->symbols, text, size, &kernel->why_not))
        kernel->why_not.kind = ERROR_NONE;
    if (kernel->why_not.kind == ERROR_MEMORY)
        trace_out_of_memory(trace);
}

const struct symbols *trace_kernel_symbols(struct trace *trace)
{
    struct kernel_code *kernel = &trace->kernel;
    if (!kernel->sought && !trace->options.live)
        error_set(&kernel->why_not, ERROR_FAILURE,
                  "the symbols of the recorded kernel are not at hand; convert the file on the "
                  "machine that recorded it");
    else if (!kernel->sought &&
             !live_kernel_read(&kernel->live, &kernel->symbols, &kernel->why_not))
        monitor_warn(trace->options.monitor, "%s", kernel->why_not.message);
    kernel->sought = true;
    return kernel->why_not.kind ? NULL : &kernel->symbols;
}
