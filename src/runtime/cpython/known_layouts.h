/* The versions that Cairn reads. A test holds each row against that version's own headers. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/numbers.h"
#include "runtime/cpython/cpython_layout.h"

/* From 3.13 on, a patch release may move the members of `interpreter`. So those rows say where in
 * _Py_DebugOffsets, with which _PyRuntime begins, a build states them. */
enum { FIRST_SELF_DESCRIBING_MINOR = 13, DEBUG_OFFSETS_FREE_THREADED = 16 };

/* clang-format off */
static const struct cpython_layout KNOWN_LAYOUTS[] = {
    /*      interpreter   thread           frame */
    /*      code                                    object */
    { 9, 0, {32,  0,  8}, {8, 176, 24},    {24, 32, 104, 360},
            {112, 104, 40, 120,  48},               {16, 48, 72, 2, 168, 288, 864, 32}},
    {10, 0, {32,  0,  8}, {8, 176, 24},    {24, 32,  96, 352},
            {112, 104, 40, 120,  48},               {16, 48, 72, 2, 168, 288, 872, 32}},
    {11, 0, {40,  0, 16}, {8, 152, 56, 8}, {48, 32,  56,  72, 69, 68},
            {128, 112, 72, 136, 184, 168},          {16, 48, 72, 2, 168, 288, 872, 32}},
    {12, 0, {40,  0, 72}, {8, 136, 56, 0}, { 8,  0,  56,  72, 70},
            {128, 112, 68, 136, 192, 176,  92},     {16, 40, 56, 2, 168, 288, 880, 32}},
    {13, 0, {40, 64, 72}, {8, 152, 72},    { 8,  0,  56,  72, 70},
            {128, 112, 68, 136, 200, 184,  92},     {16, 40, 56, 2, 168, 288, 880, 32}},
    {13, 1, {40, 64, 72}, {8, 152, 72},    { 8,  0,  56,  72, 70},
            {144, 128, 84, 152, 216, 200, 108},     {32, 56, 72, 2, 184, 304, 896, 48}},
    {14, 0, {40, 64, 72}, {8, 152, 72},    { 8,  0,  56,  80, 74},
            {128, 112, 68, 136, 208, 192,  92},     {16, 40, 56, 2, 168, 288, 880, 32}},
    {14, 1, {40, 64, 72}, {8, 152, 72},    { 8,  0,  56,  80, 78, 0, 72},
            {144, 128, 84, 152, 232, 208, 108, 224}, {32, 56, 72, 8, 184, 304, 896, 48}},
};
/* clang-format on */

/* As in PY_VERSION_HEX. Until the first release candidate, a version's layout may still change. */
enum { MAJOR_SHIFT = 24, MINOR_SHIFT = 16, RELEASE_MASK = 0xff, CANDIDATE = 0xc0, FINAL = 0xf0 };

/* Of 3.9 or 3.10, which state none. */
static inline uint32_t old_version(bool has_iter_send)
{
    return 3 << MAJOR_SHIFT | (has_iter_send ? 10 : 9) << MINOR_SHIFT | FINAL;
}

/* `threading_word` is the one at DEBUG_OFFSETS_FREE_THREADED. NULL if the build is not known. */
static inline const struct cpython_layout *known_layout(uint32_t version, uint64_t threading_word)
{
    uint8_t minor = (uint8_t)(version >> MINOR_SHIFT);
    bool is_free_threaded = minor >= FIRST_SELF_DESCRIBING_MINOR && threading_word;
    if (version >> MAJOR_SHIFT != 3 || (version & RELEASE_MASK) < CANDIDATE)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(KNOWN_LAYOUTS); i++)
        if (KNOWN_LAYOUTS[i].minor == minor &&
            KNOWN_LAYOUTS[i].is_free_threaded == is_free_threaded)
            return &KNOWN_LAYOUTS[i];
    return NULL;
}
