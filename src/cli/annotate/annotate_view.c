#include "cli/annotate/annotate_view.h"

enum { TAB_COLUMNS = 4 };

void annotation_print_shares(struct output *out, const struct annotation *annotation,
                             const struct tally_row *spot)
{
    struct quantity self = {""}, total = {""};
    if (spot && cost_is_some(spot->self))
        self = cost_share(spot->self, annotation->total);
    if (spot && cost_is_some(spot->total))
        total = cost_share(spot->total, annotation->total);
    output_printf(out, "%7s %7s", self.text, total.text);
}

void output_source_line(struct output *out, const char *line)
{
    SCOPED(buffer) spaced = {0};
    for (; *line; line++) {
        if (*line == '\t')
            buffer_printf(&spaced, "%*s", (int)(TAB_COLUMNS - spaced.size % TAB_COLUMNS), "");
        else
            buffer_put_byte(&spaced, (uint8_t)*line);
    }
    output_safe_text(out, buffer_text(&spaced));
    if (spaced.failed)
        output_buffer(out, &spaced);
}
