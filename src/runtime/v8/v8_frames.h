/* Leaves and names the frames of V8's builtins and generated code. See v8_runtime.c. */
#pragma once

#include "runtime/v8/v8_builtins.h"
#include "runtime/v8/v8_isolate.h"
#include "unwind/raw_sample.h"

/* `isolate` is that of the sample's thread. */
enum runtime_step v8_step(struct v8_builtins *builtins, struct v8_isolate *isolate,
                          const struct raw_sample *sample, struct walk_position *position);
