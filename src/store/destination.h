/*
 * Decides what an output may replace, for every command and for the library. It never replaces an
 * input, an earlier recording stays as PATH.old, and a profile without samples displaces no
 * recording that has some.
 */
#pragma once

#include "os/file_set.h"
#include "os/safe_path.h"
#include "profile/profile.h"

/* Fails if writing `path` would replace or add to one of `inputs`, or replace an ELF file: the
 * search for code may lead to any. NULL or "-" is standard output. */
bool destination_check_inputs(const char *path, const struct file_set *inputs, struct error *err);

/* Fails if `path` is a module or a source file of the profile that is to be written there, or a
 * recording with samples while the profile has none. */
bool destination_check_profile(const char *path, const struct profile *profile, struct error *err);

/* For `keeps_earlier` in struct atomic_file_options: the first keeps a recording, also of perf or
 * Sysprof, and the second any file. Both make the kept file private. */
bool destination_keeps_recording(const struct safe_path *place);
bool destination_keeps_any(const struct safe_path *place);

/* Fails if destination_keeps_any() would put another kind of file over a recording with samples. */
bool destination_check_both_kept(const struct safe_path *place, struct error *err);

/* Whether publishing a file with destination_keeps_any() would move or delete a recording with
 * samples. */
bool destination_displaces_samples(const struct safe_path *place);

/* As file_close_to_others(), if that name is a recording's. */
void destination_close_recording(int folder_fd, const char *name, mode_t allowed);
