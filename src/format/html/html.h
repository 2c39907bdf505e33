/* The viewer: one page that holds a profile and the code that shows it. See docs/viewer.md. */
#pragma once

#include "analysis/diff/runs.h"
#include "format/format.h"

struct html_diff {
    const struct diff_runs *runs;
    bool shares_only;
};

extern const struct format format_html;

/* The caller commits `out`. Called directly, it writes a private page: see format_write(). */
bool html_write(const struct profile *profile, struct output *out,
                const struct write_options *options, struct error *err);
/* All runs pass through profile_for_sharing(). */
bool html_write_diff(const struct html_diff *diff, struct output *out,
                     const struct write_options *options, struct error *err);
