#include "inputformats/lines.h"

#include "engine/base/machine.h"
#include "engine/fields/layout.h"
#include "inputformats/content.h"
#include "inputformats/line_ends.h"

#include <stdlib.h>

const OptionSpec skip_options[] = {{"skip_lines"}, {"skip_last_lines"}, {0}};

void *line_input_configure(Options *options, const OptionSpec *own, size_t size)
{
    LineInput *input = file_input_configure(options, own, size);
    if (!input)
        return NULL;
    input->files.input.key_type = WRITABLE_LONG;
    input->files.input.key_is_position = true;
    input->files.input.value_type = WRITABLE_TEXT;
    input->skip_first = (uint64_t)option_integer(options, "skip_lines", 0, 0, INT64_MAX);
    input->skip_last = (uint64_t)option_integer(options, "skip_last_lines", 0, 0, INT32_MAX);
    input->use_avx2 = machine_has_avx2();
    return options_ok(options) ? input : NULL;
}

/* The lines in the window from `skip` bytes on. */
static LineCut cut_of(const LineReader *reader, size_t skip, size_t most)
{
    const Source *source = &reader->source;
    return (LineCut){
        bytes_from(source->bytes, skip), source->ended, reader->input->delimiter, SIZE_MAX, most,
        reader->input->use_avx2};
}

static size_t longest_line_end(const LineInput *input)
{
    return input->delimiter.size ? input->delimiter.size : strlen("\r\n");
}

/* Consumes a line of any length in bounded memory, or stops somewhere past `give_up` in it. */
static bool skip_line(LineReader *reader, uint64_t give_up)
{
    Source *source = &reader->source;
    size_t kept = longest_line_end(reader->input) - 1;
    for (;;) {
        LineCut cut = cut_of(reader, 0, 1);
        Bytes line;
        size_t size;
        if (cut_lines(&cut, &line, &size) || source->ended) {
            source_consume(source, size);
            return true;
        }
        source_consume(source, source->bytes.size - MIN(source->bytes.size, kept));
        if (source->offset > give_up)
            return true;
        if (!source_fill(source, source->bytes.size + 1))
            return false;
    }
}

bool is_only_line_ends(Bytes bytes)
{
    for (size_t i = 0; i < bytes.size; i++)
        if (bytes.data[i] != '\n' && bytes.data[i] != '\r' && bytes.data[i] != DOS_END_OF_FILE)
            return false;
    return true;
}

static bool is_exhausted(const Source *source)
{
    return source->ended && !source->bytes.size;
}

/* With fields, empty lines are passed over anyway. So whoever skips only such lines has miscounted,
 * and a header or a trailer is about to be read as data. */
static bool skips_empty_lines_anyway(const LineInput *input)
{
    return layout_has_fields(input->files.input.layout) && is_only_line_ends(input->delimiter);
}

static bool refuse_empty_skip(const Source *source, const char *place, const char *key)
{
    return fail(source->task->error, ERROR_DATA,
                "%s %s with an empty line, and %s would skip nothing else; remove that line, or "
                "count it too",
                file_label(source->file), place, key);
}

static bool skip_first_lines(LineReader *reader)
{
    Source *source = &reader->source;
    bool all_empty = reader->input->skip_first && skips_empty_lines_anyway(reader->input);
    for (uint64_t i = 0; i < reader->input->skip_first && !is_exhausted(source); i++) {
        if (!source_fill(source, 1))
            return false;
        all_empty &= is_only_line_ends((Bytes){source->bytes.data, MIN(source->bytes.size, 1)});
        if (!skip_line(reader, UINT64_MAX))
            return false;
    }
    return !all_empty ||
           (source_fill(source, 1) &&
            (is_exhausted(source) || refuse_empty_skip(source, "starts", "skip_lines")));
}

/* At offset 0: checks the content, and consumes a byte order mark and the lines to be skipped. */
static bool skip_preamble(LineReader *reader)
{
    Source *source = &reader->source;
    if (!check_content(&reader->input->files, source, false) || !source_fill(source, UTF8_BOM.size))
        return false;
    if (bytes_start_with(source->bytes, UTF8_BOM))
        source_consume(source, UTF8_BOM.size);
    reader->after_mark = source->offset && !reader->input->skip_first;
    return skip_first_lines(reader);
}

bool line_input_open(Input *input, Plan *plan, Error *error)
{
    LineReader reader = {.input = (const LineInput *)input};
    if (!file_input_open(input, plan, error))
        return false;
    if (!reader.input->skip_first)
        return true;
    Task task;
    bool ok = task_init(&task, plan, NULL, error);
    for (InputFile *file = input->files; ok && file < input->files + input->file_count; file++) {
        if (!file_can_be_cut(file))
            continue;
        ok = source_open(&reader.source, file, 0, 4 * KIB, &task) && skip_preamble(&reader);
        file->start = reader.source.offset;
        source_close(&reader.source);
    }
    task_free(&task);
    return ok;
}

/* A delimiter can overlap itself, as "++" does in "+++", and then where it counts depends on
 * where the search began. This moves *offset back until no occurrence straddles it: from there a
 * search finds just what a search from the start of the file does. */
static bool back_out_of_delimiters(LineReader *reader, const InputFile *file, uint64_t *offset,
                                   Task *task)
{
    Bytes delimiter = reader->input->delimiter;
    Source *source = &reader->source;
    size_t reach = delimiter.size - 1, step = 2 * reach;
    for (bool moved = reach; moved; step = MIN(4 * step, 64 * KIB + reach)) {
        uint64_t from = *offset - MIN(*offset - file->start, step);
        size_t at = *offset - from, before = at;
        if (!source_open(source, file, from, from, task) || !source_fill(source, at + reach))
            return false;
        for (size_t back = 1; back <= MIN(reach, at); back++) {
            if (bytes_start_with(bytes_from(source->bytes, at - back), delimiter)) {
                at -= back;
                back = 0;
            }
        }
        moved = at < before;
        *offset = from + at;
    }
    return true;
}

static bool find_first_line(LineReader *reader, const InputFile *file, bool is_first,
                            uint64_t start, uint64_t end, Task *task)
{
    Source *source = &reader->source;
    if (is_first)
        return source_open(source, file, file->start, end, task) &&
               (source->offset || skip_preamble(reader));
    size_t delimiter_size = reader->input->delimiter.size;
    uint64_t from = start - MIN(start - file->start, delimiter_size ? delimiter_size - 1 : 0);
    if (delimiter_size && !back_out_of_delimiters(reader, file, &from, task))
        return false;
    if (!source_open(source, file, from, end, task) || !source_skip_to(source, from))
        return false;
    do
        if (!skip_line(reader, end))
            return false;
    while (source->offset <= start && !is_exhausted(source));
    return true;
}

LineReader *line_reader_open(const LineInput *input, const InputFile *file, bool is_first,
                             uint64_t start, uint64_t end, size_t size, Task *task)
{
    LineReader *reader = allocate(1, size, task->error);
    if (!reader)
        return NULL;
    *reader = (LineReader){{line_reader_next, line_reader_close}, input, .last_start = end};
    if (find_first_line(reader, file, is_first, start, end, task))
        return reader;
    line_reader_close(&reader->reader);
    return NULL;
}

LineReader *line_reader_for_piece(const Input *input, const Piece *piece, size_t size, Task *task)
{
    const InputFile *file = &input->files[piece->file];
    uint64_t end = file_can_be_cut(file) ? piece->start + piece->length : UINT64_MAX;
    return line_reader_open((const LineInput *)input, file, piece->start == file->start,
                            piece->start, end, size, task);
}

/* Reads on because the window holds no whole line after its first `known` bytes. */
static bool widen_window(LineReader *reader, size_t known)
{
    Source *source = &reader->source;
    Task *task = source->task;
    const FileInput *files = &reader->input->files;
    size_t limit = task->plan->budget.record_limit, slack = longest_line_end(reader->input);
    size_t size = source->bytes.size, line_limit = MIN(limit, files->max_record_length) + slack;
    if (known > limit)
        return task_fail_too_large(task, 2 * known, "%s: skip_last_lines",
                                   file_label(source->file));
    if (size - known <= line_limit)
        return source_fill(source, size + MIN(size - known, line_limit - (size - known)) + 1);

    /* Measure the line, so that the message can name a budget that would do. */
    source_consume(source, known);
    uint64_t start = source->offset;
    return skip_line(reader, start + files->max_record_length + slack) &&
           file_input_check_length(files, source->file, start, source->offset - start, task);
}

static bool ends_with_dos_mark(const LineReader *reader, Bytes line)
{
    const Source *source = &reader->source;
    return source->ended && line.size && line.data[line.size - 1] == DOS_END_OF_FILE &&
           line.data + line.size == source->bytes.data + source->bytes.size;
}

/* A DOS end-of-file byte on a line of its own is no record. */
static bool is_dos_mark(const LineReader *reader, Bytes line)
{
    return line.size == 1 && ends_with_dos_mark(reader, line);
}

/* How many lines can go out with skip_last lines still behind them; 0 only at the end. */
static bool count_releasable(LineReader *reader, Bytes *scratch, size_t *count)
{
    Source *source = &reader->source;
    uint64_t held = reader->input->skip_last;
    reader->ahead_offset = MAX(reader->ahead_offset, source->offset);
    while (reader->lines_ahead <= held) {
        size_t known = reader->ahead_offset - source->offset, size;
        LineCut cut = cut_of(reader, known, BATCH_RECORDS);
        size_t found = cut_lines(&cut, scratch, &size);
        if (!found && source->ended)
            break;
        if (!found && !widen_window(reader, known))
            return false;
        reader->lines_ahead += found - (found && is_dos_mark(reader, scratch[found - 1]));
        reader->ahead_offset += size;
    }
    *count = MIN(reader->lines_ahead - MIN(reader->lines_ahead, held), BATCH_RECORDS);
    bool holds_only_empty = reader->lines_ahead == held && source->offset > source->file->start &&
                            is_only_line_ends(source->bytes);
    return !holds_only_empty || !skips_empty_lines_anyway(reader->input) ||
           refuse_empty_skip(source, "ends", "skip_last_lines");
}

static bool take_lines(LineReader *reader, Batch *batch, size_t size)
{
    Source *source = &reader->source;
    const FileInput *files = &reader->input->files;
    Task *task = source->task;
    size_t limit = MIN(task->plan->budget.record_limit, files->max_record_length);
    for (size_t i = 0; i < batch->count; i++) {
        Bytes line = batch->values[i];
        batch->positions[i] = source->offset + (uint64_t)(line.data - source->bytes.data);
        if (UNLIKELY(line.size > limit))
            return file_input_check_length(files, source->file, batch->positions[i], line.size,
                                           task);
    }
    if (reader->after_mark)
        batch->positions[0] = 0;
    reader->after_mark = false;
    reader->lines_ahead -= MIN(reader->lines_ahead, batch->count);
    Bytes *last = &batch->values[batch->count - 1];
    if (is_dos_mark(reader, *last)) {
        batch->count--;
        task->counters[COUNTER_MAP_INPUT_RECORDS]++;
        task->counters[COUNTER_SKIPPED_RECORDS]++;
    } else if (ends_with_dos_mark(reader, *last)) {
        last->size--;
    }
    source_consume(source, size);
    return true;
}

bool line_reader_next(RecordReader *base, Batch *batch)
{
    LineReader *reader = (LineReader *)base;
    Source *source = &reader->source;
    while (!batch->count && (source->offset <= reader->last_start || reader->after_mark)) {
        size_t most = BATCH_RECORDS, size;
        if (reader->input->skip_last && !count_releasable(reader, batch->values, &most))
            return false;
        if (!most || is_exhausted(source))
            break;
        LineCut cut = cut_of(reader, 0, most);
        cut.last_start =
            MIN(reader->last_start - MIN(reader->last_start, source->offset), BATCH_BYTES);
        batch->count = cut_lines(&cut, batch->values, &size);
        if (!(batch->count ? take_lines(reader, batch, size) : widen_window(reader, 0)))
            return false;
    }
    return batch->count || source_finish(source);
}

void line_reader_close(RecordReader *reader)
{
    source_close(&((LineReader *)reader)->source);
    free(reader);
}
