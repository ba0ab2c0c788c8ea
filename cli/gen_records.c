#include "cli/gen.h"

enum { WORDS_LENGTH = 80, LEDGER_LENGTH = 64, TERA_LENGTH = 100 };

/* SplitMix64, for which any seed is a good one. */
static uint64_t draw(Generator *generator)
{
    uint64_t bits = generator->state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

/* Uses up part of the random `bits` on a number below `bound`. */
static uint64_t pick(uint64_t *bits, uint64_t bound)
{
    __uint128_t product = (__uint128_t)*bits * bound;
    *bits = (uint64_t)product;
    return (uint64_t)(product >> 64);
}

static uint8_t *put_digits(uint8_t *out, size_t width, uint64_t value)
{
    for (size_t i = width; i--; value /= 10)
        out[i] = '0' + value % 10;
    return out + width;
}

/* Each doubling of the rank is as likely as any other, which is Zipf's law in steps. */
static uint32_t draw_rank(Generator *generator)
{
    enum { DOUBLINGS = 19 };
    uint64_t bits = draw(generator), first = (uint64_t)1 << pick(&bits, DOUBLINGS);
    return first + pick(&bits, first);
}

/* Spells the rank in syllables, so that common words are short and no two ranks share a word. */
static uint8_t *put_word(uint8_t *out, uint32_t rank)
{
    enum { CONSONANTS = 13, VOWELS = 5 }; /* with no common factor */
    static const char consonants[] = "tsrldmbvzjwqx", vowels[] = "aeiou";
    static const struct {
        char text[15];
        uint8_t size;
    } endings[16] = {{"rn", 2}, {"s", 1},   {"r", 1},   {"l", 1},    {"nd", 2},          {"st", 2},
                     {"lk", 2}, {"ght", 3}, {"sts", 3}, {"ngth", 4}, {"nschaftlich", 11}};
    /* Only rare words get the long ending. */
    size_t ending = rank * 0x9e3779b1U >> (rank < 1024 ? 29 : 28);
    for (; rank; rank = (rank - 1) / (CONSONANTS * VOWELS)) {
        *out++ = consonants[(rank - 1) % CONSONANTS];
        *out++ = vowels[(rank - 1) % VOWELS];
    }
    memcpy(out, endings[ending].text, sizeof endings[ending].text);
    return out + endings[ending].size;
}

/* Some records end up full, so that their last word touches the next record's first. */
static void make_words(Generator *generator, uint8_t *record)
{
    uint8_t *at = record, *end = record + WORDS_LENGTH;
    for (uint8_t *word_end; (word_end = put_word(at, draw_rank(generator))) <= end;) {
        *word_end = ' ';
        at = MIN(word_end + 1, end);
    }
    memset(at, ' ', end - at);
}

static void make_one_word(Generator *generator, uint8_t *record)
{
    uint8_t *end = put_word(record, 1 + draw(generator) % 8);
    memset(end, ' ', record + WORDS_LENGTH - end);
}

static void put_entry(Generator *generator, uint8_t *out, const char *statuses)
{
    enum { ACCOUNTS = 1000000, BRANCHES = 500, MOST_CENTS = 500000, MEMO_LENGTH = 30 };
    static const char *const memos[] = {"GROCERIES", "RENT",      "WAGES",          "CASH MACHINE",
                                        "INTEREST",  "INSURANCE", "REFUND, PARTIAL"};
    uint64_t bits = draw(generator), account = pick(&bits, ACCOUNTS);
    out = put_digits(out, 10, 4000000000 + account * 997);
    out = put_digits(out, 4, 1 + account % BRANCHES);
    out = put_digits(out, 4, 2025);
    out = put_digits(out, 2, 1 + pick(&bits, 12));
    out = put_digits(out, 2, 1 + pick(&bits, 28));
    *out++ = statuses[pick(&bits, strlen(statuses))];
    bits = draw(generator);
    *out++ = "+--"[pick(&bits, 3)];
    out = put_digits(out, 10, 1 + pick(&bits, MOST_CENTS));
    Bytes memo = bytes_of(memos[pick(&bits, COUNT_OF(memos))]);
    memset(out, ' ', MEMO_LENGTH);
    memcpy(out, memo.data, memo.size);
}

/* Posted, held or reversed. */
static void make_entry(Generator *generator, uint8_t *record)
{
    put_entry(generator, record, "PPPPPPPPHR");
}

static void make_unposted_entry(Generator *generator, uint8_t *record)
{
    put_entry(generator, record, "HR");
}

static void make_tera(Generator *generator, uint8_t *record)
{
    enum { KEY = 10, SERIAL = 20 };
    static const char symbols[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
    uint64_t bits = draw(generator);
    for (size_t i = 0; i < KEY; i++)
        record[i] = symbols[pick(&bits, sizeof symbols - 1)];
    uint8_t *filler = put_digits(record + KEY, SERIAL, generator->serial);
    memset(filler, symbols[generator->serial % 26], TERA_LENGTH - KEY - SERIAL);
    record[TERA_LENGTH - 1] = '\n';
}

const SampleKind sample_kinds[] = {
    {
        .name = "words",
        .length = WORDS_LENGTH,
        .make = make_words,
        .make_cheap = make_one_word,
        .fields = "",
        .job = "{\"type\": \"wordcount\"}",
    },
    {
        .name = "ledger",
        .length = LEDGER_LENGTH,
        .make = make_entry,
        .make_cheap = make_unposted_entry,
        .fields =
            "    \"fields\": [\n"
            "      {\"name\": \"account\", \"length\": 10},\n"
            "      {\"name\": \"branch\", \"length\": 4},\n"
            "      {\"name\": \"date\", \"length\": 8},\n"
            "      {\"name\": \"status\", \"length\": 1},\n"
            "      {\"name\": \"amount\", \"length\": 11, \"type\": \"decimal\", \"scale\": 2},\n"
            "      {\"name\": \"memo\", \"length\": 30}\n"
            "    ],\n",
        .job = "{\n"
               "    \"type\": \"aggregate\",\n"
               "    \"where\": [[\"status\", \"==\", \"P\"]],\n"
               "    \"group_by\": [\"branch\"],\n"
               "    \"values\": {\"entries\": \"count()\", \"total\": \"sum(amount)\"}\n"
               "  }",
    },
    {
        .name = "tera",
        .length = TERA_LENGTH,
        .has_line_end = true,
        .make = make_tera,
        .fields = "    \"fields\": [{\"name\": \"key\", \"length\": 10}, "
                  "{\"name\": \"rest\", \"length\": 89}],\n",
        .job = "{\"type\": \"sort\", \"by\": [\"key\"]}",
    },
    {0},
};
