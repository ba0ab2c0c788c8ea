#include "tests/unit/harness.h"

static const char *grep(const char *content, const char *options)
{
    write_text("in", content);
    return run("{'input': {'paths': 'in'}, 'job': {'type': 'grep', %s}}", options)->text;
}

TEST(matches_are_ranked_by_count_and_then_by_text)
{
    CHECK_TEXT(grep("b1 c2 a3\nc2 b1\nc2 a3 z9\n", "'pattern': '[a-z][0-9]'"),
               "c2\t3\na3\t2\nb1\t2\nz9\t1\n");
}

TEST(a_group_is_counted_where_it_takes_part)
{
    CHECK_TEXT(grep("k=1 k k=1 j\n", "'pattern': 'k(=(.))?|(j)', 'group': 2"), "1\t2\n");
}

TEST(anchors_and_matches_stay_within_a_record)
{
    CHECK_TEXT(grep("aa\naa\n", "'pattern': '^a|a[^x]a'"), "a\t2\n");
}

TEST(empty_matches_count_as_in_java)
{
    CHECK_TEXT(grep("éaé\n", "'pattern': 'a*'"), "\t3\na\t1\n");
}

TEST(characters_are_utf8_and_other_bytes_match_nothing)
{
    CHECK_TEXT(grep("Zoë\nZo\xeb ZOË\n", "'pattern': '(?i)zo.'"), "ZOË\t1\nZoë\t1\n");
}

TEST(a_record_may_hold_more_matches_than_a_batch)
{
    CHECK_TEXT(grep(format("%05000d\n", 7), "'pattern': '.'"), "0\t4999\n7\t1\n");
}

TEST(numbers_are_searched_as_text)
{
    CHECK_TEXT(run("{'input': {'format': 'sequence', 'paths': '%s'},"
                   " 'job': {'type': 'grep', 'pattern': '12.'}}",
                   source_path("tests/fixtures/hadoop/short-byte.seq"))
                   ->text,
               "127\t1\n128\t1\n");
}

TEST(encoded_records_are_searched_as_text)
{
    write_file("in", LITERAL("\xc1\xc2\xc1\xc3"));
    const char *const fields[] = {"", ", 'fields': [{'name': 'a', 'length': 1}]"};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        CHECK_TEXT(run("{'input': {'format': 'fixed', 'paths': 'in', 'record_length': 2,"
                       " 'encoding': 'IBM037'%s}, 'job': {'type': 'grep', 'pattern': 'A.'}}",
                       fields[i])
                       ->text,
                   "AB\t1\nAC\t1\n");
}

TEST(faults_of_the_pattern_are_named)
{
    CHECK_CONTAINS(grep("a\n", "'group': 0"), "job.pattern: missing");
    CHECK_CONTAINS(grep("a\n", "'pattern': 'a(b'"), "missing closing parenthesis");
    CHECK_CONTAINS(grep("a\n", "'pattern': '(a)', 'group': 2"), "job.group");
    CHECK_CONTAINS(grep(format("ok\n%060d!\n", 0), "'pattern': '^(0|00)+$'"),
                   "in: the pattern cannot be matched against the record at byte 3");
}
