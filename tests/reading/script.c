/* Records what its arguments say, such as: begin solve counter residual 0.5 end solve */
#include <kymo.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static uint64_t number(const char *text) { return strtoull(text, NULL, 10); }

static void *perform(void *script) {
    for (char **word = script; *word;) {
        const char *verb = *word++;
        if (!strcmp(verb, "begin")) kymo_begin(kymo_intern(*word++));
        else if (!strcmp(verb, "end")) kymo_end(kymo_intern(*word++));
        else if (!strcmp(verb, "instant")) kymo_instant(kymo_intern(*word++));
        else if (!strcmp(verb, "null")) kymo_begin(kymo_intern(NULL));
        else if (!strcmp(verb, "id")) kymo_instant((kymo_name)number(*word++));
        else if (!strcmp(verb, "pause")) kymo_pause();
        else if (!strcmp(verb, "resume")) kymo_resume();
        else if (!strcmp(verb, "kill")) raise(SIGKILL);
        else if (!strcmp(verb, "counter")) {
            kymo_counter(kymo_intern(word[0]), strtod(word[1], NULL));
            word += 2;
        } else if (!strcmp(verb, "complete")) {
            kymo_complete(kymo_intern(word[0]), number(word[1]), number(word[2]));
            word += 3;
        } else if (!strcmp(verb, "timed")) { /* A complete region of a millisecond, with one on either side. */
            usleep(1000);
            uint64_t start = kymo_now();
            usleep(1000);
            kymo_complete(kymo_intern(*word++), start, kymo_now() - start);
            usleep(1000);
        } else if (!strcmp(verb, "loop")) {
            kymo_name outer = kymo_intern("outer"), inner = kymo_intern("inner");
            for (uint64_t left = number(*word++); left > 0; left--) {
                kymo_begin(outer);
                kymo_begin(inner);
                kymo_end(inner);
                kymo_end(outer);
            }
        } else if (!strcmp(verb, "thread")) { /* Another thread does the rest. */
            pthread_t thread;
            if (pthread_create(&thread, NULL, perform, word) || pthread_join(thread, NULL)) exit(1);
            break;
        } else exit(2);
    }
    return NULL;
}

int main(int count, char **words) {
    perform(words + (count > 0));
    return 0;
}
