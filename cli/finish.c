/* How a command ends: signals, the last flush, the message and the exit status. */
#include "cli/cli.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>

static atomic_bool interrupted;
static atomic_int signal_number;

static void note_signal(int number)
{
    signal_number = number;
    interrupted = true;
}

const atomic_bool *catch_signals(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction before, action = {.sa_handler = note_signal};
        sigaction(numbers[i], NULL, &before);
        if (numbers[i] != SIGHUP || before.sa_handler != SIG_IGN) /* nohup is respected */
            sigaction(numbers[i], &action, NULL);
    }
    return &interrupted;
}

/* Messages quote file names and data, which must not reach a terminal as control codes. */
static void print_message(char *message)
{
    for (char *at = message; *at; at++)
        if ((uint8_t)*at < ' ' && *at != '\n' && *at != '\t')
            *at = '?';
    fprintf(stderr, "minimr: %s\n", message);
}

int finish_command(Error *error)
{
    if (fflush(stdout) || ferror(stdout))
        error_set_system(error, errno, "cannot write standard output");
    /* Whoever closed the pipe, such as head, has all that they want. */
    if (!failed(error) || error->kind == ERROR_CLOSED_PIPE)
        return 0;
    print_message(error->message);
    if (interrupted)
        return 128 + signal_number;
    bool never_started = error->kind == ERROR_USAGE || error->kind == ERROR_NO_INPUT ||
                         error->kind == ERROR_OUTPUT_EXISTS;
    return never_started ? 2 : 1;
}
