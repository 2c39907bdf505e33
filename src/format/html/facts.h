/* An outline's short tables as JSON: most of `Facts` in web/src/data/schema.ts. */
#pragma once

#include "analysis/diff.h"
#include "base/json.h"
#include "base/monitor.h"
#include "profile/profile.h"

/* Each writes members of an object that is open. */
void html_write_facts(const struct profile *outline, struct json *json);
bool html_write_pumps(const struct profile *outline, struct json *json,
                      const struct monitor *monitor, struct error *err);

/* What `cairn diff` makes of two profiles. */
struct html_changes {
    struct diff by_self, by_total;
    function_id *matched; /* the outline's function for each row of their match */
};

void html_write_changes(const struct html_changes *changes, struct json *json);
