// A merge sort that gives half of its work to a new thread, down to a fixed depth.
//
//     c++ -O2 -pthread sort.cpp -o sort $(pkg-config --cflags --libs kymo)
//     KYMO_OUTPUT=trace ./sort
//     kymo report trace

#include <algorithm>
#include <cstdio>
#include <kymo.hpp>
#include <random>
#include <string>
#include <thread>
#include <vector>

using Keys = std::vector<unsigned>;

static Keys make_keys(size_t count) {
    KYMO_FUNCTION();
    Keys keys(count);
    std::generate(keys.begin(), keys.end(), std::mt19937());
    return keys;
}

static void merge_sort(Keys::iterator first, Keys::iterator last, int depth) {
    if (depth == 0) {
        KYMO_SCOPE("sort part", KYMO_ARG("keys", last - first));
        std::sort(first, last);
        return;
    }
    const auto middle = first + (last - first) / 2;
    std::thread helper([=] {
        kymo::name_thread("helper at depth " + std::to_string(depth));
        merge_sort(first, middle, depth - 1);
    });
    merge_sort(middle, last, depth - 1);
    {
        KYMO_SCOPE("wait");
        helper.join();
    }
    KYMO_SCOPE("merge", KYMO_ARG("keys", last - first), KYMO_ARG("depth", depth));
    std::inplace_merge(first, middle, last);
}

int main() {
    Keys keys = make_keys(1000000);
    merge_sort(keys.begin(), keys.end(), 2);
    std::printf("median of %zu keys: %u\n", keys.size(), keys[keys.size() / 2]);
}
