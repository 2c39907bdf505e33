/* Passes the records to the pipeline, in timestamp order. */
#include "base/numbers.h"
#include "format/common/import.h"
#include "format/perf_data/perf_reader.h"

/* For files without features. perf asks for all the registers that a family has. */
static enum arch guess_arch(const struct perf_layout *layout)
{
    return layout->user_regs_mask == UINT64_C(0xff0fff)      ? ARCH_X86_64
           : layout->user_regs_mask == UINT64_C(0xffff)      ? ARCH_X86
           : layout->user_regs_mask == UINT64_C(0x1ffffffff) ? ARCH_ARM64
                                                             : arch_of_host();
}

static void set_origin(struct perf_reader *reader, int64_t time_ns)
{
    reader->has_origin = true;
    pipeline_set_origin(reader->pipeline, time_ns);
    if (reader->wall_minus_clock_ns)
        reader->profile->wall_start_ns = add_saturating(time_ns, reader->wall_minus_clock_ns);
}

static bool add_sample(struct perf_reader *reader, struct perf_event *event)
{
    struct perf_sample *decoded = &reader->sample;
    if (!event->in_profile)
        perf_events_publish(&reader->events, event, reader->profile);
    if (reader->profile->failure)
        return true;
    decoded->sample.event = event->id;
    if (event->fields) {
        struct sample_label labels[MOST_TRACEPOINT_FIELDS];
        size_t count = tracepoint_labels(event->fields, decoded->raw, reader->profile, labels);
        decoded->sample.labels = profile_intern_labels(reader->profile, labels, count);
    }
    if (decoded->deferred)
        return deferred_samples_hold(&reader->deferred, reader->pipeline, &decoded->sample,
                                     decoded->cookie);
    pipeline_submit(reader->pipeline, &decoded->sample);
    return true;
}

/* Each counter that has moved since its last reading gets a sample of that weight. An inherited
 * one counts for each thread apart. */
static bool add_counter_samples(struct perf_reader *reader, const struct perf_layout *layout)
{
    struct raw_sample *sample = &reader->sample.sample;
    for (struct perf_count count; perf_sample_next_count(&reader->sample, layout, &count);) {
        uint32_t tid = layout->flags & PERF_INHERITED ? (uint32_t)sample->task.tid : 0;
        struct map_entry *last = map_put(&reader->totals, count.id ^ id_pair(tid, 0));
        if (!last)
            return false;
        /* A total that falls belongs to a new thread with an old one's id. */
        uint64_t gain = count.total - (count.total >= last->number ? last->number : 0);
        last->number = count.total;
        sample->weight = (int64_t)MIN(gain, INT64_MAX);
        struct perf_event *member = perf_events_find(&reader->events, count.id);
        reader->damaged_records += !member;
        if (member && gain && !add_sample(reader, member))
            return false;
    }
    return true;
}

static bool replay_sample(struct perf_reader *reader, struct perf_event *event,
                          struct perf_record record)
{
    const struct perf_layout *layout = &event->layout;
    const struct raw_sample *sample = &reader->sample.sample;
    if (!perf_sample_decode(&reader->sample, layout, reader->profile->arch, record)) {
        reader->damaged_records++;
        return true;
    }
    if (!reader->has_origin)
        set_origin(reader, sample->task.time_ns);
    if (sample->in_kernel ||
        (sample->callchain_length && *sample->callchain == PERF_CONTEXT_KERNEL))
        recorded_kernel_begin_search(&reader->kernel, reader->profile);
    if (layout->sample_type & PERF_SAMPLE_READ && layout->read_format & PERF_FORMAT_ID)
        return add_counter_samples(reader, layout);
    return add_sample(reader, event);
}

static bool replay_deferred_chain(struct perf_reader *reader, const struct perf_layout *layout,
                                  struct perf_record record)
{
    struct perf_deferred_chain chain;
    struct cursor in = perf_record_body(record);
    cursor_seek(&in, (uint64_t)record.size - layout->trailer_size + sizeof(uint32_t));
    int32_t tid = (int32_t)cursor_u32(&in);
    if (!in.failed && perf_deferred_chain_decode(&chain, record))
        return deferred_samples_release(&reader->deferred, reader->pipeline, tid, &chain);
    reader->damaged_records++;
    return true;
}

static void replay_kernel_symbol(struct perf_reader *reader, struct perf_record record)
{
    struct cursor in = perf_record_body(record);
    uint64_t start = cursor_u64(&in);
    cursor_skip(&in, sizeof(uint32_t) + sizeof(uint16_t)); /* size, kind */
    bool removed = cursor_u16(&in) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
    const char *name = cursor_string(&in);
    reader->damaged_records += in.failed;
    if (!in.failed && !removed)
        recorded_kernel_note_code(&reader->kernel, start, name);
}

/* False when memory runs out. */
static bool replay_kernel_record(struct perf_reader *reader, struct perf_event *event,
                                 struct perf_record record)
{
    const struct perf_layout *layout = &event->layout;
    if (record.type == PERF_RECORD_SAMPLE)
        return replay_sample(reader, event, record);
    if (record.type == RECORD_CALLCHAIN_DEFERRED)
        return replay_deferred_chain(reader, layout, record);
    if (record.type == PERF_RECORD_KSYMBOL)
        replay_kernel_symbol(reader, record);
    struct perf_side_band side_band;
    if (!perf_record_side_band(layout, record, &side_band)) {
        reader->damaged_records++;
        return true;
    }
    /* A thread that exits never returns to user code, so no chain will come for its samples. */
    if (record.type == PERF_RECORD_EXIT &&
        !deferred_samples_release(&reader->deferred, reader->pipeline, side_band.task.tid, NULL))
        return false;
    if (side_band.mapping.path && side_band.task.pid == KERNEL_PID)
        recorded_kernel_note_mapping(&reader->kernel, &side_band.mapping);
    perf_feed_record(&reader->feed, &side_band);
    return true;
}

static bool replay(struct perf_reader *reader, struct perf_record record, struct error *err)
{
    struct perf_event *event = perf_events_owner(&reader->events, record);
    if (!event) {
        reader->damaged_records++;
        return true;
    }
    if (!reader->knows_arch)
        reader->profile->arch = guess_arch(&event->layout);
    reader->knows_arch = true;
    return replay_kernel_record(reader, event, record) || fail_memory(err);
}

static bool read_and_replay(struct perf_reader *reader, const struct order_item *item,
                            struct error *err)
{
    uint8_t *bytes = pipeline_buffer(reader->pipeline, item->size);
    if (!bytes)
        return fail_memory(err);
    ssize_t got = perf_queue_read(&reader->queue, item, bytes);
    if (got < 0)
        return fail_errno(err, "cannot read %s", input_name(reader->input));
    reader->shrank |= got != item->size;
    return got != item->size ||
           replay(reader, perf_record_trimmed(bytes, item->size, reader->big_endian), err);
}

static bool replay_item(struct perf_reader *reader, const struct order_item *item,
                        struct error *err)
{
    struct perf_window *window =
        item->tag == IN_FILE ? perf_windows_find(&reader->windows, item->offset, item->size) : NULL;
    if (!window)
        return read_and_replay(reader, item, err);
    const uint8_t *bytes = window->view.bytes.bytes + (item->offset - window->view.offset);
    bool ok = replay(reader, perf_record_trimmed(bytes, item->size, reader->big_endian), err);
    window->mark = pipeline_mark(reader->pipeline);
    return ok;
}

static bool is_within_limits(const struct perf_reader *reader, struct error *err)
{
    uint64_t limit = reader->options->expansion_limit;
    if ((reader->zstd || input_is_compressed(reader->input)) &&
        MAX(expanded_bytes(reader->profile), perf_queue_size(&reader->queue)) > limit)
        return fail_expansion(reader->input, limit, err);
    return profile_check(reader->profile, err);
}

bool perf_replay_due(struct perf_reader *reader, struct error *err)
{
    for (struct order_item item; is_within_limits(reader, err);) {
        if (!perf_queue_take(&reader->queue, &item))
            return true;
        if (!replay_item(reader, &item, err))
            break;
    }
    return false;
}

bool perf_replay_end(struct perf_reader *reader, struct error *err)
{
    perf_queue_end(&reader->queue);
    if (!perf_replay_due(reader, err))
        return false;
    perf_feed_finish(&reader->feed);
    if (!deferred_samples_release_all(&reader->deferred, reader->pipeline))
        return fail_memory(err);
    pipeline_flush(reader->pipeline);
    return is_within_limits(reader, err);
}
