#include "burn.h"

APART void sixty(void) { BURN(0.72); }
APART void thirty(void) { BURN(0.36); }
APART void ten(void) { BURN(0.12); }

int main(void) {
    sixty();
    thirty();
    ten();
    return 0;
}
