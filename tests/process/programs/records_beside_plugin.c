// Records by turns through its own copy of libkymo.a and through a library that links libkymo.so.
#include "common.h"
#include <dlfcn.h>

int main(int, char **arguments) {
  void (*work)(long, long) = dlsym(dlopen(arguments[1], RTLD_NOW), "work");
  kymo_intern("known only to one side, were there two");
  count("step", 0, 10);
  work(10, 20);
  count("step", 20, 30);
}
