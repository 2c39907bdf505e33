// The smallest C++ whose debug information has scopes, templates, lambdas and unnamed linkage.
void elsewhere(int);

namespace outer
{
namespace
{
template <typename T> struct Box {
    T value;
    __attribute__((noinline)) int peek(const T *other, long &count, void (*call)(int)) const
    {
        call(*other + count);
        return value;
    }
};
} // namespace

int run(int rounds, long count, void (*call)(int))
{
    auto step = [&](int i) { elsewhere(Box<int>{i}.peek(&rounds, count, call)); };
    for (int i = 0; i < rounds; i++)
        step(i);
    return rounds;
}
} // namespace outer
