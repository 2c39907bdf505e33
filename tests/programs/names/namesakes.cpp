// Functions without a linkage name that share a name, a line, or their code.
#include <ctime>

#define INLINED inline __attribute__((always_inline))
#define SPIN(rounds)                            \
    for (volatile int i = 0; i < (rounds); i++) \
    continue

struct Point {
    int x;
};

#define OVERLOADS(kind, name)            \
    static kind void name(int)           \
    {                                    \
        SPIN(10000 + __COUNTER__);       \
    }                                    \
    static kind void name(const Point *) \
    {                                    \
        SPIN(10000 + __COUNTER__);       \
    }

OVERLOADS(INLINED, inlined)
OVERLOADS(__attribute__((noipa)), called)

namespace
{
struct Box {
    INLINED void get() const
    {
        SPIN(11000);
    }
    INLINED void get()
    {
        SPIN(12000);
    }
};
} // namespace

#define LAMBDA(rounds)                  \
    []() __attribute__((always_inline)) \
    {                                   \
        SPIN(rounds);                   \
    }

int main()
{
    Box box;
    while (std::clock() < CLOCKS_PER_SEC / 5) {
        inlined(1);
        inlined(nullptr);
        called(1);
        called(nullptr);
        box.get();
        static_cast<const Box &>(box).get();
        LAMBDA(13000)(), LAMBDA(14000)(); /* LAMBDAS */
    }
}
