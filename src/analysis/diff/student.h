/* Student's t distribution. With 0 `degrees` of freedom the variance is known, and it is normal. */
#pragma once

#include <stddef.h>

/* The chance of lying further from 0 than `t`, on either side. It is exact to about 1e-15. */
double student_tails(double t, size_t degrees);

/* The t that has such tails. */
double student_critical(double tails, size_t degrees);
