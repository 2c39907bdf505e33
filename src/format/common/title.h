/* The heading of an exported profile. */
#pragma once

#include "format/format.h"

/* The title that was asked for, or else what was recorded. Borrowed, and never empty. */
static inline const char *export_title(const struct profile *profile,
                                       const struct write_options *options)
{
    const char *title =
        options->title ? options->title : profile_property(profile, PROPERTY_FACT, FACT_TARGET);
    return title && *title ? title : "Profile";
}
