/*
 * Lets a program tell Cairn more: where a span begins and ends, what a thread is working for, and
 * when to record. There is no library behind it.
 *
 *     cairn_mark_label("tenant", request->tenant);
 *     cairn_mark_begin("checkout");
 *     ...
 *     cairn_mark_end("checkout");
 *
 * Each mark is a no-op instruction with a note in the ELF file, in SystemTap's format, on which a
 * recording with privilege sets a probe. Texts are cut to 63 bytes. Outside Linux on x86-64 and
 * arm64, or with CAIRN_NO_MARKS defined, the marks are nothing at all.
 */
#ifndef CAIRN_MARK_H
#define CAIRN_MARK_H

/* A thread's span. It ends the latest of that name that the same thread has begun. */
#define cairn_mark_begin(name) CAIRN_MARK_("begin", name, "")
#define cairn_mark_end(name) CAIRN_MARK_("end", name, "")

/* Labels this thread's samples, waits and spans from now on. An empty or null value ends that. */
#define cairn_mark_label(key, value) CAIRN_MARK_("label", key, value)

/* For the whole recording, as SIGUSR2 and SIGUSR1 do. */
#define cairn_mark_pause() CAIRN_MARK_("pause", "", "")
#define cairn_mark_resume() CAIRN_MARK_("resume", "", "")

#if defined(__linux__) && defined(__GNUC__) && defined(__LP64__) && !defined(CAIRN_NO_MARKS)
#if defined(__x86_64__)
#define CAIRN_FIRST_ "rdi"
#define CAIRN_SECOND_ "rsi"
#define CAIRN_ARGUMENTS_ "8@%%rdi 8@%%rsi"
#elif defined(__aarch64__)
#define CAIRN_FIRST_ "x0"
#define CAIRN_SECOND_ "x1"
#define CAIRN_ARGUMENTS_ "8@x0 8@x1"
#endif
#endif

#ifdef CAIRN_ARGUMENTS_

/* A probe cannot read a page that the program has never touched, as that of a literal may be. */
static __inline__ __attribute__((always_inline)) const char *cairn_touched_(const char *text)
{
    if (text)
        (void)*(const volatile char *)text;
    return text;
}

/* clang-format off */
#define CAIRN_MARK_(what, first, second)                                                   \
    do {                                                                                   \
        const char *cairn_one_ = cairn_touched_(first), *cairn_two_ = cairn_touched_(second); \
        register const char *cairn_first_ __asm__(CAIRN_FIRST_) = cairn_one_;              \
        register const char *cairn_second_ __asm__(CAIRN_SECOND_) = cairn_two_;            \
        __asm__ __volatile__(                                                              \
            "990: nop\n"                                                                   \
            ".pushsection .note.stapsdt, \"?\", \"note\"\n"                                \
            ".balign 4\n"                                                                  \
            ".4byte 8, 992f - 991f, 3\n"                                                   \
            ".asciz \"stapsdt\"\n"                                                         \
            "991: .8byte 990b, 0, 0\n"                                                     \
            ".asciz \"cairn\", \"" what "\", \"" CAIRN_ARGUMENTS_ "\"\n"                   \
            "992: .balign 4\n"                                                             \
            ".popsection"                                                                  \
            : : "r"(cairn_first_), "r"(cairn_second_) : "memory");                         \
    } while (0)
/* clang-format on */

#else
#define CAIRN_MARK_(what, first, second) ((void)(first), (void)(second))
#endif

#endif
