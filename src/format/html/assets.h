/* The viewer's code, which the build bundles from web/. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct html_asset {
    const uint8_t *bytes;
    size_t size;
    uint8_t sha256[32];
};

extern const struct html_asset html_script, html_style;
