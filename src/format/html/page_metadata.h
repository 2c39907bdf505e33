/* A page profile's short tables as JSON: most of `Facts` in web/src/data/schema.ts. */
#pragma once

#include "analysis/diff/diff.h"
#include "analysis/event_loop/roots.h"
#include "format/html/page_profile.h"
#include "io/json.h"

/* What `cairn roots` makes of a profile. */
struct html_roots {
    struct roots roots;
    struct page_profile_ids ids;
};

/* What `cairn diff` makes of two profiles. */
struct html_changes {
    struct diff by_self, by_total;
    function_id *matched; /* the page profile's function for each row of their match */
};

/* Each writes members of an object that is open. */
void html_write_facts(const struct profile *page, struct json *json);
void html_write_pumps(const struct html_roots *found, struct json *json);
void html_write_changes(const struct html_changes *changes, struct json *json);
