/*
 * Profiles and binaries name other files. So that a target reaches none outside its own folder, it
 * runs with open() and its kin replaced, in libdw too: "/a/b" leads to "%a%b" in that folder.
 * Likewise, kill() finds no process.
 */
#pragma once

#include "base/cursor.h"

void fuzz_confine(bool confined);

/* Makes these bytes what the target finds at `path`. */
void fuzz_put_file(const char *path, struct cursor in);

/* Makes these bytes, which are borrowed, all the memory of the process FUZZ_PID. */
enum { FUZZ_PID = 0x7fffffff };
void fuzz_put_memory(uint64_t start, struct cursor in);

/* A descriptor of a file that holds these bytes. */
int fuzz_file(struct cursor in);
