/*
 * Sites: the names, files and lines of physical frames, copied out of a runtime's memory. Runtimes
 * move and free their code, so a walk reads the name at once and leaves a site's id in the frame.
 * The id stays valid however late the frame is turned into a location.
 */
#pragma once

#include "base/string_pool.h"
#include "profile/managed.h"

typedef uint32_t site_id;

/* A managed frame without a name. */
enum { SITE_UNKNOWN = 0 };

/* A line of a function, or one of the runtime's stubs. Text is in the table's `names`. */
struct site {
    string_id name, name_and_signature, file;
    uint32_t first_line, line;
    site_id outer;         /* the call into which it was inlined; or 0 */
    string_id stub_module; /* only of a stub */
};

struct site_row {
    struct site site;
    location_id locations[2]; /* in the present profile, by whether it is guessed */
};

/* All zeros at first. When memory runs out `failed` is set, and sticks. */
struct sites {
    struct string_pool names;
    VECTOR(struct site_row) rows;
    struct hash_index index;
    site_id forgotten; /* the number of the last site before `rows` */
    bool failed;
};

/* Past this many a runtime empties its table, so that a process that generates code for months
 * does not make Cairn grow. */
enum { MOST_SITES = 1 << 19 };

/* Empties the table. It can be used again, and the earlier numbers then give "[unknown]". */
void sites_fini(struct sites *sites);

string_id sites_intern_name(struct sites *sites, const char *text);
site_id sites_intern(struct sites *sites, struct site site);
site_id sites_add_stub(struct sites *sites, const char *module, const char *name);
/* `frames` are as for profile_managed_location(). */
site_id sites_add_frames(struct sites *sites, const struct managed_frame *frames, size_t count);

/* Whether its innermost frame has that name. */
bool sites_is_in(const struct sites *sites, site_id id, const char *name);

/* The most frames that one site may stand for. */
enum { MOST_INLINED_FRAMES = 256 };

location_id sites_locate(struct sites *sites, struct profile *profile, enum language language,
                         site_id id, bool guessed);

/* Forgets the locations, when the recording rotates to another profile. */
void sites_rotate(struct sites *sites);
