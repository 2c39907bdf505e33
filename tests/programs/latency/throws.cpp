// throws N: every other call ends in an exception, which passes through the probed function.
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <unistd.h>

namespace shop
{

struct Cart {
    __attribute__((noipa)) int total(int number)
    {
        usleep(1000);
        if (number % 2)
            throw std::runtime_error("odd");
        return number;
    }
};

} // namespace shop

int main(int, char **argv)
{
    int caught = 0;
    for (int i = 0; i < std::atoi(argv[1]); i++) {
        try {
            shop::Cart().total(i);
        } catch (const std::runtime_error &) {
            caught++;
        }
    }
    std::printf("%d\n", caught);
}
