/*
 * Sites: the names, files and lines of one physical frame. The heap is read while a stack is
 * walked, and what was found must outlast any collection until the sample is interned. So a site is
 * a copy, and a managed frame's address is the hash of its site, or 0 for [unknown].
 */
#pragma once

#include "base/map.h"
#include "profile/managed.h"

/* All zeros at first. */
struct v8_sites {
    struct map by_hash;
};

void v8_sites_fini(struct v8_sites *sites);

/* 0 without frames or without memory. */
uint64_t v8_sites_add(struct v8_sites *sites, const struct managed_frame *frames, size_t count);

location_id v8_sites_locate(struct v8_sites *sites, struct profile *profile, uint64_t hash,
                            bool guessed);

/* Forgets the locations, and the sites that the last profile had no use for. */
void v8_sites_rotate(struct v8_sites *sites);
