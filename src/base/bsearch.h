/* Binary search. */
#pragma once

#include <stddef.h>

/*
 * How many of `count` rows meet a condition that holds for the first ones and for none after them.
 * The condition is an expression in `index`, which is declared here:
 *
 *     size_t below = COUNT_LEADING(i, rows.count, rows.items[i].address < address);
 */
#define COUNT_LEADING(index, count, condition)        \
    ({                                                \
        size_t low_ = 0;                              \
        for (size_t high_ = (count); low_ < high_;) { \
            size_t index = low_ + (high_ - low_) / 2; \
            if (condition)                            \
                low_ = (index) + 1;                   \
            else                                      \
                high_ = (index);                      \
        }                                             \
        low_;                                         \
    })
