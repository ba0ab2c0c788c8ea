/* TextInputFormat: the key is a line's byte offset, and the value is the line. */
#include "engine/fields/layout.h"
#include "inputformats/lines.h"

enum { LONGEST_DELIMITER = 1024 };

/* A file that is one line of this length, mostly beyond its fields, is likely not lines at all. */
enum { SUSPECT_LINE = 400 };

typedef struct TextInput {
    LineInput lines;
    size_t suspect_length; /* 0 if the job file says that these are lines, or has no fields */
} TextInput;

typedef struct TextReader {
    LineReader lines;
    size_t only_line; /* the length of the file's first line, until another is read */
} TextReader;

static Input *configure(const InputFormat *format, Options *options)
{
    static const OptionSpec own[] = {{"delimiter", "textinputformat.record.delimiter"}, {0}};
    if (option_given(options, "record_length"))
        options_set_error(options, "record_length", "needs \"format\": \"fixed\"; lines have none");
    options_allow(options, skip_options);
    options_allow(options, layout_options);
    TextInput *text = line_input_configure(options, own, sizeof *text);
    if (!text)
        return NULL;
    LineInput *input = &text->lines;
    input->delimiter = option_separator(options, "delimiter", (Bytes){0});
    if (input->delimiter.data &&
        (!input->delimiter.size || input->delimiter.size > LONGEST_DELIMITER))
        options_set_error(options, "delimiter", "must have from 1 to %d bytes", LONGEST_DELIMITER);
    const Layout *layout = input->files.input.layout = layout_configure(options, LAYOUT_LINES);
    if (layout_has_fields(layout) && !input->delimiter.data && !option_given(options, "format"))
        text->suspect_length = MAX(SUSPECT_LINE, 2 * layout->root.length);
    return options_ok(options) ? &input->files.input : NULL;
}

/* Read as one line, a file of fixed-length records would give its first and lose the rest. */
static bool next_unless_unbroken(RecordReader *base, Batch *batch)
{
    TextReader *reader = (TextReader *)base;
    const Source *source = &reader->lines.source;
    if (!line_reader_next(base, batch))
        return false;
    if (batch->count)
        reader->only_line = batch->count == 1 && !batch->positions[0] ? batch->values[0].size : 0;
    bool at_end =
        file_can_be_cut(source->file) ? source->offset >= source->file->size : !batch->count;
    return !at_end ||
           reader->only_line < ((const TextInput *)reader->lines.input)->suspect_length ||
           fail(source->task->error, ERROR_DATA,
                "%s is a single line of %zu bytes; for records with nothing between them set "
                "\"format\": \"fixed\" and record_length, or else \"format\": \"text\"",
                file_label(source->file), reader->only_line);
}

static RecordReader *create_record_reader(const Input *input, const Piece *piece, Task *task)
{
    LineReader *lines = line_reader_for_piece(input, piece, sizeof(TextReader), task);
    if (lines && ((const TextInput *)input)->suspect_length)
        lines->reader.next = next_unless_unbroken;
    return (RecordReader *)lines;
}

const InputFormat text_input_format = {
    .name = "text",
    .hadoop_classes = "TextInputFormat",
    .configure = configure,
    .open = line_input_open,
    .get_splits = file_input_get_splits,
    .create_record_reader = create_record_reader,
};
