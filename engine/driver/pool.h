/* A fixed set of threads that all run one function, then the next. One thread commands it. */
#pragma once

#include "engine/base/error.h"

typedef struct Pool Pool;

/* The threads take no signals: those are the host program's business, and a closed pipe or a file
 * size limit then comes back as an error from write. */
MUST_CHECK Pool *pool_start(size_t threads, Error *error);

/* Has every thread call `work` with its own index. The last work must have finished. */
void pool_launch(Pool *pool, void (*work)(void *context, size_t index), void *context);

/* Waits for up to `milliseconds`, and says whether all threads have finished. */
bool pool_wait(Pool *pool, long milliseconds);

/* Ends the threads, which must be idle. Accepts NULL. */
void pool_stop(Pool *pool);
