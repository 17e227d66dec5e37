#include <malloc.h>

#include <cassert>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>
#include <thread>

#include "burn.h"

static void *volatile kept;
static volatile size_t too_much = ~size_t(0) / 4;

struct alignas(128) Wide {
    char bytes[256];
};

APART void leak() { kept = malloc(100); STAY(); }
APART void leak_new() { kept = new int[10]; STAY(); }
APART void leak_text(const char *text) { kept = strdup(text); STAY(); }
APART void spike() { free(memset(kept = malloc(50000000), 1, 50000000)); }

APART void churn() {
    for (int round = 0; round < 1000; round++) free(kept = malloc(8));
}

APART void every_way() {
    void *block;
    free(kept = calloc(2, 8));
    free(kept = aligned_alloc(64, 64));
    free(kept = memalign(64, 16));
    free(kept = valloc(16));
    assert(posix_memalign(&block, 64, 16) == 0 && !realloc(kept = block, too_much));
    free(kept = reallocarray(realloc(kept, 32), 4, 16));
    delete static_cast<Wide *>(kept = new Wide);
    delete static_cast<long *>(kept = new (std::nothrow) long);
    try {
        kept = new char[too_much];
    } catch (const std::bad_alloc &) {
        puts("refused");
    }
}

// A destructor frees it, so it is no leak.
static struct Late {
    void *block = malloc(77);
    ~Late() { free(block); }
} late;

int main() {
    for (int round = 0; round < 7; round++) leak();
    leak_new(), leak_text("eleven char"), every_way(), spike();
    std::thread(churn).join();
}
