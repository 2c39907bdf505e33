// Functions whose names are hard to print, to shorten or to tell apart.
#include <ctime>
#include <functional>
#include <map>
#include <string>

#define SPIN                                 \
    for (volatile int i = 0; i < 20000; i++) \
    continue

// The tests give this one a name that no compiler would.
extern "C" __attribute__((noipa)) void placeholder()
{
    SPIN;
}

namespace shapes
{

__attribute__((noipa)) void area(int)
{
    SPIN;
}

__attribute__((noipa)) void area(double)
{
    SPIN;
}

template <typename T> __attribute__((noipa)) int visit(const T &)
{
    SPIN;
    return 0;
}

__attribute__((noipa)) void call(const std::function<void(int)> &)
{
    SPIN;
}

static inline __attribute__((always_inline)) void only_inlined()
{
    SPIN;
}

} // namespace shapes

int main()
{
    while (std::clock() < CLOCKS_PER_SEC / 5) {
        placeholder();
        shapes::area(1);
        shapes::area(1.0);
        shapes::visit(std::map<std::string, std::string>());
        shapes::call(nullptr);
        shapes::only_inlined();
    }
}
