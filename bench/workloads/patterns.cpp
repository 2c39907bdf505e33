// Something for a compiler to work on.
#include <regex>
#include <string>

bool is_address(const std::string &text)
{
    return std::regex_match(text, std::regex("[a-z.]+@[a-z]+\\.[a-z]{2,}"));
}
