/* No text of a profile ever stands in the page's markup: all of it is inside base 64. */
#include "format/html/html.h"

#include <string.h>

#include "base/numbers.h"
#include "format/html/assets.h"
#include "format/html/page_data.h"
#include "format/html/page_profile.h"
#include "symbolize/indirect_call.h"

enum { ROOT_LEVELS = 2 };

/* The policy allows the page's own script and style, by their hashes, and nothing else. */
static void write_head(struct output *out)
{
    output_text(out, "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
                     "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                     "base-uri 'none'; form-action 'none'; img-src data:; script-src 'sha256-");
    output_base64(out, html_script.sha256, sizeof html_script.sha256);
    output_text(out, "'; style-src 'sha256-");
    output_base64(out, html_style.sha256, sizeof html_style.sha256);
    output_text(out, "'\">\n<meta name=\"viewport\" content=\"width=device-width\">\n"
                     "<meta name=\"generator\" content=\"Cairn " CAIRN_VERSION "\">\n"
                     "<title>Cairn</title>\n<link rel=\"icon\" href=\"data:,\">\n<style>");
    output_write(out, html_style.bytes, html_style.size);
    output_text(out, "</style>\n<body>\n<p class=\"notice\">Opening the profile"
                     "<noscript> needs JavaScript</noscript>&hellip;</p>\n");
}

static void write_block(struct output *out, const char *id, const struct buffer *block)
{
    output_printf(out, "<script type=\"application/octet-stream\" id=\"%s\">", id);
    output_base64(out, block->bytes, block->size);
    output_text(out, "</script>\n");
}

/* A command is shown without its program's folder. */
static const char *title_of(const struct profile *page, const struct write_options *options)
{
    const char *title = export_title(page, options);
    const char *slash = options->title ? NULL : memrchr(title, '/', strcspn(title, " "));
    return slash && slash[1] ? slash + 1 : title;
}

static bool write_members(const struct html_content *content, struct json *json,
                          const struct write_options *options, struct error *err)
{
    json_string(json, "title", title_of(content->page, options));
    html_write_facts(content->page, json);
    if (content->changes) {
        html_write_changes(content->changes, json);
        return true;
    }
    html_write_pumps(content->roots, json);
    return !(options->include & INCLUDE_SOURCE) ||
           (html_write_sources(content->profile, content->page, json, options, err) &&
            html_write_listings(content, json, options, err));
}

static bool write_page(const struct html_content *content, struct output *out,
                       const struct write_options *options, struct error *err)
{
    SCOPED(buffer) facts = {0}, columns = {0}; /* both gzipped */
    AUTO(output) *facts_out = output_to_memory(&facts, err);
    if (!facts_out)
        return false;
    output_start_gzip(facts_out);
    struct json json = {facts_out};
    json_object(&json, NULL);
    if (!write_members(content, &json, options, err) ||
        !monitor_step(options->monitor, "writing the page", 0, 0, err) ||
        !html_write_columns(content->page, &columns, &json, err))
        return false;
    json_end_object(&json);
    if (!output_commit(facts_out, err))
        return false;

    write_head(out);
    write_block(out, "facts", &facts);
    write_block(out, "columns", &columns);
    output_text(out, "<script>");
    output_write(out, html_script.bytes, html_script.size);
    output_text(out, "</script>\n</body>\n</html>\n");
    return true;
}

static void html_roots_fini(struct html_roots *found)
{
    roots_fini(&found->roots);
    page_profile_ids_fini(&found->ids);
}

/* Gives the loops the page's threads, each of which may stand for many. */
static bool use_page_threads(struct html_roots *found, const struct profile *page,
                             struct error *err)
{
    AUTO_FREE const struct pump **listed_in = array_new(page->threads.count, sizeof *listed_in);
    for (size_t index = 0; listed_in && index < found->roots.loop_count; index++) {
        struct pump *pump = &found->roots.pumps.items[index];
        size_t kept = 0;
        for (size_t i = 0; i < pump->threads.count; i++) {
            thread_id thread = found->ids.threads[pump->threads.items[i]];
            if (listed_in[thread] != pump)
                pump->threads.items[kept++] = thread;
            listed_in[thread] = pump;
        }
        pump->threads.count = kept;
    }
    return listed_in || fail_memory(err);
}

bool html_write(const struct profile *profile, struct output *out,
                const struct write_options *options, struct error *err)
{
    SCOPED(html_roots) found = {0};
    struct roots_options wanted = {.levels = ROOT_LEVELS,
                                   .monitor = options->monitor,
                                   .is_pointer_call = call_is_through_pointer,
                                   .context = &options->search};
    SCOPED(html_listed) listed = {0};
    if (!roots_init(&found.roots, profile, &wanted, err) ||
        (options->include & INCLUDE_SOURCE && !html_listed_init(&listed, profile, err)))
        return false;
    AUTO(profile) *page = page_profile_new(profile, listed.marks, &found.ids, err);
    return page && use_page_threads(&found, page, err) &&
           write_page(&(struct html_content){page, profile, &found, &listed}, out, options, err);
}

static void html_changes_fini(struct html_changes *changes)
{
    diff_fini(&changes->by_self);
    diff_fini(&changes->by_total);
    free(changes->matched);
}

static void put_side(struct buffer *title, const struct diff_runs *runs, enum side side)
{
    buffer_put_text(title, diff_runs_first(runs, side)->name);
    if (runs->count[side] > 1)
        buffer_printf(title, " and %zu more", runs->count[side] - 1);
}

static bool write_diff(const struct html_diff *diff, struct output *out,
                       const struct write_options *options, struct error *err)
{
    SCOPED(html_changes) changes = {0};
    const struct diff_options by_self = {.shares_only = diff->shares_only};
    const struct diff_options by_total = {.compared = DIFF_TOTAL, .shares_only = diff->shares_only};
    if (!diff_init(&changes.by_self, diff->runs, by_self, err) ||
        !diff_init(&changes.by_total, diff->runs, by_total, err))
        return false;
    const struct function_match *match = &changes.by_self.match;
    changes.matched = array_new(match->rows.count, sizeof *changes.matched);

    SCOPED(buffer) title = {0};
    put_side(&title, diff->runs, BEFORE);
    buffer_put_text(&title, " \u2192 ");
    put_side(&title, diff->runs, AFTER);
    struct write_options titled = *options;
    titled.title = options->title ? options->title : buffer_text(&title);
    if (title.failed || !changes.matched)
        return fail_memory(err);
    AUTO(profile) *page = page_profile_of_diff(diff->runs, match, changes.matched, err);
    return page && write_page(&(struct html_content){page, .changes = &changes}, out, &titled, err);
}

bool html_write_diff(const struct html_diff *diff, struct output *out,
                     const struct write_options *options, struct error *err)
{
    SCOPED(diff_runs) runs = {0};
    for (size_t i = 0; i < diff->runs->all.count; i++) {
        const struct diff_run *run = &diff->runs->all.items[i];
        if (!diff_runs_add(&runs, run->side,
                           profile_for_sharing(run->profile, options->include, err), run->name,
                           err))
            return false;
    }
    return write_diff(&(struct html_diff){&runs, diff->shares_only}, out, options, err);
}

const struct format format_html = {
    .name = "html",
    .endings = (const char *const[]){".html", ".htm", NULL},
    .detail = DETAIL_TIMELINE,
    .write = html_write,
};
