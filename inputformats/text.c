/* TextInputFormat: the key is a line's byte offset, and the value is the line. */
#include "engine/fields/layout.h"
#include "inputformats/lines.h"

enum { LONGEST_DELIMITER = 1024 };

static Input *configure(const InputFormat *format, Options *options)
{
    static const OptionSpec own[] = {{"delimiter", "textinputformat.record.delimiter"}, {0}};
    options_allow(options, skip_options);
    options_allow(options, layout_options);
    LineInput *input = line_input_configure(options, own, sizeof *input);
    if (!input)
        return NULL;
    input->delimiter = option_bytes(options, "delimiter", (Bytes){0});
    if (input->delimiter.data &&
        (!input->delimiter.size || input->delimiter.size > LONGEST_DELIMITER))
        options_set_error(options, "delimiter", "must have from 1 to %d bytes", LONGEST_DELIMITER);
    input->files.input.layout = layout_configure(options, LAYOUT_LINES);
    return options_ok(options) ? &input->files.input : NULL;
}

static RecordReader *create_record_reader(const Input *input, const Piece *piece, Task *task)
{
    return (RecordReader *)line_reader_for_piece(input, piece, sizeof(LineReader), task);
}

const InputFormat text_input_format = {
    .name = "text",
    .hadoop_classes = "TextInputFormat",
    .configure = configure,
    .open = line_input_open,
    .get_splits = file_input_get_splits,
    .create_record_reader = create_record_reader,
};
