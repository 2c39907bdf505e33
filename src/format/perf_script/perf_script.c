/* The text of `perf script`: decides what each line is, from its form and from what came before. */
#include "base/text.h"
#include "format/common/import.h"
#include "format/common/lines.h"
#include "format/format.h"
#include "format/perf_script/builder.h"

enum place {
    BETWEEN_SAMPLES,
    AFTER_DOUBTFUL_HEADER, /* a bare COMM or stray text: only a frame after it will tell */
    AFTER_HEADER,
    AFTER_ONE_LINE_SAMPLE,
    IN_CALL_CHAIN,
    AFTER_DAMAGE, /* the frames that follow may belong to a header that was lost */
};

struct reader {
    struct lines lines;
    struct script_builder builder;
    enum place place;
    bool has_header, after_blank; /* of the sample that is open */
    uint64_t header_number;
    struct buffer doubtful_header;
    bool has_chains, has_modules; /* so far, which tells whether the last line is whole */
};

static void reader_fini(struct reader *reader)
{
    lines_fini(&reader->lines);
    script_builder_fini(&reader->builder);
    buffer_fini(&reader->doubtful_header);
}

static void end_sample(struct reader *reader)
{
    if (reader->place == AFTER_DOUBTFUL_HEADER)
        lines_skip_number(&reader->lines, reader->header_number);
    else if (reader->place != BETWEEN_SAMPLES && reader->place != AFTER_DAMAGE)
        script_close_sample(&reader->builder);
    reader->place = BETWEEN_SAMPLES;
    reader->has_header = reader->after_blank = false;
}

/* Where samples have headers those divide them, so double-spaced text is read as well. */
static void take_blank(struct reader *reader)
{
    if (reader->has_header)
        reader->after_blank = true;
    else
        end_sample(reader);
}

static bool awaits_frames(const struct reader *reader)
{
    return (reader->place == AFTER_HEADER || reader->place == IN_CALL_CHAIN) &&
           !reader->after_blank;
}

/* The line that could not be read may have been a frame, or a header. */
static void take_damage(struct reader *reader)
{
    bool has_header = reader->has_header;
    if (awaits_frames(reader))
        reader->builder.sample.end = WALK_BROKEN;
    end_sample(reader);
    reader->has_header = has_header;
    reader->place = AFTER_DAMAGE;
}

/* A last line that lacks the fields of all earlier ones was truncated, and must not pass for a
 * name. */
static bool is_cut(struct reader *reader, const struct frame_line *frame)
{
    bool whole = frame && (frame->module.length || frame->inlined);
    if (reader->lines.unterminated && reader->has_modules && !whole)
        reader->lines.cut = true;
    reader->has_modules |= frame && frame->module.length;
    return reader->lines.cut && reader->lines.unterminated;
}

static void take_frame(struct reader *reader, const struct frame_line *frame)
{
    if (reader->place == AFTER_DAMAGE) {
        lines_skip(&reader->lines);
        return;
    }
    if (reader->place == BETWEEN_SAMPLES || reader->place == AFTER_DOUBTFUL_HEADER) {
        struct header_line header = parse_header_line(
            reader->place == BETWEEN_SAMPLES ? "" : buffer_text(&reader->doubtful_header));
        script_open_sample(&reader->builder, &header);
    }
    if (reader->place == AFTER_ONE_LINE_SAMPLE)
        reader->builder.frames.count = 0; /* that was the address of data */
    reader->place = IN_CALL_CHAIN;
    reader->has_chains = true;
    reader->after_blank = false;
    if (!is_cut(reader, frame))
        script_add_frame(&reader->builder, frame);
}

static void take_header(struct reader *reader, const struct header_line *header)
{
    end_sample(reader);
    if (text_starts_with(skip_blanks(header->rest), "PERF_RECORD_")) {
        script_add_record(&reader->builder, header);
        return;
    }
    if (is_cut(reader, header->has_frame ? &header->frame : NULL))
        return;
    script_open_sample(&reader->builder, header);
    if (header->has_frame)
        script_add_frame(&reader->builder, &header->frame);
    reader->has_header = true;
    reader->place = header->has_frame ? AFTER_ONE_LINE_SAMPLE : AFTER_HEADER;
}

static void take_other(struct reader *reader, const char *line)
{
    if (awaits_frames(reader)) {
        lines_skip(&reader->lines);
        return;
    }
    end_sample(reader);
    if (is_cut(reader, NULL))
        return;
    buffer_clear(&reader->doubtful_header);
    buffer_put_text(&reader->doubtful_header, line);
    reader->header_number = reader->lines.number;
    reader->place = AFTER_DOUBTFUL_HEADER;
}

/* perf starts a frame with a tab, but text that was pasted may have spaces there, or nothing. */
static bool is_respaced_frame(const struct reader *reader, const char *line,
                              const struct header_line *header, struct frame_line *frame)
{
    if (header->time_ns >= 0 || !parse_frame_line(line, frame))
        return false;
    if (reader->place == AFTER_DOUBTFUL_HEADER)
        return is_blank(*line) && reader->has_chains;
    bool is_header = header->event.length && !*header->rest;
    return reader->place != BETWEEN_SAMPLES && reader->place != AFTER_ONE_LINE_SAMPLE &&
           !is_header && (is_blank(*line) || frame->module.length || frame->inlined);
}

static void take_untabbed(struct reader *reader, const char *line)
{
    struct header_line header = parse_header_line(line);
    struct frame_line frame;
    struct source_line source;
    bool after_frame = reader->place == IN_CALL_CHAIN || reader->place == AFTER_ONE_LINE_SAMPLE ||
                       reader->place == AFTER_DAMAGE;
    bool may_be_comment = line_is_remark(line) && !header.has_frame;
    if (header.time_ns < 0 && after_frame && parse_source_line(line, &source))
        script_add_source(&reader->builder, &source);
    else if (is_respaced_frame(reader, line, &header, &frame))
        take_frame(reader, &frame);
    else if (!may_be_comment &&
             (header_is_convincing(&header) || strstr(header.rest, " PERF_RECORD_")))
        take_header(reader, &header);
    else
        take_other(reader, line);
}

/* The padding of a COMM such as "dd" may have been turned into tabs too. */
static bool is_tabbed_frame(const char *line, struct frame_line *frame)
{
    bool may_have_time = strstr(line, ": ") || strstr(line, ":\t");
    return *line == '\t' && parse_frame_line(line, frame) &&
           (!may_have_time || parse_header_line(line).time_ns < 0);
}

static void take_line(struct reader *reader, const char *line)
{
    struct frame_line frame;
    if (is_tabbed_frame(line, &frame))
        take_frame(reader, &frame);
    else if (!*line)
        take_blank(reader);
    else if (is_comment(line))
        script_add_comment(&reader->builder, line);
    else if (!is_detail_line(line))
        take_untabbed(reader, line);
}

static bool take_lines(struct reader *reader, const struct read_options *options, struct error *err)
{
    const struct profile *profile = reader->builder.profile;
    while (!profile->failure) {
        if (!expansion_check(profile, 0, reader->lines.input, options, err))
            return false;
        uint64_t skipped = reader->lines.skipped;
        char *line = lines_next(&reader->lines);
        if (reader->lines.skipped > skipped)
            take_damage(reader);
        if (!line)
            break;
        take_line(reader, line);
    }
    return true;
}

static bool read_script(struct profile *profile, struct input *input,
                        const struct read_options *options, struct error *err)
{
    SCOPED(reader) reader = {.lines = lines_over(input, options->monitor), .builder = {profile}};
    if (!take_lines(&reader, options, err))
        return false;
    if (reader.lines.cut && reader.has_chains && awaits_frames(&reader))
        reader.builder.sample.end = WALK_TRUNCATED;
    end_sample(&reader);
    script_finish(&reader.builder);
    if (reader.doubtful_header.failed)
        return fail_memory(err);
    if (!profile_check(profile, err))
        return false;
    if (!profile->samples.rows && !reader.lines.failure.kind && input_check(input, NULL))
        return fail(err, "%s: `perf script` text without a sample; check that the file is whole",
                    input_name(input));
    return lines_finish(&reader.lines, "a sample or a frame", err);
}

/* Bare addresses, and lines that end in a number, are left to the formats that they suit better. */
static enum match recognize(struct cursor head, const struct read_options *options)
{
    (void)options;
    size_t signs = 0, timed = 0, others = 0;
    SCOPED(lines) lines = lines_over_head(head);
    for (char *line; (line = lines_next(&lines));) {
        struct frame_line frame;
        struct source_line source;
        if (is_comment(line) || is_detail_line(line) || parse_source_line(line, &source))
            continue;
        struct header_line header = parse_header_line(line);
        bool is_frame = parse_frame_line(line, &frame);
        bool bare = is_frame && !frame.symbol.length && !frame.module.length;
        timed += header.time_ns >= 0 && header.event.length;
        if (is_frame && (*line == '\t' || frame.module.length))
            signs++;
        else
            *(header_is_convincing(&header) && !bare ? &signs : &others) += 1;
    }
    if (lines.text.failed)
        return MATCH_NO_MEMORY;
    others += lines.skipped;
    if (signs && signs >= others)
        return MATCH_LIKELY;
    return timed && others <= 8 * signs ? MATCH_POSSIBLE : MATCH_NONE;
}

const struct format format_perf_script = {
    .name = "perf_script",
    .recognize = recognize,
    .read = read_script,
};
