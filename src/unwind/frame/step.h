/* The full step from a frame to its caller, by any row. */
#pragma once

#include "unwind/frame/frame_state.h"

/* Makes the frame its caller's. Sets `end` when it fails. */
bool frame_step(struct frame_state *frame, const struct unwind_row *row);
