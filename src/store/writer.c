/* Turns what is new in a profile into chunks. The order of each row's values is the file format. */
#include "base/numbers.h"
#include "store/cairn_file.h"
#include "store/chunk.h"
#include "store/column_codec.h"

struct profile_writer {
    const struct profile *profile;
    struct chunk_writer chunks;
    struct column_writer columns;
    struct buffer content;
    size_t written[CHUNK_KIND_COUNT];           /* the next id, in tables that only grow */
    VECTOR(uint64_t) digests[CHUNK_KIND_COUNT]; /* of each row as written, where rows change */
};

enum write_mode {
    GROWS,   /* a row is written once, and its id is its place */
    CHANGES, /* a row is written again when it differs, and starts with its id */
    STREAMS, /* the rows are dropped once written */
};

struct table {
    enum chunk_kind kind;
    enum write_mode mode;
    size_t first_id, end_id;
    struct row (*row)(const struct profile *profile, size_t id);
    const char *columns; /* see struct column_writer */
};

static struct row profile_row(const struct profile *profile, size_t id)
{
    (void)id;
    return (struct row){
        {profile->wall_start_ns, profile->duration_ns, profile->has_times, profile->arch}};
}

static struct row property_row(const struct profile *profile, size_t id)
{
    const struct property *property = &profile->properties.items[id];
    return (struct row){{property->kind, property->key, property->value}};
}

static struct row event_row(const struct profile *profile, size_t id)
{
    const struct event *event = &profile->events.items[id];
    return (struct row){{(int64_t)id, event->name, event->unit, (int64_t)event->scale,
                         event->period, event->counted, event->shown}};
}

static struct row module_row(const struct profile *profile, size_t id)
{
    const struct module *module = &profile->modules.items[id];
    return (struct row){{(int64_t)id, module->path, module->build_id, module->problem, module->kind,
                         module->arch, module->flags, (int64_t)module->elf_minus_offset}};
}

static struct row function_row(const struct profile *profile, size_t id)
{
    const struct function *function = &profile->functions.items[id];
    string_id full_name = function->full_name == function->linkage_name ? 0 : function->full_name;
    return (struct row){{function->linkage_name, full_name, function->module, function->file,
                         function->line, function->variant}};
}

static struct row frame_row(const struct profile *profile, size_t id)
{
    const struct frame *frame = &profile->frames.items[id];
    int64_t back = frame->outer ? (int64_t)id - frame->outer : 0;
    return (struct row){
        {frame->function, frame->file, frame->line, back, frame->inlined && !frame->outer}};
}

static struct row location_row(const struct profile *profile, size_t id)
{
    const struct location *location = &profile->locations.items[id];
    return (struct row){
        {(int64_t)location->address, location->module, location->kind, location->flags}};
}

static struct row name_row(const struct profile *profile, size_t id)
{
    return (struct row){{(int64_t)id, profile->locations.items[id].frame}};
}

static struct row stack_row(const struct profile *profile, size_t id)
{
    const struct stack_node *node = &profile->stacks.items[id];
    return (struct row){{(int64_t)id - node->caller, node->location}};
}

static struct row process_row(const struct profile *profile, size_t id)
{
    const struct process *process = &profile->processes.items[id];
    return (struct row){{(int64_t)id, process->pid, process->parent_pid, process->name,
                         process->command_line, process->program, process->start_ns,
                         process->end_ns}};
}

static struct row thread_row(const struct profile *profile, size_t id)
{
    const struct thread *thread = &profile->threads.items[id];
    return (struct row){{(int64_t)id, thread->tid, thread->process, thread->name, thread->start_ns,
                         thread->end_ns, (int64_t)thread->stack.size, (int64_t)thread->stack.used,
                         thread->stack.is_measured}};
}

static struct row label_row(const struct profile *profile, size_t id)
{
    const struct sample_label *label = &profile->labels.items[id];
    return (struct row){
        {(int64_t)id - label->next, label->key, label->kind, label->text, label->number}};
}

static struct row loss_row(const struct profile *profile, size_t id)
{
    const struct loss *loss = &profile->losses.items[id];
    return (struct row){
        {loss->time_ns, loss->kind, loss->cpu, (int64_t)loss->count, loss->duration_ns}};
}

static struct row sample_row(const struct profile *profile, size_t id)
{
    struct sample sample = samples_get(&profile->samples, id);
    return (struct row){{sample.time_ns, sample.weight, sample.stack, sample.thread, sample.count,
                         sample.event, sample.cpu, sample.end, sample.guessed, sample.state,
                         sample.duration_ns, sample.labels}};
}

struct profile_writer *profile_writer_new(const struct profile *profile, struct output *out,
                                          struct error *err)
{
    struct profile_writer *writer = calloc(1, sizeof *writer);
    if (!writer)
        return as_null(fail_memory(err));
    writer->profile = profile;
    writer->chunks.out = out;
    chunk_write_file_header(&writer->chunks);
    return writer;
}

void profile_writer_free(struct profile_writer *writer)
{
    if (!writer)
        return;
    chunk_writer_fini(&writer->chunks);
    column_writer_fini(&writer->columns);
    buffer_fini(&writer->content);
    for (size_t kind = 0; kind < CHUNK_KIND_COUNT; kind++)
        vector_fini(&writer->digests[kind]);
    free(writer);
}

static void emit(struct profile_writer *writer, enum chunk_kind kind)
{
    chunk_write(&writer->chunks, kind, &writer->content);
    buffer_clear(&writer->content);
}

void profile_writer_mark_interval(struct profile_writer *writer)
{
    emit(writer, CHUNK_INTERVAL);
}

static void write_strings(struct profile_writer *writer)
{
    size_t end = string_pool_count(&writer->profile->strings);
    for (size_t id = MAX(writer->written[CHUNK_STRINGS], 1); id < end; id++) {
        const char *text = profile_text(writer->profile, (string_id)id);
        buffer_put(&writer->content, text, strlen(text) + 1);
        if (writer->content.size >= 4 * MIB || id + 1 == end)
            emit(writer, CHUNK_STRINGS);
    }
    writer->written[CHUNK_STRINGS] = end;
}

static bool has_changed(struct profile_writer *writer, const struct table *table, size_t id,
                        const struct row *row)
{
    uint64_t digest = hash_bytes(row, writer->columns.count * sizeof row->values[0]) | 1;
    uint64_t *known = &writer->digests[table->kind].items[id];
    bool changed = *known != digest;
    *known = digest;
    return changed;
}

static bool write_table(struct profile_writer *writer, const struct table *table)
{
    if (table->mode == CHANGES && !vector_resize(&writer->digests[table->kind], table->end_id))
        return false;
    struct column_writer *columns = &writer->columns;
    columns->codings = table->columns;
    columns->count = (unsigned)strlen(table->columns);
    for (size_t id = MAX(writer->written[table->kind], table->first_id); id < table->end_id; id++) {
        struct row row = table->row(writer->profile, id);
        if (table->mode != CHANGES || has_changed(writer, table, id, &row))
            column_writer_add(columns, &row);
        if (columns->rows == MOST_ROWS || (columns->rows && id + 1 == table->end_id)) {
            column_writer_take(columns, &writer->content);
            emit(writer, table->kind);
        }
    }
    if (table->mode == GROWS)
        writer->written[table->kind] = table->end_id;
    return true;
}

/* A row comes after all that it refers to, so the file makes sense wherever it is cut. */
static bool write_tables(struct profile_writer *writer, struct error *err)
{
    const struct profile *profile = writer->profile;
    const struct table tables[] = {
        {CHUNK_PROFILE, CHANGES, 0, 1, profile_row, "----"},
        {CHUNK_PROPERTIES, CHANGES, 0, profile->properties.count, property_row, "---"},
        {CHUNK_EVENTS, CHANGES, 0, profile->events.count, event_row, "-------"},
        {CHUNK_MODULES, CHANGES, 1, profile->modules.count, module_row, "dd------"},
        {CHUNK_FUNCTIONS, GROWS, 1, profile->functions.count, function_row, "d-----"},
        {CHUNK_FRAMES, GROWS, 1, profile->frames.count, frame_row, "ddd--"},
        {CHUNK_LOCATIONS, GROWS, 1, profile->locations.count, location_row, "----"},
        {CHUNK_NAMES, CHANGES, 1, profile->locations.count, name_row, "dd"},
        {CHUNK_STACKS, GROWS, 1, profile->stacks.count, stack_row, "--"},
        {CHUNK_PROCESSES, CHANGES, 1, profile->processes.count, process_row, "dd----dd"},
        {CHUNK_THREADS, CHANGES, 1, profile->threads.count, thread_row, "ddd-dd---"},
        {CHUNK_LABELS, GROWS, 1, profile->labels.count, label_row, "-----"},
        {CHUNK_LOSSES, GROWS, 0, profile->losses.count, loss_row, "d----"},
        {CHUNK_SAMPLES, STREAMS, 0, profile->samples.rows, sample_row,
         profile->samples.labels ? "d-----------" : "d----------"},
    };
    if (!profile_check(profile, err))
        return false;
    write_strings(writer);
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        if (!write_table(writer, &tables[i]))
            return fail_memory(err);
    return true;
}

bool profile_writer_append(struct profile_writer *writer, struct error *err)
{
    return write_tables(writer, err) && output_flush(writer->chunks.out, err);
}

bool profile_writer_finish(struct profile_writer *writer, struct error *err)
{
    if (!write_tables(writer, err))
        return false;
    emit(writer, CHUNK_END);
    return output_flush(writer->chunks.out, err);
}

uint64_t profile_writer_size(const struct profile_writer *writer)
{
    return writer->chunks.size;
}
