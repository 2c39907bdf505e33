/* What the viewer is given: `Facts` and `Columns` in web/src/data/schema.ts. Short tables are JSON,
 * and long ones are JavaScript's typed arrays. */
#pragma once

#include "analysis/diff/diff.h"
#include "analysis/event_loop/roots.h"
#include "format/format.h"
#include "format/html/page_profile.h"
#include "io/json.h"

/* What `cairn roots` makes of a profile. Its loops list the threads of the page. */
struct html_roots {
    struct roots roots;
    struct page_profile_ids ids;
};

/* What `cairn diff` makes of two profiles. */
struct html_changes {
    struct diff by_self, by_total;
    function_id *matched; /* the page profile's function for each row of their match */
};

/* The functions whose instructions a page holds: the hottest native ones. */
struct html_listed {
    struct tally chosen; /* those of each module together */
    bool *marks;         /* by function */
};

/* What a page shows. It has either changes, or the three before them. */
struct html_content {
    const struct profile *page;
    const struct profile *profile; /* of which that is the page profile */
    const struct html_roots *roots;
    const struct html_listed *listed;
    const struct html_changes *changes;
};

/* `listed` starts as all zeros. */
bool html_listed_init(struct html_listed *listed, const struct profile *profile, struct error *err);
void html_listed_fini(struct html_listed *listed);

/* Each writes members of an object that is open. */
void html_write_facts(const struct profile *page, struct json *json);
void html_write_pumps(const struct html_roots *found, struct json *json);
void html_write_changes(const struct html_changes *changes, struct json *json);

/* Appends the arrays, gzipped, to `block`, and the member "columns", which says where each is, to
 * `json`. */
bool html_write_columns(const struct profile *page, struct buffer *block, struct json *json,
                        struct error *err);

/* Writes the member "sources": only the lines near samples, so that it gives away little else. */
bool html_write_sources(const struct profile *profile, const struct profile *page,
                        struct json *json, const struct write_options *options, struct error *err);

/* Writes the member "listings". Machine code gives away as much as source text does. */
bool html_write_listings(const struct html_content *content, struct json *json,
                         const struct write_options *options, struct error *err);
