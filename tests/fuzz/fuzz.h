/* What the libFuzzer targets share. `./dev fuzz` builds and runs them.
 *
 * A target's first few bytes choose its settings, and the rest is what the parser sees. Besides
 * what the sanitizers catch, each target checks properties that hold for any input. */
#pragma once

#include "engine/driver/run.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define EXPECT(condition) ((condition) ? (void)0 : report_finding(#condition, __FILE__, __LINE__))
_Noreturn void report_finding(const char *what, const char *file, int line);

/* Returns `ok`, having checked that there is an error, with a message, only if it is false. */
bool outcome(bool ok, const Error *error);

/* Takes a byte off the front; 0 if none is left. */
uint8_t take_byte(Bytes *input);

/* A copy followed by exactly `padding` bytes, so that ASan sees a read past them. */
Bytes exact_copy(Bytes bytes, size_t padding, Arena *arena);

/* Writes a file in this process's scratch folder, which is removed at exit. */
void write_scratch(const char *name, Bytes content);

/* Plans a job file that lies in the scratch folder, on one thread and in little memory. The
 * catalog has nothing that connects, loads code or starts a program. NULL if it is refused. */
Plan *plan_job_file(Bytes text);

/* The same from a printf format, with ' for ". */
Plan *plan_job(const char *pattern, ...) PRINTF_LIKE(1, 2);

/* Returns whether all could be read. `visit` may be NULL. */
typedef void VisitRecord(void *context, uint64_t position, Bytes value);
bool read_splits(const Plan *plan, VisitRecord *visit, void *context);

/* Reads a piece that the planner did not cut. */
void read_piece(const Plan *plan, Piece piece);

/* Runs the plan into a scratch file, unless it names a place to write to. */
void run_job(const Plan *plan);
