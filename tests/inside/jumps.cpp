#include <csetjmp>

#define KEPT extern "C" __attribute__((noinline)) void
static std::jmp_buf target;
static volatile bool always = true;

KEPT jumper() {
    if (always) std::longjmp(target, 1);
}
KEPT thrower() {
    if (always) throw 1;
}
KEPT between(void (*inner)()) { inner(); }

// Its frame reaches deeper than those that were left.
KEPT after() {
    volatile char room[1000];
    room[0] = always;
    (void)room[0];
}

int main() {
    for (volatile int round = 0; round < 3; round = round + 1) {
        if (!setjmp(target)) between(jumper);
        after();
        try {
            between(thrower);
        } catch (int) {
            after();
        }
    }
}
