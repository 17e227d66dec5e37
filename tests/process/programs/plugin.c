// A plug-in that brings in the recorder.
#include "common.h"

void work(long from, long to) { count("step", from, to); }
