// Usage: json DOCUMENT ROUNDS. Checks, parses and prints a document with nlohmann's library.
#include <fstream>
#include <iostream>
#include <nlohmann/json.hpp>

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    std::ifstream file(argv[1]);
    const std::string text(std::istreambuf_iterator<char>(file), {});
    size_t bytes = 0;
    for (int round = std::stoi(argv[2]); round > 0 && nlohmann::json::accept(text); round--) {
        const auto document = nlohmann::json::parse(text);
        bytes += document.dump().size() + document.dump(2).size();
    }
    std::cout << bytes << '\n';
    return bytes == 0;
}
