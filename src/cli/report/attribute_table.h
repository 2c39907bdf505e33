/* cairn report by CPU, by time or by a label. */
#pragma once

#include "cli/print_costs.h"
#include "profile/detail.h"

#define BY_LABEL_PREFIX "label:"

/* Whether `by` is "cpu", "time" or "label:KEY". */
bool is_attribute(const char *by);
enum detail attribute_detail(const char *by);

bool attribute_table_print(struct output *out, const struct profile *profile, const char *by,
                           uint64_t limit, bool as_json, struct error *err);
