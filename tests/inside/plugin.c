#include <stdlib.h>

#include "burn.h"

APART void NAME(double seconds) {
    BURN(seconds);
    free(malloc(1));
}

void run(double seconds) {
    NAME(seconds);
    STAY();
}
