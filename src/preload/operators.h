/* The linkage names of C++'s replaceable operators. */
#pragma once

#define OPERATORS_NEW(X) THROWING_NEW(X) NOTHROW_NEW(X)

#define THROWING_NEW(X)     \
    X(_Znwm)                \
    X(_Znam)                \
    X(_ZnwmSt11align_val_t) \
    X(_ZnamSt11align_val_t)

#define NOTHROW_NEW(X)                    \
    X(_ZnwmRKSt9nothrow_t)                \
    X(_ZnamRKSt9nothrow_t)                \
    X(_ZnwmSt11align_val_tRKSt9nothrow_t) \
    X(_ZnamSt11align_val_tRKSt9nothrow_t)

#define OPERATORS_DELETE(X)                \
    X(_ZdlPv)                              \
    X(_ZdaPv)                              \
    X(_ZdlPvm)                             \
    X(_ZdaPvm)                             \
    X(_ZdlPvRKSt9nothrow_t)                \
    X(_ZdaPvRKSt9nothrow_t)                \
    X(_ZdlPvSt11align_val_t)               \
    X(_ZdaPvSt11align_val_t)               \
    X(_ZdlPvmSt11align_val_t)              \
    X(_ZdaPvmSt11align_val_t)              \
    X(_ZdlPvSt11align_val_tRKSt9nothrow_t) \
    X(_ZdaPvSt11align_val_tRKSt9nothrow_t)
