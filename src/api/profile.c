/* Opening, selecting and exporting. */
#include "api/api.h"
#include "engine/export.h"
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

/* Takes over a prepared profile, even on failure. */
static struct cairn_profile *wrap(struct profile *model, struct error *err)
{
    AUTO(profile) *owned = model;
    if (!owned)
        return NULL;
    AUTO(cairn_profile) *profile = calloc(1, sizeof *profile);
    if (!profile)
        return as_null(fail_memory(err));
    profile->model = TAKE(owned);
    return describe_functions(profile, err) ? TAKE(profile) : NULL;
}

struct cairn_profile *api_profile_new(struct cairn_context *context, struct profile *model,
                                      const struct selection *selection)
{
    struct error *err = &context->error;
    AUTO(profile) *owned = model;
    struct open_options options = {0};
    if (selection)
        options = (struct open_options){.selection = *selection, .monitor = &context->monitor};
    bool ok = owned && profile_finalize(owned, err) && engine_prepare(owned, &options, err);
    return ok ? wrap(TAKE(owned), err) : NULL;
}

void cairn_profile_free(struct cairn_profile *profile)
{
    if (!profile)
        return;
    profile_free(profile->model);
    free(profile->functions);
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
    struct open_options read = {.monitor = &context->monitor, .inputs = &inputs};
    if (!api_begin(context, "opening") || !api_check_path(path, err) ||
        !api_read_search(&read.search, options, err))
        return api_end_with(context, NULL);
    struct cairn_profile *opened = wrap(engine_open(&path, 1, &read, err), err);
    return api_end_with(context, with_inputs(context, opened, &inputs));
}

struct cairn_profile *cairn_select(struct cairn_context *context,
                                   const struct cairn_profile *profile,
                                   const struct cairn_selection *selection)
{
    struct error *err = &context->error;
    struct cairn_selection given = {0};
    if (!api_begin_on(context, profile, "selecting") ||
        !api_read_struct(&given, sizeof given, selection, err) ||
        !api_check_flags(given.flags, CAIRN_NO_INLINE | CAIRN_NO_KERNEL | CAIRN_NO_IDLE, err))
        return api_end_with(context, NULL);
    struct selection own = {
        .events = api_words(given.events),
        .processes = api_words(given.processes),
        .threads = api_words(given.threads),
        .focus = api_words(given.focus),
        .ignore = api_words(given.ignore),
        .hide = api_words(given.hide),
        .from = given.from,
        .to = given.to,
        .no_inline = given.flags & CAIRN_NO_INLINE,
        .no_kernel = given.flags & CAIRN_NO_KERNEL,
        .no_idle = given.flags & CAIRN_NO_IDLE,
    };
    struct cairn_profile *selected =
        api_profile_new(context, profile_copy(profile->model, err), &own);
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
    return api_end(
        context, found && engine_export(profile->model, found, path, &profile->inputs, &own, err));
}

bool cairn_export(struct cairn_context *context, const struct cairn_profile *profile,
                  const char *format, const char *path)
{
    return cairn_export_with(context, profile, format, path, NULL);
}
