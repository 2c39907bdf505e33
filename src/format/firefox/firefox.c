/*
 * The Firefox Profiler's processed format, with a thread for each track. The profiler upgrades old
 * versions and refuses newer ones, so an old one that has weights and inlining is written.
 */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/numbers.h"
#include "base/text.h"
#include "format/common/json_track.h"
#include "format/firefox/firefox_reader.h"
#include "format/firefox/tables.h"
#include "format/format.h"
#include "query/timeline.h"

enum { GECKO_VERSION = 27, PROCESSED_VERSION = 47 };

struct writer {
    const struct profile *profile;
    const struct write_options *options;
    struct json json;
    struct tracks tracks;
    struct numbering libraries;
    struct map owner_of_pid, owner_of_tid;
    int64_t interval_ns;
};

static void writer_fini(struct writer *writer)
{
    tracks_fini(&writer->tracks);
    numbering_fini(&writer->libraries);
    map_fini(&writer->owner_of_pid);
    map_fini(&writer->owner_of_tid);
}

static void json_milliseconds(struct json *json, const char *key, int64_t time_ns)
{
    json_decimal(json, key, time_ns, NS_PER_MS);
}

static void json_end_time(struct json *json, const char *key, int64_t time_ns)
{
    if (time_ns)
        json_milliseconds(json, key, time_ns);
    else
        json_null(json, key);
}

static void json_empty_array(struct json *json, const char *key)
{
    json_array(json, key);
    json_end_array(json);
}

static bool has_unit(const struct profile *profile, const struct event *event, const char *unit)
{
    return text_equal(profile_text(profile, event->unit), unit);
}

static int64_t interval_of(const struct profile *profile)
{
    const struct event *event = profile_shown_event(profile);
    int64_t period_ns = event->period / (int64_t)event->scale;
    return has_unit(profile, event, UNIT_NANOSECONDS) && period_ns > 0 ? period_ns : NS_PER_MS;
}

static void write_categories(struct json *json)
{
    static const char *const NAMES_AND_COLOURS[CATEGORY_COUNT][2] = {
        [CATEGORY_OTHER] = {"Other", "grey"},          [CATEGORY_USER] = {"User", "yellow"},
        [CATEGORY_KERNEL] = {"Kernel", "orange"},      [CATEGORY_JIT] = {"JIT", "green"},
        [CATEGORY_WAITING] = {"Waiting", "lightblue"}, [CATEGORY_MANAGED] = {"Managed", "purple"},
    };
    json_array(json, "categories");
    for (size_t i = 0; i < CATEGORY_COUNT; i++) {
        json_object(json, NULL);
        json_string(json, "name", NAMES_AND_COLOURS[i][0]);
        json_string(json, "color", NAMES_AND_COLOURS[i][1]);
        json_array(json, "subcategories");
        json_string(json, NULL, "Other");
        json_end_array(json);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_properties(struct json *json, const struct profile *profile)
{
    json_array(json, "extra");
    json_object(json, NULL);
    json_string(json, "label", "Recording");
    json_array(json, "entries");
    for (size_t i = 0; i < profile->properties.count; i++) {
        if (!property_is_shown(&profile->properties.items[i]))
            continue;
        json_object(json, NULL);
        json_string(json, "label", profile_text(profile, profile->properties.items[i].key));
        json_string(json, "format", "string");
        json_string(json, "value", profile_text(profile, profile->properties.items[i].value));
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
    json_end_array(json);
}

static void write_meta(struct writer *writer)
{
    struct json *json = &writer->json;
    json_object(json, "meta");
    json_int(json, "version", GECKO_VERSION);
    json_int(json, "preprocessedProfileVersion", PROCESSED_VERSION);
    json_string(json, "product", export_title(writer->profile, writer->options));
    json_string(json, "importedFrom", "Cairn");
    json_milliseconds(json, "interval", writer->interval_ns);
    json_milliseconds(json, "startTime", writer->profile->wall_start_ns);
    json_int(json, "processType", 0);
    json_int(json, "stackwalk", 1);
    json_bool(json, "symbolicated", true);
    json_bool(json, "usesOnlyOneStackType", true);
    json_bool(json, "sourceCodeIsNotOnSearchfox", true);
    json_array(json, "initialSelectedThreads");
    if (writer->tracks.all.count)
        json_row(json, (int64_t)writer->tracks.busiest);
    json_end_array(json);
    json_empty_array(json, "markerSchema");
    write_categories(json);
    write_properties(json, writer->profile);
    json_end_object(json);
}

/* An id must have one owner here, so for any owner but the first it is written "ID.OWNER". */
static bool write_id(struct json *json, const char *key, struct map *owners, int32_t id,
                     size_t owner)
{
    struct map_entry *first = map_put(owners, (uint32_t)id);
    if (!first)
        return false;
    first->number = first->number ? first->number : owner + 1;
    char text[40];
    if (first->number == owner + 1)
        snprintf(text, sizeof text, "%" PRId32, id);
    else
        snprintf(text, sizeof text, "%" PRId32 ".%zu", id, owner);
    json_string(json, key, text);
    return true;
}

static bool write_identity(struct writer *writer, const struct track *track, const char *name)
{
    const struct profile *profile = writer->profile;
    const struct thread *thread = &profile->threads.items[track->thread];
    const struct process *process = &profile->processes.items[thread->process];
    struct json *json = &writer->json;
    json_string(json, "name", name);
    json_string(json, "processName", process->name ? profile_text(profile, process->name) : name);
    json_string(json, "processType", "default");
    json_bool(json, "isMainThread", thread->tid == process->pid && track->event->shown);
    json_milliseconds(json, "processStartupTime", process->start_ns);
    json_end_time(json, "processShutdownTime", process->end_ns);
    json_milliseconds(json, "registerTime", thread->start_ns);
    json_end_time(json, "unregisterTime", thread->end_ns);
    return write_id(json, "pid", &writer->owner_of_pid, process->pid, thread->process) &&
           write_id(json, "tid", &writer->owner_of_tid, thread->tid,
                    (size_t)(track - writer->tracks.all.items));
}

static void write_weights(struct writer *writer, const struct track *track)
{
    const struct profile *profile = writer->profile;
    bool by_count = writer->options->count;
    bool is_time = !by_count && has_unit(profile, track->event, UNIT_NANOSECONDS) &&
                   track->event->scale <= INT64_MAX / NS_PER_MS;
    bool is_size = !by_count && has_unit(profile, track->event, UNIT_BYTES);
    uint64_t scale = by_count ? 1 : track->event->scale * (is_time ? NS_PER_MS : 1);
    json_string(&writer->json, "weightType",
                is_time   ? "tracing-ms"
                : is_size ? "bytes"
                          : "samples");
    COLUMN(
        &writer->json, "weight", track->row_count,
        json_decimal(&writer->json, NULL, track_value(profile, track->rows[i], by_count), scale));
}

/* Samples without times are set one interval apart. */
static void write_samples(struct writer *writer, const struct track *track,
                          struct thread_tables *tables)
{
    const struct samples *samples = &writer->profile->samples;
    struct json *json = &writer->json;
    json_object(json, "samples");
    json_int(json, "length", (int64_t)track->row_count);
    COLUMN(json, "stack", track->row_count,
           json_row(json, thread_tables_stack(tables, samples->stack[track->rows[i]])));
    json_array(json, "time");
    for (size_t i = 0; i < track->row_count; i++)
        json_milliseconds(json, NULL,
                          writer->profile->has_times
                              ? samples->time_ns[track->rows[i]]
                              : multiply_saturating((int64_t)i, writer->interval_ns));
    json_end_array(json);
    write_weights(writer, track);
    json_end_object(json);
}

static bool write_counts(struct writer *writer, const struct track *track)
{
    const struct profile *profile = writer->profile;
    bool ok = json_track_begin(&writer->json, profile, track, writer->options->count);
    size_t count = json_track_has_counts(profile) ? track->row_count : 0;
    for (size_t i = 0; i < count; i++)
        json_int(&writer->json, NULL, profile->samples.count[track->rows[i]]);
    json_track_end(&writer->json);
    return ok;
}

static void write_no_markers(struct json *json)
{
    static const char *const COLUMNS[] = {"name",  "startTime", "endTime",
                                          "phase", "category",  "data"};
    json_object(json, "markers");
    json_int(json, "length", 0);
    for (size_t i = 0; i < COUNT_OF(COLUMNS); i++)
        json_empty_array(json, COLUMNS[i]);
    json_end_object(json);
}

static bool write_thread(struct writer *writer, const struct track *track)
{
    SCOPED(thread_tables) tables = {writer->profile, &writer->libraries};
    SCOPED(buffer) name = {0};
    track_put_name(&name, track, writer->profile);
    json_object(&writer->json, NULL);
    bool ok = write_identity(writer, track, buffer_text(&name));
    json_empty_array(&writer->json, "pausedRanges");
    write_samples(writer, track, &tables);
    write_no_markers(&writer->json);
    ok = ok && write_counts(writer, track) && thread_tables_write(&tables, &writer->json);
    json_end_object(&writer->json);
    return ok && !name.failed;
}

/* The first 16 bytes of a build ID, read as a little-endian GUID, and an age of 0. */
static void write_breakpad_id(struct json *json, const char *build_id)
{
    static const uint8_t ORDER[16] = {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15};
    char id[] = "000000000000000000000000000000000";
    size_t digits = strlen(build_id);
    for (size_t i = 0; i < 2 * COUNT_OF(ORDER); i++) {
        size_t from = 2 * (size_t)ORDER[i / 2] + i % 2;
        id[i] = (char)(from < digits ? toupper((uint8_t)build_id[from]) : '0');
    }
    json_string(json, "breakpadId", digits ? id : "");
}

static void write_library(struct json *json, const struct profile *profile, module_id id)
{
    const struct module *module = &profile->modules.items[id];
    json_object(json, NULL);
    json_string(json, "name", profile_module_name(profile, id));
    json_string(json, "path", profile_text(profile, module->path));
    json_string(json, "debugName", profile_module_name(profile, id));
    json_string(json, "debugPath", profile_text(profile, module->path));
    json_string(json, "arch", arch_name(module->arch ? module->arch : profile->arch));
    write_breakpad_id(json, profile_text(profile, module->build_id));
    if (module->build_id)
        json_string(json, "codeId", profile_text(profile, module->build_id));
    else
        json_null(json, "codeId");
    json_end_object(json);
}

static bool write_firefox(const struct profile *profile, struct output *out,
                          const struct write_options *options, struct error *err)
{
    SCOPED(writer) writer = {profile, options, {out}, .interval_ns = interval_of(profile)};
    if (!tracks_init(&writer.tracks, profile, err))
        return false;
    struct json *json = &writer.json;
    json_object(json, NULL);
    write_meta(&writer);
    json_array(json, "threads");
    for (size_t i = 0; i < writer.tracks.all.count && !output_failed(out); i++)
        if (!write_thread(&writer, &writer.tracks.all.items[i]))
            return fail_memory(err);
    json_end_array(json);
    json_array(json, "libs");
    for (size_t i = 0; i < writer.libraries.keys.count; i++)
        write_library(json, profile, (module_id)writer.libraries.keys.items[i]);
    json_end_array(json);
    json_end_object(json);
    return true;
}

const struct format format_firefox = {
    .name = "firefox",
    .endings = (const char *const[]){".json", NULL},
    .recognize = firefox_recognize,
    .read = firefox_read,
    .write = write_firefox,
};
