/* What an attempt leaves beside its part, so that the commit can tell that it has the whole job. */
#pragma once

#include "engine/base/error.h"

#define RECEIPT_NAME "_TASK"

typedef struct Receipt {
    uint64_t fingerprint;
    uint64_t first, end; /* the parts that it has reduced; in a map-only job, the splits */
} Receipt;

MUST_CHECK bool receipt_write(const char *folder, Receipt receipt, Error *error);
MUST_CHECK bool receipt_read(const char *folder, Receipt *receipt, Error *error);
