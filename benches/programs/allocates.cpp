// Builds and tears down a map of strings, as C++ programs do, and prints the nanoseconds of one allocation.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>

int main(int argc, char **argv) {
    // An entry is a node and a text.
    long entries = (argc > 1 ? atol(argv[1]) : 2) / 2;
    std::map<long, std::string> map;
    auto start = std::chrono::steady_clock::now();
    for (long entry = 0; entry < entries; entry++) {
        map.erase(entry * 7919 % 10007);
        map.emplace(entry * 7919 % 10007, std::string(20 + entry % 200, 'x'));
    }
    std::chrono::duration<double, std::nano> taken = std::chrono::steady_clock::now() - start;
    printf("ns %f\n", taken.count() / double(2 * entries));
}
