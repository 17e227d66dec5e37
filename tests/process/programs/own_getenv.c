// Replaces getenv, as bash does.
#include "common.h"

char *getenv(const char *) { return NULL; }

int main(void) { count("step", 0, 10); }
