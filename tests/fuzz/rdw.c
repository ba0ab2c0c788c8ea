/* Variable-length records: a file that is accepted is its records and their descriptor words, with
 * nothing left over, and it is accepted or refused however it is split. */
#include "tests/fuzz/fuzz.h"

#include "inputformats/rdw.h"

enum { BLOCKED = 1, LITTLE = 2, RDW_ALONE = 4, BDW_ALONE = 8, SAYS_UNBLOCKED = 16 };

/* Past the framing sample, and past several landmarks. */
enum { LONG_FILE = 0xFF, LONG_FILE_SIZE = FRAMING_SAMPLE + 80 * KIB };

typedef struct Walk {
    Bytes file;
    uint8_t settings;
    size_t end; /* of the record before */
} Walk;

static void check_record(void *context, uint64_t position, Bytes value)
{
    Walk *walk = context;
    EXPECT(position == walk->end ||
           (walk->settings & BLOCKED && position == walk->end + DESCRIPTOR_SIZE));
    walk->end = position + DESCRIPTOR_SIZE + value.size;
    EXPECT(walk->end <= walk->file.size);
    const uint8_t *rdw = walk->file.data + position;
    EXPECT(bytes_equal(value, (Bytes){rdw + DESCRIPTOR_SIZE, value.size}));
    size_t length = walk->settings & LITTLE ? (rdw[0] + rdw[2]) + 256 * (rdw[1] + rdw[3])
                                            : 256 * rdw[0] + rdw[1];
    EXPECT(length == value.size + (walk->settings & RDW_ALONE ? 0 : DESCRIPTOR_SIZE));
}

static bool is_accepted(Bytes file, uint8_t settings, unsigned splits)
{
    Plan *plan =
        plan_job("{'input': {'format': 'variable', 'paths': 'data', %s "
                 "'rdw_byte_order': '%s', 'rdw_includes_header': %s, "
                 "'bdw_includes_header': %s, 'split': {'size': %zu}}}",
                 settings & BLOCKED          ? "'blocked': true,"
                 : settings & SAYS_UNBLOCKED ? "'blocked': false,"
                                             : "",
                 settings & LITTLE ? "little" : "big", settings & RDW_ALONE ? "false" : "true",
                 settings & BDW_ALONE ? "false" : "true", file.size / splits + 1);
    EXPECT(plan);
    Walk walk = {file, settings};
    bool accepted = read_splits(plan, check_record, &walk);
    EXPECT(!accepted || walk.end == file.size);
    plan_free(plan);
    return accepted;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Bytes input = {data, size};
    uint8_t settings = take_byte(&input), cutting = take_byte(&input);
    Error error = {0};
    Buffer file = {0};
    do
        EXPECT(buffer_append(&file, input.data, input.size, &error));
    while (cutting == LONG_FILE && input.size > 64 && file.size < LONG_FILE_SIZE);
    Bytes bytes = buffer_bytes(&file);
    write_scratch("data", bytes);
    EXPECT(is_accepted(bytes, settings, 1) == is_accepted(bytes, settings, 2 + cutting % 8));
    buffer_free(&file);
    return 0;
}
