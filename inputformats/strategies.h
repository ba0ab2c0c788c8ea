/* Split strategies: the ways of cutting listed files into splits. */
#pragma once

#include "inputformats/files.h"

/* Reads the object under "split". */
MUST_CHECK const SplitSettings *split_settings_read(Options *input_options);

/* Adds splits that cover each file's [start, end) exactly once, in order. */
MUST_CHECK bool split_files(const FileInput *input, const Plan *plan, SplitList *splits,
                            Error *error);
