// Loads plug-ins in local scopes and runs each: all at once, or with IN_TURN each after it has closed the one before.
#include <dlfcn.h>
#include <stdio.h>

static int run(void *plugin) {
    int (*function)(void) = plugin ? (int (*)(void))dlsym(plugin, "run") : NULL;
    if (!function) {
        fprintf(stderr, "%s\n", dlerror());
    }
    return !function || function();
}

int main(int argc, char **argv) {
    void *plugins[argc];
    int failed = 0;
    for (int index = 1; index < argc; index++) {
        plugins[index] = dlopen(argv[index], RTLD_NOW | RTLD_LOCAL);
#ifdef IN_TURN
        failed = failed || run(plugins[index]) || dlclose(plugins[index]);
#endif
    }
#ifndef IN_TURN
    for (int index = 1; index < argc; index++) {
        failed = failed || run(plugins[index]);
    }
#endif
    return failed;
}
