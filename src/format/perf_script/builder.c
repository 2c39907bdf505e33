#include "format/perf_script/builder.h"

#include "base/text.h"
#include "format/common/lines.h"

void script_builder_fini(struct script_builder *builder)
{
    vector_fini(&builder->frames);
    vector_fini(&builder->locations);
    thread_table_fini(&builder->threads);
    map_fini(&builder->process_of_pid);
    map_fini(&builder->module_of_path);
    map_fini(&builder->function_of_name);
}

static bool check_memory(struct script_builder *builder, bool ok)
{
    if (!ok)
        builder->profile->failure = PROFILE_NO_MEMORY;
    return ok;
}

static string_id intern_span(struct profile *profile, struct span span)
{
    return span.length ? profile_intern_text(profile, span.start, span.length) : 0;
}

static event_id event_of(struct profile *profile, const struct header_line *header)
{
    string_id name = header->event.length ? intern_span(profile, header->event)
                                          : profile_intern_string(profile, "samples");
    const char *text = profile_text(profile, name);
    bool is_time = header->period >= 0 &&
                   (text_starts_with(text, "cpu-clock") || text_starts_with(text, "task-clock"));
    struct event event = {
        .name = name,
        .unit = profile_intern_string(profile, is_time ? UNIT_NANOSECONDS : UNIT_COUNT),
        .period = is_time ? header->period : 0,
    };
    return profile_intern_event(profile, event);
}

/* A process has the name of its main thread, or of the first thread met until that one is. Without
 * a PID, the threads of one name are taken for one process. */
static process_id process_of(struct script_builder *builder, const struct header_line *header,
                             string_id comm)
{
    struct profile *profile = builder->profile;
    if (header->pid <= 0)
        return thread_table_process(&builder->threads, profile, 0, comm);
    struct map_entry *current = map_put(&builder->process_of_pid, (uint64_t)header->pid);
    if (!check_memory(builder, current))
        return 0;
    bool is_main = header->tid == header->pid;
    process_id process = pair_low(current->number);
    bool main_was_met = pair_high(current->number);
    if (process && is_main && !main_was_met)
        profile->processes.items[process].name = comm;
    if (!process || (is_main && profile->processes.items[process].name != comm))
        process = thread_table_process(&builder->threads, profile, header->pid, comm);
    current->number = id_pair(main_was_met || is_main, process);
    return process;
}

static uint16_t cpu_of(const struct header_line *header)
{
    return header->cpu >= 0 && header->cpu < CPU_UNKNOWN ? (uint16_t)header->cpu : CPU_UNKNOWN;
}

void script_open_sample(struct script_builder *builder, const struct header_line *header)
{
    struct profile *profile = builder->profile;
    struct thread thread = {.tid = MAX(header->tid, 0), .name = intern_span(profile, header->comm)};
    thread.process = process_of(builder, header, thread.name);
    builder->frames.count = 0;
    builder->sample = (struct sample){
        .time_ns = header->time_ns,
        .weight = header->period >= 0 ? header->period : 1,
        .count = 1,
        .thread = thread_table_thread(&builder->threads, profile, thread),
        .event = event_of(profile, header),
        .cpu = cpu_of(header),
    };
}

static module_id module_of(struct script_builder *builder, const struct frame_line *frame)
{
    struct profile *profile = builder->profile;
    if (!frame->module.length || span_is(frame->module, "[unknown]") ||
        span_is(frame->module, "unknown"))
        return 0;
    struct module module = {.path = intern_span(profile, frame->module)};
    struct map_entry *known = map_put(&builder->module_of_path, module.path);
    if (!check_memory(builder, known))
        return 0;
    if (!known->number) {
        module.kind = is_kernel_address(frame->address)
                          ? CODE_KERNEL
                          : code_kind_of_path(profile_text(profile, module.path));
        known->number = profile_intern_module(profile, module);
    }
    return (module_id)known->number;
}

static void push_frame(struct script_builder *builder, struct script_frame frame, struct span name)
{
    frame.name = span_is(name, "[unknown]") ? 0 : intern_span(builder->profile, name);
    if (builder->frames.count == MOST_SPELLED_FRAMES)
        builder->sample.end = WALK_TRUNCATED;
    else
        check_memory(builder, vector_push(&builder->frames, frame));
}

/* Java's perf map agents name inlined code `outer->inner`. */
static const char *last_arrow(struct span name)
{
    for (size_t i = name.length; i-- > 2;) {
        const char *arrow = name.start + i - 2;
        if (arrow > name.start && arrow[0] == '-' && arrow[1] == '>' && !strchr(" (", arrow[2]))
            return arrow;
    }
    return NULL;
}

void script_add_frame(struct script_builder *builder, const struct frame_line *line)
{
    struct script_frame frame = {.address = line->address,
                                 .module = module_of(builder, line),
                                 .has_symbol = line->symbol.length,
                                 .inlined = true};
    struct span name = line->symbol;
    bool is_jit = builder->profile->modules.items[frame.module].kind == CODE_JIT;
    for (const char *arrow; is_jit && (arrow = last_arrow(name));) {
        size_t outer_length = (size_t)(arrow - name.start);
        push_frame(builder, frame, (struct span){arrow + 2, name.length - outer_length - 2});
        name.length = outer_length;
    }
    frame.inlined = line->inlined;
    push_frame(builder, frame, name);
}

void script_add_source(struct script_builder *builder, const struct source_line *source)
{
    if (!builder->frames.count || builder->sample.end == WALK_TRUNCATED)
        return;
    struct script_frame *frame = &builder->frames.items[builder->frames.count - 1];
    frame->file = intern_span(builder->profile, source->file);
    frame->line = source->line;
    frame->inlined |= source->inlined;
}

static function_id function_of(struct script_builder *builder, string_id name, module_id module)
{
    struct map_entry *known = map_put(&builder->function_of_name, id_pair(name, module));
    if (!check_memory(builder, known))
        return 0;
    if (!known->number) {
        struct function function = {.linkage_name = name,
                                    .full_name = profile_demangled(builder->profile, name),
                                    .module = module};
        known->number = profile_intern_function(builder->profile, function);
    }
    return (function_id)known->number;
}

/*
 * `frames` are those of one address. The address is kept only if there is no symbol: whether it is
 * a run-time one, an ELF one or a file offset depends on perf's version, which the text may not
 * give.
 */
static location_id location_of(struct script_builder *builder, const struct script_frame *frames,
                               size_t count)
{
    struct profile *profile = builder->profile;
    const struct script_frame *outermost = &frames[count - 1];
    struct location location = {.module = outermost->module};
    location.kind = is_kernel_address(outermost->address)
                        ? CODE_KERNEL
                        : profile->modules.items[location.module].kind;
    if (!outermost->has_symbol) {
        location.address = outermost->address;
        location.flags = LOCATION_HAS_ADDRESS;
    }
    while (count--) {
        if (!frames[count].name)
            continue;
        function_id function = function_of(builder, frames[count].name, location.module);
        location.frame = profile_intern_frame(profile, (struct frame){.function = function,
                                                                      .file = frames[count].file,
                                                                      .line = frames[count].line,
                                                                      .outer = location.frame});
    }
    return profile_intern_named_location(profile, location);
}

/* perf also says "(inlined)" of a whole function whose debug name is not its symbol's, so a frame
 * is inlined only if the next one has the same address. */
void script_close_sample(struct script_builder *builder)
{
    const struct script_frame *frames = builder->frames.items;
    builder->locations.count = 0;
    for (size_t first = 0, i = 0; i < builder->frames.count; i++) {
        if (frames[i].inlined && i + 1 < builder->frames.count &&
            frames[i + 1].address == frames[i].address)
            continue;
        location_id location = location_of(builder, frames + first, i + 1 - first);
        check_memory(builder, vector_push(&builder->locations, location));
        first = i + 1;
    }
    struct sample *sample = &builder->sample;
    sample->stack = profile_build_stack(builder->profile, builder->locations.items,
                                        builder->locations.count, &sample->end, STATE_RUNNING);
    *(sample->time_ns < 0 ? &builder->any_untimed : &builder->any_timed) = true;
    profile_add_sample(builder->profile, sample);
}

void script_add_record(struct script_builder *builder, const struct header_line *header)
{
    static const char LOST[] = "PERF_RECORD_LOST lost ";
    const char *record = skip_blanks(header->rest);
    if (text_starts_with(record, LOST))
        profile_add_loss(builder->profile,
                         (struct loss){.time_ns = header->time_ns,
                                       .count = strtoull(record + strlen(LOST), NULL, 10),
                                       .cpu = cpu_of(header)});
}

void script_add_comment(struct script_builder *builder, const char *line)
{
    const char *colon = strstr(line, " : ");
    const char *value = colon ? colon + strlen(" : ") : "";
    if (text_starts_with(line, "# hostname : "))
        profile_set_property(builder->profile, PROPERTY_FACT, FACT_HOST, value);
    else if (text_starts_with(line, "# os release : "))
        profile_set_property(builder->profile, PROPERTY_FACT, FACT_KERNEL, value);
    else if (text_starts_with(line, "# arch : "))
        builder->profile->arch = arch_from_name(value);
}

void script_finish(struct script_builder *builder)
{
    struct profile *profile = builder->profile;
    profile->has_times = builder->any_timed && !builder->any_untimed;
    int64_t *times_ns = profile->samples.time_ns;
    int64_t start_ns = INT64_MAX;
    for (size_t row = 0; profile->has_times && row < profile->samples.rows; row++)
        start_ns = MIN(start_ns, times_ns[row]);
    for (size_t row = 0; row < profile->samples.rows; row++)
        times_ns[row] = MAX(times_ns[row], start_ns) - start_ns;
    for (size_t i = 0; i < profile->losses.count; i++) {
        struct loss *loss = &profile->losses.items[i];
        loss->time_ns = MAX(loss->time_ns, start_ns) - start_ns;
    }
    profile_set_property(profile, PROPERTY_FACT, FACT_FORMAT, "perf script");
}
