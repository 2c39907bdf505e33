#include "record/linux/probes/probes.h"

#include "base/quantity.h"
#include "base/text.h"
#include "os/clock.h"
#include "pipeline/overhead.h"
#include "profile/latency.h"
#include "record/linux/capture/saved_place.h"
#include "record/linux/events/event_parse.h"
#include "record/linux/probes/span_sites.h"
#include "record/linux/probes/tracepoints.h"

_Static_assert((int)MOST_EVENTS <= (int)MOST_PROBED_EVENTS, "each has a count");
_Static_assert((int)MOST_TRACEPOINT_FIELDS <= (int)MOST_OWN_LABELS, "each has a label");

void probes_fini(struct probes *probes)
{
    probed_processes_fini(&probes->processes);
    for (size_t i = 0; i < probes->tracepoint_links.ids.count; i++)
        close(probes->tracepoint_links.ids.items[i]);
    id_list_fini(&probes->tracepoint_links);
    for (size_t i = 0; i < probes->event_count; i++)
        tracepoint_fields_free(probes->events[i].fields);
    span_tracker_free(probes->spans);
    probe_program_free(probes->program);
    probe_sites_fini(&probes->sites);
    code_files_fini(&probes->files);
}

/* "NAME" or "NAME@FILE", and the files that it may be in. */
struct probe_spec {
    struct buffer name;
    struct binary *named;
    struct binary *const *files;
    size_t file_count;
};

static void probe_spec_fini(struct probe_spec *spec)
{
    buffer_fini(&spec->name);
}

static bool parse_spec(struct probe_spec *spec, struct probes *probes, const char *text,
                       struct error *err)
{
    const char *at = strchr(text, '@');
    buffer_put(&spec->name, text, strcspn(text, "@"));
    if (spec->name.failed)
        return fail_memory(err);
    if (at && !(spec->named = code_files_find(&probes->files, at + 1,
                                              recording_search(probes->recording), err)))
        return false;
    spec->files = at ? &spec->named : probes->files.list.items;
    spec->file_count = at ? 1 : probes->files.list.count;
    return true;
}

/* Without a name, it only adds a file whose marks are wanted. */
static bool find_span(struct probes *probes, const char *text, uint16_t span, struct error *err)
{
    SCOPED(probe_spec) spec = {0};
    SCOPED(probed_function) function = {0};
    return parse_spec(&spec, probes, text, err) &&
           (*text == '@' || (probed_function_find(&function, buffer_text(&spec.name), spec.files,
                                                  spec.file_count, err) &&
                             span_sites_add(&probes->sites, &function, span, &probes->files, err)));
}

static bool find_tracepoint(struct probed_event *event, struct error *err)
{
    SCOPED(buffer) format = {0};
    if (strchr(event->name, ':') != strrchr(event->name, ':'))
        return fail(err, "a tracepoint takes no modifiers; write '%s' as SUBSYSTEM:NAME",
                    event->name);
    if (!tracepoint_read_format(&format, event->name, err))
        return false;
    errno = 0;
    if ((event->fields = tracepoint_fields_new(cursor_over(format.bytes, format.size))))
        return true;
    return errno == ENOMEM
               ? fail_memory(err)
               : fail(err, "cannot make sense of the tracepoint %s; choose another", event->name);
}

static bool find_event(struct probes *probes, const char *name, struct error *err)
{
    struct probed_event *event = &probes->events[probes->event_count++];
    const union probe_cookie cookie = {.is.event = (uint8_t)probes->event_count};
    bool is_call = text_starts_with(name, CALL_PREFIX);
    event->name = name;
    if (!is_call && !text_starts_with(name, USDT_PREFIX))
        return find_tracepoint(event, err);
    SCOPED(probe_spec) spec = {0};
    SCOPED(probed_function) function = {0};
    if (!parse_spec(&spec, probes, strchr(name, ':') + 1, err))
        return false;
    const char *own = buffer_text(&spec.name);
    if (!*own)
        return fail(err, "the event '%s' names nothing; write call:FUNCTION or usdt:PROVIDER:NAME",
                    name);
    if (!is_call)
        return probe_sites_add_usdt(&probes->sites, own, cookie, spec.files, spec.file_count, err);
    bool is_found = probed_function_find(&function, own, spec.files, spec.file_count, err);
    for (size_t i = 0; is_found && i < function.copies.count; i++)
        probe_sites_add(&probes->sites, function.binary, function.copies.items[i]->address, 0,
                        cookie);
    return is_found;
}

/* The first that was asked for; or NULL. */
static const char *first_probe(const struct linux_options *options)
{
    for (size_t i = 0; i < MOST_EVENTS && options->events[i].name; i++)
        if (event_is_probe(options->events[i].name))
            return options->events[i].name;
    return options->spans.count ? options->spans.words[0] : NULL;
}

/* The message is only the reason, with its cure. */
static bool can_probe(const struct evlist *evlist, struct error *err)
{
    if (evlist->rings.method == METHOD_BPF && evlist->scope != SAMPLE_THREADS)
        return true;
    const struct error *why =
        evlist->rings.no_bpf.kind ? &evlist->rings.no_bpf : &evlist->rings.no_filter;
    if (!why->kind)
        return fail(
            err, "probes go with the method bpf on whole CPUs; leave out --method and --no-cgroup");
    return fail(err, "%s%s", why->message, why->system_code == EPERM ? "; use sudo" : "");
}

static bool find_all(struct probes *probes, const struct linux_options *options, struct error *err)
{
    if (options->workload)
        code_files_add_libraries(&probes->files, options->workload,
                                 recording_search(probes->recording));
    for (size_t i = 0; i < MOST_EVENTS && options->events[i].name; i++)
        if (event_is_probe(options->events[i].name) &&
            !find_event(probes, options->events[i].name, err))
            return false;
    for (size_t i = 0; i < options->spans.count; i++)
        if (!find_span(probes, options->spans.words[i], (uint16_t)i, err))
            return false;
    return true;
}

static struct probe_config config_for(const struct evlist *evlist, const struct target *target)
{
    if (evlist->scope != SAMPLE_CPUS)
        return (struct probe_config){.scope = SCOPE_MARKED};
    return (struct probe_config){target->cgroup_id,
                                 target->cgroup_id ? SCOPE_CGROUP : SCOPE_EVERYTHING};
}

static bool attach_tracepoints(struct probes *probes, struct error *err)
{
    for (size_t i = 0; i < probes->event_count; i++) {
        const struct tracepoint_fields *fields = probes->events[i].fields;
        if (!fields)
            continue;
        /* A system call's BPF program is given the arguments alone, on the kernel's stack. */
        bool is_whole = !text_starts_with(probes->events[i].name, "syscalls:");
        const union probe_cookie cookie = {
            .is = {.event = (uint8_t)(i + 1),
                   (uint16_t)MIN(tracepoint_record_bytes(fields, is_whole), MOST_FIELD_BYTES)}};
        if (!probe_program_attach_tracepoint(probes->program, tracepoint_id(fields), cookie,
                                             &probes->tracepoint_links))
            return fail_errno(err, "cannot attach to the tracepoint %s", probes->events[i].name);
    }
    return true;
}

/* A descendant that began after the target was listed, but before the sampling, has no record. */
static bool add_first_processes(struct probed_processes *processes, const struct target *target,
                                bool with_descendants)
{
    SCOPED(id_list) all = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < target->processes.ids.count; i++)
        ok = vector_push(&all.ids, target->processes.ids.items[i]);
    ok = ok && (!with_descendants || descendants_append(&all));
    for (size_t i = 0; ok && i < all.ids.count; i++)
        ok = probed_processes_add(processes, all.ids.items[i]);
    return ok;
}

static bool attach_sites(struct probes *probes, const struct linux_options *options,
                         const struct target *target, struct error *err)
{
    if (!probes->sites.list.count)
        return true;
    if (target->cgroup_id &&
        !probe_program_attach_moves(probes->program, &probes->tracepoint_links))
        return fail_errno(err, "cannot watch for processes that join the cgroup");
    probes->processes = (struct probed_processes){probes->program, target};
    bool ok = options->everything ? probed_processes_add(&probes->processes, -1)
                                  : add_first_processes(&probes->processes, target,
                                                        options->children && options->pid_count);
    probes->processes.program = options->everything ? NULL : probes->program;
    return ok || fail_errno(err, "cannot set probes in %s",
                            binary_facts(probes->sites.list.items->binary)->path);
}

static void describe(struct probes *probes, const struct linux_options *options,
                     const struct target *target)
{
    struct profile *profile = recording_profile(probes->recording);
    for (struct probed_event *event = probes->events; event < probes->events + probes->event_count;
         event++) {
        event->event = profile_intern_event(
            profile, (struct event){profile_intern_string(profile, event->name),
                                    profile_intern_string(profile, UNIT_COUNT),
                                    .shown = event->name == options->events->name});
        event->latest.pid = target->processes.ids.count ? target->processes.ids.items[0] : 0;
    }
}

static void warn_of_marks(const struct probes *probes, const struct error *why)
{
    SCOPED(buffer) text = {0};
    buffer_printf(&text, "the marks of %s are not recorded: %s",
                  binary_facts(probes->sites.list.items->binary)->path, why->message);
    recording_note(probes->recording, "marks", buffer_text(&text));
}

static bool fail_same_code(const char *one, const char *other, struct error *err)
{
    return fail(err, "%s and %s are the same code; give only one", one, other);
}

/* A site has room for one span and one event. */
static bool join_sites(struct probes *probes, const struct linux_options *options,
                       struct error *err)
{
    union probe_cookie rivals[2];
    if (probe_sites_join(&probes->sites, rivals))
        return !probes->sites.failed || fail_memory(err);
    const char *const *spans = options->spans.words;
    return rivals[0].is.event && rivals[1].is.event && rivals[0].is.event != rivals[1].is.event
               ? fail_same_code(probes->events[rivals[0].is.event - 1].name,
                                probes->events[rivals[1].is.event - 1].name, err)
               : fail_same_code(spans[rivals[0].is.span], spans[rivals[1].is.span], err);
}

bool probes_init(struct probes *probes, struct recording *recording, struct pipeline *pipeline,
                 const struct linux_options *options, const struct evlist *evlist,
                 const struct target *target, struct error *err)
{
    const char *asked = first_probe(options);
    struct error why = {0};
    bool is_possible = can_probe(evlist, &why);
    if (asked && !is_possible)
        return fail(err, "cannot probe %s: %s", asked, why.message);
    probes->recording = recording;
    probes->pipeline = pipeline;
    if (asked || evlist->scope != SAMPLE_CPUS)
        code_files_add_target(&probes->files, options, target, recording_search(recording));
    bool is_found = !asked || find_all(probes, options, err);
    if ((asked && !code_files_check(&probes->files, err)) || !is_found)
        return false;
    size_t unmarked = probes->sites.list.count;
    for (size_t i = 0; i < probes->files.list.count; i++)
        probe_sites_add_marks(&probes->sites, probes->files.list.items[i]);
    probes->has_spans = options->spans.count || probes->sites.list.count > unmarked;
    if (probes->has_spans && !is_possible)
        warn_of_marks(probes, &why);
    if (!asked && !(probes->has_spans && is_possible)) {
        code_files_fini(&probes->files);
        return true;
    }
    return join_sites(probes, options, err) &&
           (probes->program = probe_program_load(evlist->rings.program, &probes->sites,
                                                 config_for(evlist, target), err));
}

static bool tell_pipeline(const struct probes *probes)
{
    struct instruments *instruments = pipeline_instruments(probes->pipeline);
    instruments->has_probes = true;
    for (size_t i = 0; i < probes->sites.list.count; i++) {
        const struct probe_site *site = &probes->sites.list.items[i];
        if (!instruments_add_uprobe(instruments, site->binary, site->file_offset))
            return false;
    }
    return true;
}

bool probes_start(struct probes *probes, const struct linux_options *options,
                  const struct target *target, struct error *err)
{
    if (!probes->program)
        return true;
    describe(probes, options, target);
    if (!tell_pipeline(probes))
        return fail_memory(err);
    if (probes->has_spans &&
        !(probes->spans = span_tracker_new(probes->recording, probes->pipeline, options->spans)))
        return fail_memory(err);
    if (!attach_sites(probes, options, target, err))
        return false;
    probes->processes.armed_ns = clock_monotonic_ns();
    return attach_tracepoints(probes, err);
}

void probes_stop(struct probes *probes, int64_t now_ns)
{
    probes->stopped_ns = now_ns;
    for (uint32_t i = 0; i < probes->event_count; i++)
        probes->events[i].final_count = probe_program_count(probes->program, i);
}

void probes_take_sample(struct probes *probes, const struct capture_source *captures,
                        const struct batch_item *item)
{
    const struct probed_sample *probed = batch_report(captures->batch, item);
    if (probed->cookie.is.event - 1U >= probes->event_count)
        return;
    struct probed_event *event = &probes->events[probed->cookie.is.event - 1];
    struct profile *profile = recording_profile(probes->recording);
    struct saved_place place;
    struct raw_sample sample = saved_place_sample(&place, &probed->place);
    struct sample_label labels[MOST_TRACEPOINT_FIELDS];
    size_t count =
        event->fields
            ? tracepoint_labels(event->fields,
                                cursor_over(probed->fields, probed->cookie.is.field_bytes), profile,
                                labels)
            : 0;
    sample.task = event->latest = (struct task){probed->time_ns, probed->pid, probed->tid};
    sample.event = event->event;
    sample.cpu = item->cpu;
    sample.is_of_probe = true;
    sample.weight = (int64_t)probed->count.weight;
    sample.labels =
        span_tracker_labels(probes->spans, profile, sample.task, sample.regs, labels, count);
    if (probed->has_capture)
        capture_attach(&sample, captures, &item->capture);
    pipeline_submit(probes->pipeline, &sample);
    if (probed->count.unsampled)
        pipeline_add_not_sampled(probes->pipeline, sample.task, event->event,
                                 (int64_t)probed->count.unsampled);
    event->given += probed->count.weight + probed->count.unsampled;
}

void probes_pass_over(struct probes *probes, const struct probed_sample *probed)
{
    if (probed->cookie.is.event - 1U >= probes->event_count)
        return;
    struct probed_event *event = &probes->events[probed->cookie.is.event - 1];
    event->given += probed->count.weight + probed->count.unsampled;
    event->earlier_count += probed->count.weight + probed->count.unsampled;
}

static void note_late_processes(const struct probes *probes)
{
    const struct probed_processes *processes = &probes->processes;
    int64_t unseen_ns = probed_processes_unseen_ns(processes);
    if (processes->failure)
        recording_notef(probes->recording, NOTE_LATE_PROBES,
                        "some new processes could not be probed: %s", strerror(processes->failure));
    else if (processes->has_lost_records)
        recording_note(probes->recording, NOTE_LATE_PROBES,
                       "records of forks may have been lost, and then the calls of those "
                       "processes are missing");
    else if (processes->has_unlisted)
        recording_note(probes->recording, NOTE_LATE_PROBES,
                       "not all of the cgroup's processes could be listed, as in another PID "
                       "namespace or a threaded cgroup, and the calls of those are missing");
    else if (processes->has_joined)
        recording_note(probes->recording, NOTE_LATE_PROBES,
                       "processes joined the cgroup, and any calls before they were probed are "
                       "missing");
    else if (unseen_ns)
        recording_notef(probes->recording, NOTE_LATE_PROBES,
                        "new processes were probed up to %s after they began, and any calls "
                        "before that are missing",
                        quantity_duration((double)unseen_ns).text);
}

void probes_conclude(struct probes *probes, int64_t end_ns, bool is_last)
{
    if (!probes->program)
        return;
    if (is_last) {
        end_ns = MIN(probes->stopped_ns, recording_deadline_ns(probes->recording));
        span_tracker_finish(probes->spans, end_ns);
    }
    for (uint32_t i = 0; i < probes->event_count; i++) {
        struct probed_event *event = &probes->events[i];
        /* What a cut leaves over goes into the next interval's samples. */
        uint64_t count = MAX(is_last ? event->final_count : 0, event->given);
        event->latest.time_ns = end_ns;
        if (count > event->given)
            pipeline_add_not_sampled(probes->pipeline, event->latest, event->event,
                                     (int64_t)(count - event->given));
        recording_profile(probes->recording)->events.items[event->event].counted =
            pipeline_has_paused(probes->pipeline) ? 0 : (int64_t)(count - event->earlier_count);
        event->earlier_count = count;
    }
    note_late_processes(probes);
}
