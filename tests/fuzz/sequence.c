/* SequenceFiles: whatever can be read as its types has the same records when read as bytes. */
#include "tests/fuzz/fuzz.h"

typedef struct Tally {
    uint64_t count, positions;
} Tally;

static void add_record(void *context, uint64_t position, Bytes value)
{
    Tally *tally = context;
    tally->count++;
    tally->positions += position;
}

static Plan *plan_format(const char *format)
{
    return plan_job("{'input': {'format': '%s', 'paths': 'data', 'max_record_length': '64K'}}",
                    format);
}

/* The planner cuts no file this small. A reader that starts inside one looks for a sync mark. */
static void read_halves(const Plan *plan, size_t cut, size_t size)
{
    read_piece(plan, (Piece){0, cut});
    read_piece(plan, (Piece){cut, size - cut});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Bytes file = {data, size};
    uint8_t choice = take_byte(&file);
    size_t cut = file.size * take_byte(&file) / 256;
    write_scratch("data", file);
    Plan *plan = plan_format(choice & 1 ? "sequence" : "sequence_as_text");
    Tally typed = {0}, binary = {0};
    bool readable = plan && read_splits(plan, add_record, &typed);
    if (plan && cut)
        read_halves(plan, cut, file.size);
    plan_free(plan);

    if (readable || choice & 2) {
        plan = plan_format("sequence_as_binary");
        bool has_bytes = plan && read_splits(plan, add_record, &binary);
        EXPECT(!readable ||
               (has_bytes && typed.count == binary.count && typed.positions == binary.positions));
        plan_free(plan);
    }
    return 0;
}
