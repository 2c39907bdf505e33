/* Turns the parsed lines of `perf script` into samples. Failures stick in the profile. */
#pragma once

#include "format/common/import.h"
#include "format/perf_script/syntax.h"

struct script_frame {
    uint64_t address;
    string_id name, file;
    uint32_t line;
    module_id module;
    bool inlined;
    bool has_symbol; /* even if that is "[unknown]" */
};

/* All zeros but for `profile`. */
struct script_builder {
    struct profile *profile;
    struct sample sample; /* the one that is open */
    VECTOR(struct script_frame) frames;
    VECTOR(location_id) locations;
    struct thread_table threads;
    struct map process_of_pid;
    struct map module_of_path;
    struct map function_of_name; /* by name and module */
    bool any_timed, any_untimed;
};

void script_builder_fini(struct script_builder *builder);

/* Starts a sample, and forgets one that was not closed. */
void script_open_sample(struct script_builder *builder, const struct header_line *header);
/* Innermost first. */
void script_add_frame(struct script_builder *builder, const struct frame_line *line);
/* For the frame last added. */
void script_add_source(struct script_builder *builder, const struct source_line *source);
void script_close_sample(struct script_builder *builder);

/* A record that is no sample, such as PERF_RECORD_LOST. */
void script_add_record(struct script_builder *builder, const struct header_line *header);
/* A comment, which may be one of those that `--header` prints. */
void script_add_comment(struct script_builder *builder, const char *line);

/* Makes the times count from the first. */
void script_finish(struct script_builder *builder);
