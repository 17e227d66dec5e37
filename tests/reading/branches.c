/* A recursion with two branches, as deep as the argument says: every call has a path of its own. */
#include <kymo.h>
#include <stdlib.h>

static kymo_name sides[2];

static void descend(int depth) {
    for (int side = 0; depth > 0 && side < 2; side++) {
        kymo_begin(sides[side]);
        descend(depth - 1);
        kymo_end(sides[side]);
    }
}

int main(int count, char **words) {
    sides[0] = kymo_intern("left");
    sides[1] = kymo_intern("right");
    descend(count > 1 ? atoi(words[1]) : 0);
}
