/* Times, sizes and counts as people write and read them, whatever the locale. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* "1.5" is seconds; the units are ns, us, ms, s, m or min, h and d. Never negative. */
bool quantity_parse_duration(const char *text, int64_t *duration_ns);
/* "4096", "64K", "1.5GiB": K, M, G and T are powers of 1,024. */
bool quantity_parse_size(const char *text, uint64_t *bytes);
/* "2.5" or "2.5%". Never negative. */
bool quantity_parse_percent(const char *text, double *percent);

/* Short text, returned by value: `printf("%s", quantity_bytes(n).text)`. */
struct quantity {
    char text[32];
};

struct quantity quantity_count(int64_t count);         /* 12,345 */
struct quantity quantity_duration(double duration_ns); /* 1.23 s */
struct quantity quantity_bytes(double bytes);          /* 1.2 MiB */
/* 12.3%. Only none is 0.0% and only all is 100.0%: what is near them is "<0.1%" or ">99.9%". */
struct quantity quantity_share(double part, double whole);
