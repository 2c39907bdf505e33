#include "cli/annotate/annotate_function.h"

#include "cli/annotate/annotate_view.h"
#include "format/common/disassembly.h"
#include "profile/pseudo_frames.h"

static int64_t recorded_ns(const struct profile *profile)
{
    return profile->wall_start_ns ? add_saturating(profile->wall_start_ns, profile->duration_ns)
                                  : 0;
}

static void print_heading(const struct annotation *annotation, struct output *out)
{
    const struct profile *profile = annotation->profile;
    const char *module =
        profile_module_name(profile, profile->functions.items[annotation->function].module);
    figures_print_heading(out, profile);
    output_safe_text(out, profile_function_name(profile, annotation->function));
    output_text(out, *module ? " in " : "");
    output_safe_text(out, module);
    output_printf(out, ": self %s, total %s (%s of all). Shares below are of that total.\n",
                  figures_weight(profile, annotation->self.weight).text,
                  figures_weight(profile, annotation->total.weight).text,
                  cost_share(annotation->total, annotation->whole).text);
}

static void start_json(const struct annotation *annotation, struct json *json)
{
    json_object(json, NULL);
    figures_json_heading(json, annotation->profile);
    json_object(json, "function");
    figures_json_function(json, annotation->profile, annotation->function);
    figures_json_costs(json, annotation->profile, annotation->self, annotation->total);
    json_end_object(json);
}

static bool show(struct annotation *annotation, const struct annotate_view *view,
                 const struct disassembly *instructions, struct error *err)
{
    if (view->json)
        start_json(annotation, view->json);
    else
        print_heading(annotation, view->out);
    if ((view->json || !instructions) && !show_lines(annotation, view, err))
        return false;
    if (instructions)
        show_instructions(instructions, view);
    if (view->json)
        json_end_object(view->json);
    return true;
}

bool annotate_function(struct annotation *annotation, const struct annotate_request *request,
                       struct cli *cli, struct error *err)
{
    const char *name = profile_function_name(annotation->profile, annotation->function);
    if (marker_from_name(name, strlen(name)))
        return fail(err, "%s is a marker, which has no code; name a function", name);
    bool needs_code = request->instructions || !annotation->has_lines;
    AUTO(debug_server) *server = needs_code ? debug_server_new(cli->monitor) : NULL;
    struct binary_options options = {*request->search, cli->monitor, server};
    AUTO(binary) *binary = disassembly_find_code(annotation, &options, needs_code ? err : NULL);
    if (needs_code && !binary)
        return fail_in(err, "%s has no %sinstructions to show", name,
                       annotation->has_lines ? "" : "source lines and no ");
    int64_t built_ns = binary ? binary_facts(binary)->modified_ns : 0;
    const struct profile *profile = annotation->profile;
    SCOPED(source_finder) sources = {profile, request->search,
                                     built_ns ? built_ns : recorded_ns(profile),
                                     profile->functions.items[annotation->function].module};
    struct json json = {.out = cli->out};
    struct annotate_view view = {
        .out = cli->out,
        .json = request->json ? &json : NULL,
        .monitor = cli->monitor,
        .sources = &sources,
        .context = request->context,
        .is_brief = request->is_brief,
    };
    SCOPED(disassembly) code = {annotation, binary};
    if (needs_code && !disassembly_init(&code, cli->monitor, err))
        return false;
    if (!request->instructions && needs_code)
        monitor_warn(cli->monitor,
                     "%s has no source lines, so its instructions are shown; build "
                     "with -g, or give its debug file with --debug-dir",
                     name);
    if (needs_code && annotation->has_lines && !binary_has_lines(binary))
        monitor_warn(cli->monitor,
                     "%s has no debug information, so instructions are shown without lines, and "
                     "with those of any function that %s is inlined in; give its debug file with "
                     "--debug-dir",
                     binary_facts(binary)->path, name);
    return show(annotation, &view, needs_code ? &code : NULL, err);
}
