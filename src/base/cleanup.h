/* Cleanup that stands at the declaration. Clang does not count it as a use, hence `unused`. */
#pragma once

#include <stdlib.h>
#include <unistd.h>

/* `AUTO(thing) *thing = thing_new();` calls thing_free() at the end of the scope. */
#define AUTO(type) __attribute__((cleanup(type##_cleanup), unused)) struct type

/* Stands in a type's header, after type_free(), to make AUTO(type) work. */
#define DEFINE_AUTO(type)                                   \
    static inline void type##_cleanup(struct type **object) \
    {                                                       \
        type##_free(*object);                               \
    }                                                       \
    struct type

/* `SCOPED(thing) thing = {0};` calls thing_fini() at the end of the scope. */
#define SCOPED(type) __attribute__((cleanup(type##_fini), unused)) struct type

/* `AUTO_FREE char *text = malloc(n);` */
#define AUTO_FREE __attribute__((cleanup(heap_cleanup), unused))

/* `AUTO_FD fd = open(...);` */
#define AUTO_FD __attribute__((cleanup(fd_close))) int

/* Gives a pointer away, so that the cleanup leaves it alone. */
#define TAKE(pointer)                           \
    ({                                          \
        __typeof__(pointer) taken_ = (pointer); \
        (pointer) = NULL;                       \
        taken_;                                 \
    })

static inline void heap_cleanup(void *pointer_to_pointer)
{
    void *pointer;
    __builtin_memcpy(&pointer, pointer_to_pointer, sizeof pointer);
    free(pointer);
}

/* Closes a descriptor unless it is negative, and leaves -1. */
static inline void fd_close(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

/* Gives a descriptor away. */
static inline int fd_take(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}
