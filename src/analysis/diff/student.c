#include "analysis/diff/student.h"

#include <math.h>

/* The finite series in the cosine of atan(t / sqrt(degrees)): Abramowitz and Stegun, 26.7.3-4. */
double student_tails(double t, size_t degrees)
{
    if (!degrees)
        return erfc(fabs(t) / M_SQRT2);
    double angle = atan(fabs(t) / sqrt((double)degrees)), cosine = cos(angle);
    double sum = 0, term = degrees % 2 ? cosine : 1;
    for (size_t power = degrees % 2; power + 2 <= degrees; power += 2) {
        sum += term;
        term *= cosine * cosine * (double)(power + 1) / (double)(power + 2);
    }
    double inside = degrees % 2 ? M_2_PI * (angle + sin(angle) * sum) : sin(angle) * sum;
    return fmax(1 - inside, 0);
}

/* By bisection of its logarithm, since one degree of freedom can take it past a million. */
double student_critical(double tails, size_t degrees)
{
    enum { STEPS = 36 };
    double low = 1e-3, high = 1e15;
    for (int step = 0; step < STEPS; step++) {
        double middle = sqrt(low * high);
        *(student_tails(middle, degrees) > tails ? &low : &high) = middle;
    }
    return high;
}
