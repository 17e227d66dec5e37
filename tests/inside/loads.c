/* The plug-ins come one after another, and so at the same address. */
#include <dlfcn.h>

int main(int argc, char **argv) {
    for (int index = 1; index < argc; index++) {
        void *plugin = dlopen(argv[index], RTLD_NOW);
        ((void (*)(double))dlsym(plugin, "run"))(0.1);
        dlclose(plugin);
    }
    return 0;
}
