/* cairn roots: each thread's event loop, and the handlers under it. */
#include <float.h>

#include "base/text.h"
#include "cli/input_options.h"
#include "cli/print_costs.h"
#include "elf/symbols/simplify_name.h"
#include "engine/find_roots.h"
#include "query/standard_library.h"

enum { HOT_FUNCTIONS_PRINTED = 3, SPANS_SUGGESTED = 3, INDENT = 4, COST_WIDTH = 18 };

struct request {
    struct roots_options options;
    uint64_t levels;
    double threshold_percent;
    bool clang_flags, json;
};

struct printer {
    struct output *out;
    const struct profile *profile;
    const struct roots *roots;
    struct buffer line;
    struct json json;
};

static void printer_fini(struct printer *printer)
{
    buffer_fini(&printer->line);
}

static const char *name_of(const struct profile *profile, function_id function)
{
    return function ? profile_function_name(profile, function) : "[unknown]";
}

static void json_function_cost(struct printer *printer, struct tally_row part, struct cost whole)
{
    struct json *json = &printer->json;
    if (part.id) {
        figures_json_function(json, printer->profile, part.id);
    } else {
        json_string(json, "name", name_of(printer->profile, 0));
        json_string(json, "module", "");
    }
    json_int(json, "samples", (int64_t)part.self.count);
    figures_json_weight(json, "weight", printer->profile, part.self.weight);
    json_double(json, "share", cost_fraction(part.self, whole));
}

static void json_function_costs(struct printer *printer, const char *key,
                                const struct tally_row *parts, size_t count, struct cost whole)
{
    json_array(&printer->json, key);
    for (size_t i = 0; i < count; i++) {
        json_object(&printer->json, NULL);
        json_function_cost(printer, parts[i], whole);
        if (parts[i].key.high == HOT_WAIT)
            json_bool(&printer->json, "blocked", true);
        json_end_object(&printer->json);
    }
    json_end_array(&printer->json);
}

/* Recurses no deeper than MOST_ROOT_LEVELS. */
static void json_pump(struct printer *printer, const char *key, const struct pump *pump)
{
    const struct profile *profile = printer->profile;
    struct json *json = &printer->json;
    json_object(json, key);
    json_string(json, "function", name_of(profile, pump->function));
    json_string(json, "module",
                profile_module_name(profile, profile->functions.items[pump->function].module));
    if (pump->threads.count)
        json_int(json, "threads", (int64_t)pump->threads.count);
    json_int(json, "samples", (int64_t)pump->cost.count);
    figures_json_weight(json, "weight", profile, pump->cost.weight);
    json_double(json, "share", cost_fraction(pump->cost, printer->roots->whole));
    json_array(json, "roots");
    for (size_t i = 0; i < pump->roots.count; i++) {
        const struct root *root = &pump->roots.items[i];
        json_object(json, NULL);
        json_function_cost(printer, (struct tally_row){.id = root->function, .self = root->cost},
                           pump->cost);
        json_bool(json, "inlined", root->inlined);
        if (root->via)
            json_string(json, "via", name_of(profile, root->via));
        json_function_costs(printer, "hottest", root->hot, root->hot_count, root->cost);
        if (root->inner)
            json_pump(printer, "dispatch", &printer->roots->pumps.items[root->inner]);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

static void print_json(struct printer *printer)
{
    static const char *const METHODS[] = {"times", "shares", "exact"};
    const struct roots *roots = printer->roots;
    struct json *json = &printer->json;
    json_object(json, NULL);
    figures_json_heading(json, printer->profile);
    json_string(json, "method", METHODS[roots->method]);
    json_int(json, "left_out", (int64_t)roots->left_out.count);
    json_array(json, "pumps");
    for (size_t i = 0; i < roots->loop_count; i++)
        json_pump(printer, NULL, &roots->pumps.items[i]);
    json_end_array(json);
    json_function_costs(printer, "roots", roots->merged.rows.items, roots->merged.rows.count,
                        roots->whole);
    json_end_object(json);
}

/* Writes out `line` as the rest of a line of which `used` columns are taken. */
static void end_line(struct printer *printer, size_t used)
{
    figures_print_fitted(printer->out, buffer_text(&printer->line), used);
    output_char(printer->out, '\n');
    buffer_clear(&printer->line);
}

static void put_threads(struct printer *printer, const struct pump *pump)
{
    const struct profile *profile = printer->profile;
    string_id name = profile->threads.items[pump->threads.items[0]].name;
    bool alike = true;
    for (size_t i = 1; i < pump->threads.count; i++)
        alike = alike && profile->threads.items[pump->threads.items[i]].name == name;
    buffer_printf(&printer->line, " in %s thread%s",
                  quantity_count((int64_t)pump->threads.count).text,
                  pump->threads.count == 1 ? "" : "s");
    if (name)
        buffer_printf(&printer->line, " (%s%s)", profile_text(profile, name), alike ? "" : ", ...");
}

/* A line that is too long loses its middle, which would run the two names together. */
static void put_via(struct printer *printer, const char *via, size_t used)
{
    size_t width = used + printer->line.size + strlen(" (via )") + strlen(via);
    bool fits = !output_is_terminal(printer->out) || width <= terminal_width(STDOUT_FILENO);
    buffer_printf(&printer->line, " (via %s)", fits ? via : "..");
}

static void print_root(struct printer *printer, const struct root *root, struct cost whole,
                       int indent)
{
    const struct profile *profile = printer->profile;
    output_printf(printer->out, "%*s%6s %9s  ", indent, "", cost_share(root->cost, whole).text,
                  figures_weight(profile, root->cost.weight).text);
    buffer_printf(&printer->line, "%s%s", name_of(profile, root->function),
                  root->inlined ? " [i]" : "");
    struct function_facts facts = function_facts_of(profile, root->function);
    if (text_equal(facts.name, "(anonymous)"))
        buffer_printf(&printer->line, " at %s:%u", text_base_name(facts.file), facts.line);
    if (root->via)
        put_via(printer, name_of(profile, root->via), (size_t)indent + COST_WIDTH);
    end_line(printer, (size_t)indent + COST_WIDTH);
    for (size_t i = 0; i < MIN(root->hot_count, HOT_FUNCTIONS_PRINTED); i++) {
        output_printf(printer->out, "%*s%6s  ", indent + COST_WIDTH + 2, "",
                      cost_share(root->hot[i].self, root->cost).text);
        buffer_printf(&printer->line, "%s%s",
                      root->hot[i].key.high == HOT_WAIT ? "blocked in " : "",
                      name_of(profile, root->hot[i].id));
        end_line(printer, (size_t)indent + COST_WIDTH + 10);
    }
}

/* Recurses no deeper than MOST_ROOT_LEVELS. */
static void print_pump(struct printer *printer, const struct pump *pump, int indent)
{
    buffer_printf(&printer->line, "%*s%s %s", indent, "", indent ? "Dispatch" : "Loop",
                  name_of(printer->profile, pump->function));
    if (pump->threads.count && pump->threads.items[0])
        put_threads(printer, pump);
    buffer_printf(&printer->line, ": %s of all",
                  cost_share(pump->cost, printer->roots->whole).text);
    end_line(printer, 0);
    for (size_t i = 0; i < pump->roots.count; i++) {
        const struct root *root = &pump->roots.items[i];
        print_root(printer, root, pump->cost, indent);
        if (root->inner)
            print_pump(printer, &printer->roots->pumps.items[root->inner], indent + INDENT);
    }
}

#define WORD "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789"

/* Not code without a name, and nothing that a shell would take apart. */
static bool is_symbol(const char *name)
{
    return *name && !text_starts_with(name, "0x") && !name[strspn(name, WORD ".$")];
}

/* --span takes a linkage name, or the shortest form of a C++ or Rust name. */
static const char *span_name(const struct profile *profile, const struct function *function)
{
    const char *name = profile_text(profile, function->name);
    SCOPED(buffer) shortest = {0};
    name_shorten(&shortest, profile_text(profile, function->full_name), DETAIL_LEAST);
    bool is_plain = text_equal(name, buffer_text(&shortest)) && !name[strspn(name, WORD ":")];
    return is_plain ? name : profile_text(profile, function->linkage_name);
}

static void suggest_spans(struct printer *printer)
{
    const struct profile *profile = printer->profile;
    const struct pump *pump = printer->roots->pumps.items;
    for (size_t i = 0, count = 0; i < pump->roots.count && count < SPANS_SUGGESTED; i++) {
        const struct root *root = &pump->roots.items[i];
        const struct function *function = &profile->functions.items[root->function];
        const char *symbol = profile_text(profile, function->linkage_name);
        if (root->inlined || !is_symbol(symbol) ||
            !profile->modules.items[function->module].build_id ||
            profile->modules.items[function->module].kind != CODE_USER ||
            function_has_trait(profile, root->function, LIBRARY_STANDARD))
            continue;
        buffer_printf(&printer->line, " --span %s", span_name(profile, function));
        count++;
    }
    if (printer->line.size && profile_property(profile, PROPERTY_FACT, FACT_KERNEL))
        output_printf(printer->out, "\nTo time each call, record with%s\n",
                      buffer_text(&printer->line));
}

static void print_text(struct printer *printer)
{
    const struct roots *roots = printer->roots;
    figures_print_heading(printer->out, printer->profile);
    if (roots->method == ROOTS_BY_SHARES)
        output_text(printer->out, "The profile has no times, so this goes by shares: a phase may "
                                  "pass for a root.\n");
    if (!roots->loop_count)
        output_printf(printer->out, "\nNo event loop was found: %s.\n",
                      roots_why_none(printer->profile, roots));
    for (size_t i = 0; i < roots->loop_count; i++) {
        output_char(printer->out, '\n');
        print_pump(printer, &roots->pumps.items[i], 0);
    }
    if (roots->loop_count)
        suggest_spans(printer);
}

/* Where a root has a dispatch below it, the handlers of that take its place: roots do not nest. */
static bool print_clang_flags(struct printer *printer, const struct monitor *monitor)
{
    const struct profile *profile = printer->profile;
    SCOPED(map) seen = {0};
    for (size_t i = 0; i < printer->roots->pumps.count; i++) {
        const struct pump *pump = &printer->roots->pumps.items[i];
        for (size_t j = 0; j < pump->roots.count; j++) {
            const struct root *root = &pump->roots.items[j];
            string_id symbol = profile->functions.items[root->function].linkage_name;
            struct map_entry *entry = map_put(&seen, symbol);
            if (!entry)
                return false;
            if (root->inner || entry->number++)
                continue;
            if (is_symbol(profile_text(profile, symbol)))
                output_printf(printer->out, "-mllvm -profile-context-root=%s\n",
                              profile_text(profile, symbol));
            else
                monitor_warn(monitor,
                             "%s has no linkage name, and is left out; record a build "
                             "with symbols",
                             name_of(profile, root->function));
        }
    }
    return true;
}

static bool print(struct cli *cli, const struct profile *profile, const struct roots *roots,
                  const struct request *request, struct error *err)
{
    SCOPED(printer) printer = {cli->out, profile, roots, .json = {.out = cli->out}};
    if (!request->clang_flags) {
        (request->json ? print_json : print_text)(&printer);
        return !printer.line.failed || fail_memory(err);
    }
    if (!roots->loop_count)
        monitor_warn(cli->monitor, "no event loop was found: %s", roots_why_none(profile, roots));
    else if (roots->method == ROOTS_BY_SHARES)
        monitor_warn(cli->monitor, "the profile has no times, so the roots go by shares");
    return print_clang_flags(&printer, cli->monitor) || fail_memory(err);
}

static bool check(struct request *request, struct error *err)
{
    if (request->levels > MOST_ROOT_LEVELS)
        return fail_usage(err, "--depth: the limit is %d; use fewer levels", MOST_ROOT_LEVELS);
    if (request->options.exact && (request->levels || request->threshold_percent >= 0))
        return fail_usage(err, "--exact has no depth and no threshold; leave one of them out");
    if (request->clang_flags && request->json)
        return fail_usage(err, "--clang-flags and --json are two forms of output; choose one");
    request->options.levels = (unsigned)request->levels;
    if (request->threshold_percent >= 0)
        request->options.min_share = MAX(request->threshold_percent / 100, DBL_MIN);
    return true;
}

static bool run(struct cli *cli, struct error *err)
{
    struct request request = {.options.monitor = cli->monitor, .threshold_percent = -1};
    const struct option_spec options[] = {
        {"depth", 0, "LEVELS", option_positive, &request.levels,
         "levels of dispatch to follow (1)"},
        {"threshold", 0, "PERCENT", option_percent, &request.threshold_percent,
         "ignore branches with less of their caller's cost (1)"},
        {"exact", 0, NULL, option_flag, &request.options.exact, "apply LLVM's rule to the letter"},
        {"clang-flags", 0, NULL, option_flag, &request.clang_flags,
         "print the options for clang's contextual profiling"},
        {"json", 0, NULL, option_flag, &request.json, "print JSON"},
        {0},
    };
    SCOPED(open_options) source = {.detail = DETAIL_TIMELINE};
    if (!source_parse(&source, cli, options, err) || !check(&request, err))
        return false;
    source.selection.no_inline |= request.clang_flags;
    source.selection.no_kernel |= request.clang_flags;
    AUTO(profile) *profile = source_load(&source, cli, 0, err);
    SCOPED(roots) roots = {0};
    return profile && engine_find_roots(&roots, profile, request.options, &source.search, err) &&
           print(cli, profile, &roots, &request, err);
}

const struct command command_roots = {
    .name = "roots",
    .rank = 80,
    .operands = "[FILE...]",
    .summary = "Find each thread's event loop and its handlers",
    .details =
        "A loop is a function whose callees take turns. Each handler is shown with its share\n"
        "of the loop, and its hottest functions with their shares of the handler.\n\n"
        "  cairn roots --depth 2\n"
        "  clang-19 -O2 $(cairn roots --clang-flags) -c server.c\n",
    .run = run,
};
