// Claims to have been started setuid, which only root could arrange for real.
#include "common.h"
#include <sys/auxv.h>

unsigned long __getauxval(unsigned long);

unsigned long getauxval(unsigned long kind) { return kind == AT_SECURE ? 1 : __getauxval(kind); }

int main(void) { count("step", 0, 10); }
