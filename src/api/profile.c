/* Opening, selecting and exporting. */
#include "api/api.h"
#include "engine/export.h"
#include "profile/heap_events.h"
#include "profile/merge.h"

_Static_assert((int)CAIRN_CODE_KERNEL == CODE_KERNEL && (int)CAIRN_CODE_JIT == CODE_JIT &&
                   (int)CAIRN_CODE_MARKER == CODE_MARKER && (int)CAIRN_CODE_MANAGED == CODE_MANAGED,
               "the public kinds of code are the model's");

_Static_assert((int)CAIRN_INCLUDE_ARGUMENTS == INCLUDE_ARGUMENTS &&
                   (int)CAIRN_INCLUDE_SOURCE == INCLUDE_SOURCE &&
                   (int)CAIRN_INCLUDE_OBJECTS == INCLUDE_OBJECTS,
               "the public flags of an export are the filter's");

DEFINE_AUTO(cairn_profile);

static bool describe_functions(struct cairn_profile *profile, struct error *err)
{
    const struct profile *model = profile->model;
    profile->functions = array_new(model->functions.count, sizeof *profile->functions);
    if (!profile->functions)
        return fail_memory(err);
    for (function_id id = 0; id < model->functions.count; id++) {
        const struct function *function = &model->functions.items[id];
        profile->functions[id] = (struct cairn_function){
            .name = profile_text(model, function->name),
            .linkage_name = profile_text(model, function->linkage_name),
            .module = profile_text(model, model->modules.items[function->module].path),
            .file = profile_text(model, function->file),
        };
    }
    for (location_id id = 1; id < model->locations.count; id++) {
        const struct location *location = &model->locations.items[id];
        for (frame_id frame = location->frame; frame; frame = model->frames.items[frame].outer)
            profile->functions[model->frames.items[frame].function].code =
                location->kind < CODE_KIND_COUNT ? location->kind : CAIRN_CODE_UNKNOWN;
    }
    return true;
}

static bool describe_labels(struct cairn_profile *profile, struct error *err)
{
    const struct profile *model = profile->model;
    profile->labels = array_new(model->labels.count, sizeof *profile->labels);
    if (!profile->labels)
        return fail_memory(err);
    for (label_id id = 1; id < model->labels.count; id++) {
        const struct sample_label *label = &model->labels.items[id];
        profile->labels[id] =
            (struct cairn_label){profile_text(model, label->key), profile_text(model, label->text),
                                 label->number, label->kind == LABEL_NUMBER};
    }
    return true;
}

static bool describe(struct cairn_profile *profile, struct error *err)
{
    return describe_functions(profile, err) && describe_labels(profile, err);
}

static struct profile *selected_copy(const struct profile *model, const struct selection *selection,
                                     const struct monitor *monitor, struct error *err)
{
    AUTO(profile) *copy = profile_copy(model, err);
    const struct open_options options = {.selection = *selection, .monitor = monitor};
    bool ok = copy && profile_finalize(copy, err) && engine_prepare(copy, &options, err);
    return ok ? TAKE(copy) : NULL;
}

/* Takes over a profile that was prepared with its heap's history, even on failure. */
static struct cairn_profile *wrap(struct profile *model, struct error *err)
{
    AUTO(profile) *owned = model;
    if (!owned)
        return NULL;
    AUTO(cairn_profile) *profile = calloc(1, sizeof *profile);
    if (!profile)
        return as_null(fail_memory(err));
    if (heap_events_find(owned).ids[PEAK_SPACE] == NO_EVENT) {
        profile->model = TAKE(owned);
    } else {
        profile->history = TAKE(owned);
        profile->model = selected_copy(profile->history, &(struct selection){0}, NULL, err);
    }
    return profile->model && describe(profile, err) ? TAKE(profile) : NULL;
}

struct cairn_profile *api_profile_new(struct cairn_context *context, struct profile *model)
{
    struct error *err = &context->error;
    AUTO(profile) *owned = model;
    const struct open_options options = {.selection.keeps_heap_history = true};
    bool ok = owned && profile_finalize(owned, err) && engine_prepare(owned, &options, err);
    return ok ? wrap(TAKE(owned), err) : NULL;
}

void cairn_profile_free(struct cairn_profile *profile)
{
    if (!profile)
        return;
    profile_free(profile->model);
    profile_free(profile->history);
    free(profile->functions);
    free(profile->labels);
    file_set_fini(&profile->inputs);
    free(profile);
}

function_id api_function_id(const struct cairn_profile *profile,
                            const struct cairn_function *function)
{
    size_t index = ((uintptr_t)function - (uintptr_t)profile->functions) / sizeof *function;
    return index < profile->model->functions.count ? (function_id)index : 0;
}

const char *cairn_profile_unit(const struct cairn_profile *profile)
{
    return profile_text(profile->model, profile_shown_event(profile->model)->unit);
}

const char *cairn_profile_event(const struct cairn_profile *profile, size_t index)
{
    const struct profile *model = profile->model;
    return index < model->events.count ? profile_text(model, model->events.items[index].name)
                                       : NULL;
}

static struct cairn_profile *with_inputs(struct cairn_context *context, struct cairn_profile *made,
                                         const struct file_set *inputs)
{
    AUTO(cairn_profile) *profile = made;
    if (!profile)
        return NULL;
    file_set_add_all(&profile->inputs, inputs);
    return profile->inputs.failed ? as_null(fail_memory(&context->error)) : TAKE(profile);
}

struct cairn_profile *cairn_open(struct cairn_context *context, const char *path,
                                 const struct cairn_open_options *options)
{
    struct error *err = &context->error;
    SCOPED(file_set) inputs = {0};
    struct open_options read = {
        .selection.keeps_heap_history = true, .monitor = &context->monitor, .inputs = &inputs};
    if (!api_begin(context, "opening") || !api_check_path(path, err) ||
        !api_read_search(&read.search, options, err))
        return api_end_with(context, NULL);
    struct cairn_profile *opened = wrap(engine_open(&path, 1, &read, err), err);
    return api_end_with(context, with_inputs(context, opened, &inputs));
}

/* What was live, and the peak, depend on the range and the processes. Any other selection picks
 * from the answers that `profile` has. */
static struct cairn_profile *select_from(struct cairn_context *context,
                                         const struct cairn_profile *profile,
                                         struct selection selection)
{
    struct error *err = &context->error;
    AUTO(cairn_profile) *part = calloc(1, sizeof *part);
    if (!part)
        return as_null(fail_memory(err));
    bool settles =
        profile->history && (selection.from || selection.to || selection.processes.count);
    part->model = selected_copy(settles ? profile->history : profile->model, &selection,
                                &context->monitor, err);
    if (!part->model)
        return NULL;
    selection.keeps_heap_history = true;
    if (profile->history &&
        !(part->history = selected_copy(profile->history, &selection, NULL, err)))
        return NULL;
    return describe(part, err) ? TAKE(part) : NULL;
}

struct cairn_profile *cairn_select(struct cairn_context *context,
                                   const struct cairn_profile *profile,
                                   const struct cairn_selection *selection)
{
    struct error *err = &context->error;
    struct cairn_selection given = {0};
    if (!api_begin_on(context, profile, "selecting") ||
        !api_read_struct(&given, sizeof given, selection, err) ||
        !api_check_flags(given.flags,
                         CAIRN_NO_INLINE | CAIRN_NO_KERNEL | CAIRN_NO_IDLE | CAIRN_NO_NATIVE, err))
        return api_end_with(context, NULL);
    if (given.slower_than_ns < 0)
        return api_end_with(
            context, as_null(fail_usage(err, "`slower_than_ns` is negative; use 0 for none")));
    struct selection own = {
        .events = api_words(given.events),
        .processes = api_words(given.processes),
        .threads = api_words(given.threads),
        .focus = api_words(given.focus),
        .ignore = api_words(given.ignore),
        .hide = api_words(given.hide),
        .where = api_words(given.where),
        .spans = api_words(given.spans),
        .slower_than_ns = given.slower_than_ns,
        .from = given.from,
        .to = given.to,
        .no_inline = given.flags & CAIRN_NO_INLINE,
        .no_kernel = given.flags & CAIRN_NO_KERNEL,
        .no_native = given.flags & CAIRN_NO_NATIVE,
        .no_idle = given.flags & CAIRN_NO_IDLE,
    };
    struct cairn_profile *selected = select_from(context, profile, own);
    return api_end_with(context, with_inputs(context, selected, &profile->inputs));
}

bool cairn_export_with(struct cairn_context *context, const struct cairn_profile *profile,
                       const char *format, const char *path,
                       const struct cairn_export_options *options)
{
    struct error *err = &context->error;
    struct cairn_export_options given = {0};
    if (!api_begin_on(context, profile, "exporting") || !api_check_path(path, err) ||
        !api_read_struct(&given, sizeof given, options, err) ||
        !api_check_flags(given.include, INCLUDE_ALL, err))
        return api_end(context, false);
    struct write_options own = {.include = (unsigned)given.include, .monitor = &context->monitor};
    const struct format *found = format_for_output(format, path, err);
    if (!found)
        return api_end(context, false);
    bool as_history =
        profile->history && engine_exports_heap_history(found, !profile->model->is_narrowed);
    return api_end(context, engine_export(as_history ? profile->history : profile->model, found,
                                          path, &profile->inputs, &own, err));
}

bool cairn_export(struct cairn_context *context, const struct cairn_profile *profile,
                  const char *format, const char *path)
{
    return cairn_export_with(context, profile, format, path, NULL);
}
