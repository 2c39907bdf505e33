/* What the commands that print costs share, so that their text and their JSON are alike. */
#pragma once

#include "base/monitor.h"
#include "cli/table.h"
#include "io/json.h"
#include "profile/quality.h"
#include "query/cost.h"
#include "query/function_names.h"
#include "query/overview.h"

/* For both of these, `out` fails if memory runs out or has done so. */
struct overview figures_overview(const struct profile *profile, struct output *out);
const char *figures_text(struct output *out, struct buffer *buffer);

/* "cpu-clock: 4.52 s in 4,512 samples", what was lost or cut short, and the events that are not
 * shown. Ends its line. */
void figures_print_heading(struct output *out, const struct profile *profile);
void figures_print_overview(struct output *out, const struct profile *profile,
                            const struct overview *overview);
/* Two parts of that: "cpu-clock: ", and "; 12 lost; 0.1% of stacks cut short" if there are such. */
void figures_print_events(struct output *out, const struct profile *profile);
void figures_print_flaws(struct output *out, uint64_t samples, uint64_t lost, uint64_t cut);

/* The members "event", "unit", "samples" and "weight" of all the shown samples, and "not_shown"
 * if other events have samples. */
void figures_json_heading(struct json *json, const struct profile *profile);
/* The same for samples that were added up elsewhere. */
void figures_json_whole(struct json *json, const struct profile *profile, struct cost whole);
/* Two parts of that: "event" and "unit", and "not_shown". */
void figures_json_events(struct json *json, const struct profile *profile);
void figures_json_unshown(struct json *json, const struct profile *profile,
                          const struct overview *overview);

/* A weight of the shown events. */
struct quantity figures_weight(const struct profile *profile, int64_t weight);
void figures_json_weight(struct json *json, const char *key, const struct profile *profile,
                         int64_t weight);

/* The members "self", "total", "self_samples" and "total_samples". */
void figures_json_costs(struct json *json, const struct profile *profile, struct cost self,
                        struct cost total);

/* Two cells: the share of `whole`, and the weight. */
void figures_cells(struct table *table, const struct profile *profile, struct cost cost,
                   struct cost whole);

/* The member "language", for a module of managed code. */
void figures_json_language(struct json *json, const char *module);

/* The members "name" and "module", and "language", "linkage_name", "file" and "line" where they say
 * more. */
void figures_json_facts(struct json *json, struct function_facts facts);
void figures_json_function(struct json *json, const struct profile *profile, function_id function);

/* An array of names, up to the first id that is 0. */
void figures_json_functions(struct json *json, const char *key, const struct profile *profile,
                            const function_id *functions, size_t most);

/* Its own, or else that of its process. */
const char *figures_thread_name(const struct profile *profile, thread_id id);

/* The members "thread", which is its name, "tid" and "pid". */
void figures_json_thread(struct json *json, const struct profile *profile, thread_id id);

/* The member "stacks". */
void figures_json_walks(struct json *json, const struct walk_counts *walks);

/* ISO 8601, as --from takes it, to the second or the millisecond; "" for 0. */
struct quantity figures_moment(int64_t wall_ns, bool is_fine);

/* Writes anybody's text, cut to end a terminal's line of which `used` columns are taken. */
void figures_print_fitted(struct output *out, const char *text, size_t used);

/* How many of `rows` to print: what --limit asked for, or else `usual`. In both, 0 is all. */
#define LIMIT_NOT_GIVEN UINT64_MAX
size_t figures_rows(uint64_t asked, size_t usual, size_t rows);

/* The same where the usual is a screenful or two on a terminal, and all elsewhere. */
size_t figures_row_limit(const struct output *out, uint64_t asked, size_t rows);
void figures_print_rest(struct output *out, size_t printed, size_t rows);
