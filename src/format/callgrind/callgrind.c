/* Callgrind's format, for KCachegrind and callgrind_annotate. */
#include <ctype.h>
#include <inttypes.h>

#include "base/numbering.h"
#include "base/numbers.h"
#include "base/quantity.h"
#include "format/format.h"
#include "query/call_sites.h"

struct writer {
    const struct profile *profile;
    struct output *out;
    struct value_table table;
    struct call_sites sites;
    struct numbering objects, files, names; /* of strings, each spelled at its first use */
    string_id *home_files;                  /* by function */
    string_id file;                         /* the current one */
};

static void writer_fini(struct writer *writer)
{
    value_table_fini(&writer->table);
    call_sites_fini(&writer->sites);
    numbering_fini(&writer->objects);
    numbering_fini(&writer->files);
    numbering_fini(&writer->names);
    free(writer->home_files);
}

/* Readers tell functions apart by file, so one whose file is not known takes that of a line. */
static string_id *find_home_files(const struct profile *profile)
{
    string_id *files = array_new(profile->functions.count, sizeof *files);
    for (size_t id = 1; files && id < profile->frames.count; id++) {
        const struct frame *frame = &profile->frames.items[id];
        string_id defined_in = profile->functions.items[frame->function].file;
        if (!files[frame->function])
            files[frame->function] = defined_in ? defined_in : frame->file;
    }
    return files;
}

/* Readers show the first event, so the shown column goes there. */
static size_t column_at(const struct writer *writer, size_t position)
{
    size_t shown = writer->table.shown;
    return position ? position - (position <= shown) : shown;
}

static void write_values(struct writer *writer, const int64_t *values)
{
    for (size_t i = 0; i < writer->table.columns.count; i++) {
        output_char(writer->out, ' ');
        output_int(writer->out, values[column_at(writer, i)]);
    }
    output_char(writer->out, '\n');
}

/* An event's short name is letters, digits and `_`, and starts with a letter. */
static void write_event_name(struct output *out, const char *name)
{
    if (!isalpha((uint8_t)*name))
        output_char(out, 'e');
    for (; *name; name++)
        output_char(out, (char)(isascii(*name) && isalnum(*name) ? *name : '_'));
}

static void write_heading(struct writer *writer, const char *title)
{
    struct output *out = writer->out;
    const struct value_column *columns = writer->table.columns.items;
    output_text(out, "# callgrind format\nversion: 1\ncreator: cairn " CAIRN_VERSION "\ncmd: ");
    output_safe_text(out, title);
    output_text(out, "\ndesc: Calls: numbers of samples, as calls were not counted\n"
                     "positions: instr line\n");
    for (size_t i = 0; i < writer->table.columns.count; i++) {
        output_text(out, "event: ");
        write_event_name(out, columns[i].name);
        output_text(out, " : ");
        output_safe_text(out, columns[i].name);
        output_text(out, " in ");
        output_safe_text(out, columns[i].unit);
        output_char(out, '\n');
    }
    output_text(out, "events:");
    for (size_t i = 0; i < writer->table.columns.count; i++) {
        output_char(out, ' ');
        write_event_name(out, columns[column_at(writer, i)].name);
    }
    output_text(out, "\nsummary:");
    write_values(writer, writer->sites.totals.items);
}

/* Writes `KEY=(N)`, and is true if the name is new and must follow. */
static bool write_key(struct writer *writer, const char *key, struct numbering *table, uint64_t id)
{
    uint32_t number;
    bool is_new = numbering_add(table, id, &number);
    output_printf(writer->out, "%s=(%" PRIu32 ")%c", key, number + 1, is_new ? ' ' : '\n');
    return is_new;
}

static void write_name(struct writer *writer, const char *key, struct numbering *table,
                       string_id name)
{
    if (!write_key(writer, key, table, name))
        return;
    output_safe_text(writer->out, name ? profile_text(writer->profile, name) : "???");
    output_char(writer->out, '\n');
}

static void write_process(struct writer *writer, process_id id)
{
    string_id name = writer->profile->processes.items[id].name;
    if (!write_key(writer, "fn", &writer->names, id_pair(1, name)))
        return;
    output_text(writer->out, name ? "[process " : "[all");
    output_safe_text(writer->out, profile_text(writer->profile, name));
    output_text(writer->out, "]\n");
}

static string_id path_of(const struct writer *writer, const struct function *function)
{
    return writer->profile->modules.items[function->module].path;
}

static void write_owner(struct writer *writer, const struct call_site *site)
{
    const struct function *function = &writer->profile->functions.items[site->function];
    output_char(writer->out, '\n');
    write_name(writer, "ob", &writer->objects, path_of(writer, function));
    write_name(writer, "fl", &writer->files, writer->file = writer->home_files[site->function]);
    if (site->function)
        write_name(writer, "fn", &writer->names, function->name);
    else
        write_process(writer, site->process);
}

static void write_call(struct writer *writer, const struct call_site *site)
{
    const struct function *callee = &writer->profile->functions.items[site->callee];
    write_name(writer, "cob", &writer->objects, path_of(writer, callee));
    write_name(writer, "cfi", &writer->files, writer->home_files[site->callee]);
    write_name(writer, "cfn", &writer->names, callee->name);
    output_printf(writer->out, "calls=%" PRIu64 " 0 %" PRIu32 "\n", MAX(site->samples, 1),
                  callee->line);
}

static void write_site(struct writer *writer, const struct call_site *site)
{
    const struct profile *profile = writer->profile;
    const struct location *location = &profile->locations.items[site->place.location];
    const struct frame *frame = &profile->frames.items[site->place.frame];
    string_id file = frame->file ? frame->file : writer->home_files[frame->function];
    if (file != writer->file)
        write_name(writer, "fi", &writer->files, writer->file = file);
    if (site->callee)
        write_call(writer, site);
    bool has_address = location->flags & LOCATION_HAS_ADDRESS;
    output_printf(writer->out, "%#" PRIx64 " %" PRIu32,
                  has_address ? location_lookup_address(location) : 0, frame->line);
    write_values(writer, site->values);
}

static bool write_callgrind(const struct profile *profile, struct output *out,
                            const struct write_options *options, struct error *err)
{
    SCOPED(writer) writer = {profile, out};
    if (!value_table_init(&writer.table, profile, BY_PROCESS | BY_STACK, options->count,
                          options->monitor, err))
        return false;
    writer.home_files = find_home_files(profile);
    if (!writer.home_files || !call_sites_init(&writer.sites, profile, &writer.table))
        return fail_memory(err);
    write_heading(&writer, export_title(profile, options));
    const struct call_site *sites = writer.sites.rows.items;
    for (size_t i = 0; i < writer.sites.rows.count; i++) {
        if (!i || sites[i].function != sites[i - 1].function ||
            sites[i].process != sites[i - 1].process)
            write_owner(&writer, &sites[i]);
        write_site(&writer, &sites[i]);
    }
    output_text(out, "\ntotals:");
    write_values(&writer, writer.sites.totals.items);
    if (writer.sites.negative_values)
        monitor_warn(options->monitor,
                     "callgrind takes no negative weights, so %s were left out; pprof keeps them",
                     quantity_count(writer.sites.negative_values).text);
    return !(writer.objects.failed || writer.files.failed || writer.names.failed) ||
           fail_memory(err);
}

const struct format format_callgrind = {
    .name = "callgrind",
    .endings = (const char *const[]){".callgrind", "callgrind.out", NULL},
    .detail = DETAIL_PROCESSES,
    .write = write_callgrind,
};
