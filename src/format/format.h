/*
 * The table of file formats. Each folder src/format/NAME that holds a NAME.c defines
 * `const struct format format_NAME`, and the build puts it in the table.
 *
 * Writers are reached only through format_write(), which gives them what the sharing filter leaves.
 */
#pragma once

#include "base/monitor.h"
#include "elf/search/code_search.h"
#include "format/sharing.h"
#include "io/input.h"
#include "io/output.h"
#include "os/file_set.h"
#include "profile/detail.h"

struct read_options {
    struct code_search search;
    bool no_inline; /* the caller wants symbols only, so debug information need not be read */
                    /* As in a selection that will follow: what lies outside may be missing. */
    const char *from, *to;
    const char *const *events; /* the patterns of that selection, if it chooses events */
    size_t event_count;
    struct word_list processes, threads; /* likewise: samples of other tasks may be missing */
    enum detail detail;                  /* a reader may fold the samples that far */
    /* Unless NULL, profile_load() may set it to what `from` and `to` mean, and fold by that. */
    struct wall_range *range;
    uint64_t expansion_limit; /* never 0 by the time a format sees it */
    const struct monitor *monitor;
    struct file_set *inputs; /* unless NULL, profile_load() adds the files that it is given */
};

struct write_options {
    const char *title;  /* NULL for one made from the profile */
    bool count;         /* numbers of samples in place of weights */
    unsigned include;   /* enum include */
    const char *module; /* a PATTERN, for formats that hold one module; NULL for the main program */
    bool has_range;     /* only ELF addresses from range_start up to, not including, range_end */
    uint64_t range_start, range_end;
    struct code_search search;
    const struct monitor *monitor;
};

/* The title that was asked for, or else what was recorded. Borrowed, and never empty. */
static inline const char *export_title(const struct profile *profile,
                                       const struct write_options *options)
{
    const char *title =
        options->title ? options->title : profile_property(profile, PROPERTY_FACT, FACT_TARGET);
    return title && *title ? title : "Profile";
}

/* How well the first bytes of a stream suit a format. The best match reads it, unless any
 * format lacked the memory to tell. */
enum match { MATCH_NONE, MATCH_POSSIBLE, MATCH_LIKELY, MATCH_MAGIC, MATCH_NO_MEMORY };

/* `recognize` first sees SHORT_HEAD bytes, so that a slow pipe with a magic number is not kept
 * waiting. If no format answers MATCH_MAGIC it sees LONG_HEAD. Shorter streams are seen whole. */
enum { SHORT_HEAD = 16, LONG_HEAD = 256 * 1024 };

/* Any of the functions may be NULL. */
struct format {
    const char *name;
    const char *const *endings;      /* that imply it in a path, less any .gz; NULL ends them */
    bool binary;                     /* never written to a terminal */
    bool is_private;                 /* a recording, which is closed to other users */
    bool one_event;                  /* it holds the shown events, added up, and `extra_events` */
    bool one_module;                 /* it holds the main program, or what `module` names */
    bool whole_names;                /* it holds no shortened names */
    enum detail detail;              /* what `write` needs of the samples */
    const char *const *extra_events; /* NULL ends them */
    enum match (*recognize)(struct cursor head, const struct read_options *options);
    /* Fills a new profile, which the caller finalizes. */
    bool (*read)(struct profile *profile, struct input *input, const struct read_options *options,
                 struct error *err);
    /* Reached through format_write(), so it may write all that it finds in the profile. */
    bool (*write)(const struct profile *profile, struct output *out,
                  const struct write_options *options, struct error *err);
    /* From this format to itself without a profile between them, when nothing is selected. */
    bool (*stream)(struct input *input, struct output *out, const struct read_options *options,
                   struct error *err);
};

/* The format of what is unread in `input`, which stays unread. */
const struct format *format_of_input(struct input *input, const struct read_options *options,
                                     struct error *err);

/* The format to write: `name`, or else the one that the ending of `path` implies. */
const struct format *format_for_output(const char *name, const char *path, struct error *err);

/* Writes what profile_for_sharing() leaves of a finalized profile. The caller commits `out`. */
bool format_write(const struct format *format, const struct profile *profile, struct output *out,
                  const struct write_options *options, struct error *err);

/* As output_create(), but a recording that is replaced stays as PATH.old, and what goes to a path
 * that ends in .gz is gzipped. A private file is for its owner alone: under sudo, the caller. */
struct output *format_create_output(const char *path, bool is_private, struct error *err);

/* Appends "a, b, c". */
void format_list_writable(struct buffer *names);
