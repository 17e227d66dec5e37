#include <kymo.h>
#include <signal.h>

#include "burn.h"

APART void assemble(void) { BURN(0.1); }
APART void factor(void) { BURN(0.2); }
APART void tidy(void) { BURN(0.1); }
APART void hidden(void) { BURN(0.1); }

int main(int argc, char **argv) {
    kymo_name setup = kymo_intern("setup"), solve = kymo_intern("solve");
    kymo_begin(setup), assemble(), kymo_end(setup);
    kymo_begin(solve), factor(), kymo_end(solve);
    kymo_pause(), hidden(), kymo_resume();
    tidy();
    if (argc > 1 && argv[1][0] == 'k') kymo_flush(), raise(SIGKILL);
    return 0;
}
