/* Bytes as text, in base 64 with padding. */
#pragma once

#include "io/output.h"

void base64_write(struct output *out, const uint8_t *bytes, size_t size);
