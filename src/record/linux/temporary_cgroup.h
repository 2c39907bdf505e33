/*
 * A cgroup for one command, nested in the caller's so that the same limits hold. Events that follow
 * a cgroup keep their period from process to process, and so sample even the shortest.
 */
#pragma once

#include "base/cleanup.h"
#include "base/error.h"

struct temporary_cgroup;

/* It first removes those that killed recordings have left beside it. */
struct temporary_cgroup *temporary_cgroup_new(struct error *err);
/* Whatever still runs in it goes back to the caller's cgroup. */
void temporary_cgroup_free(struct temporary_cgroup *cgroup);
DEFINE_AUTO(temporary_cgroup);

int temporary_cgroup_fd(const struct temporary_cgroup *cgroup);
