/*
 * An unlock is often the last thing that a function does, and so a jump, which leaves the function
 * that held the lock off the stack. The call before the return address still tells which it was.
 */
#pragma once

#include "process/process_code.h"

/* The entry of the function that left its file by a jump, and so is missing between the two frames;
 * or 0. Within one file a jump may as well lead to the cold part of the same function. */
uint64_t tail_caller_between(const struct process_view *view, const struct unwind_frame *callee,
                             const struct unwind_frame *caller);
