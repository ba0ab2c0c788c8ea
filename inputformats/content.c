#include "inputformats/content.h"

#include "engine/fields/layout.h"

enum { SAMPLE = 32, TAR_MAGIC_AT = 257, LONGEST_HEAD = TAR_MAGIC_AT + 8 };

typedef struct Signature {
    const char *magic; /* '?' is any byte */
    size_t size;
    const char *what, *way_out;
    size_t offset;
} Signature;

#define MAGIC(text) text, sizeof(text) - 1
static const Signature signatures[] = {
    {MAGIC("\x1f\x8b\x08"), "gzip data", "give it a name that ends in .gz, or decompress it"},
    {MAGIC("BZh?1AY&SY"), "bzip2 data", "give it a name that ends in .bz2, or decompress it"},
    {MAGIC("\x28\xb5\x2f\xfd"), "zstd data", "give it a name that ends in .zst, or decompress it"},
    {MAGIC("\x04\x22\x4d\x18"), "lz4 data", "give it a name that ends in .lz4, or decompress it"},
    {MAGIC("\xfd\x37zXZ\0"), "xz data", "decompress it"},
    {MAGIC("\xff\x06\0\0sNaPpY"), "framed Snappy data", "decompress it"},
    {MAGIC("PK\x03\x04"), "a zip archive or a spreadsheet", "unpack or export it"},
    {MAGIC("PAR1\x15"), "a Parquet file", "export it as text"},
    {MAGIC("SQLite format 3\0"), "an SQLite database", "use format db"},
    {MAGIC("SEQ\x06"), "a SequenceFile", "use format sequence"},
    {MAGIC("ustar\00000"), "a tar archive", "unpack it", TAR_MAGIC_AT},
    {MAGIC("ustar  \0"), "a tar archive", "unpack it", TAR_MAGIC_AT},
};

static bool matches(Bytes head, const Signature *signature)
{
    head = bytes_from(head, MIN(signature->offset, head.size));
    for (size_t i = 0; i < signature->size; i++)
        if (i == head.size ||
            (signature->magic[i] != '?' && head.data[i] != (uint8_t)signature->magic[i]))
            return false;
    return true;
}

/* Whether the bytes are ASCII text with a NUL before each character, or after each. */
static bool alternates_with_nul(Bytes head)
{
    size_t nul = head.size && head.data[0];
    for (size_t i = 0; i + 1 < head.size; i += 2) {
        uint8_t character = head.data[i + 1 - nul];
        if (head.data[i + nul] || !((character >= ' ' && character < 127) || character == '\t' ||
                                    character == '\n' || character == '\r'))
            return false;
    }
    return head.size >= 4;
}

static bool is_utf16(Bytes head, bool may_be_binary)
{
    bool has_mark = bytes_start_with(head, bytes_of("\xff\xfe")) ||
                    bytes_start_with(head, bytes_of("\xfe\xff"));
    if (has_mark)
        return !may_be_binary || alternates_with_nul(bytes_from(head, 2));
    return head.size >= (may_be_binary ? SAMPLE : 8) && alternates_with_nul(head);
}

bool check_content(const FileInput *input, Source *source, bool may_be_binary)
{
    static const Signature utf16 = {.what = "UTF-16 text", .way_out = "save it as UTF-8"};
    if (!input->check_content)
        return true;
    if (!source_fill(source, LONGEST_HEAD))
        return false;
    Bytes head = {source->bytes.data, MIN(source->bytes.size, SAMPLE)};
    /* Records may be in UTF-16 on purpose; lines may not, and their formats refuse it by name. */
    const Layout *layout = input->input.layout;
    bool has_encoding = may_be_binary && layout && layout->encoding;
    const Signature *found = !has_encoding && is_utf16(head, may_be_binary) ? &utf16 : NULL;
    for (size_t i = 0; i < COUNT_OF(signatures); i++)
        if (matches(source->bytes, &signatures[i]))
            found = &signatures[i];
    return !found || fail(source->task->error, ERROR_DATA,
                          "%s holds %s; %s (or set \"check_content\": false to read it as it is)",
                          file_label(source->file), found->what, found->way_out);
}
