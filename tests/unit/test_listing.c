#include "tests/unit/harness.h"

#include <sys/stat.h>
#include <unistd.h>

/* Each file holds its own name. */
static void make_files(void)
{
    static const char *const names[] = {"d/b",  "d/a",     "d/_hidden", "d/.hidden", "d/c.txt",
                                        "_e/f", "n/sub/x", "n/y",       "odd[1] é",  "_data"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        write_text(names[i], names[i]);
}

static const char *listed(const char *paths)
{
    return read_records("{'input': {'paths': %s}}", paths)->text;
}

TEST(files_are_sorted_within_each_entry)
{
    make_files();
    CHECK_TEXT(listed("['n/y', 'd/']"), "0=n/y|0=d/a|0=d/b|0=d/c.txt|");
    CHECK_TEXT(listed("['d/[ab]', '{n/y,_e/*}']"), "0=d/a|0=d/b|0=_e/f|0=n/y|");
    CHECK_TEXT(listed("'odd[1] é'"), "0=odd[1] é|");
    CHECK(!mkdir("empty", 0777));
    CHECK_TEXT(listed("['empty']"), "");
}

TEST(a_file_matched_twice_is_read_once)
{
    make_files();
    CHECK(!symlink("d/a", "link") && !link("d/b", "hard"));
    CHECK_TEXT(listed("['d/b', './d/../d/*', 'link', 'hard']"), "0=d/b|0=d/a|0=d/c.txt|0=d/b|");
}

TEST(a_wildcard_never_stands_for_a_folder_or_its_parent)
{
    make_files();
    CHECK_CONTAINS(listed("['n/sub/.*'], 'recursive': true"), "matches no files");
    CHECK_CONTAINS(listed("['n/sub/.?/y']"), "matches no files");
    CHECK_TEXT(listed("['n/sub/{.,..}/[xy]']"), "0=n/y|0=n/sub/x|");
}

TEST(subfolders_need_a_decision)
{
    make_files();
    CHECK_CONTAINS(listed("['n']"), "n/sub is a subfolder; set \"recursive\": true");
    CHECK_TEXT(listed("['n'], 'skip_subfolders': true"), "0=n/y|");
    CHECK(!symlink("..", "n/sub/up"));
    CHECK_TEXT(listed("['n'], 'recursive': true"), "0=n/sub/x|0=n/y|");
}

TEST(a_missing_input_is_named_with_its_cause)
{
    make_files();
    CHECK(!symlink("nowhere", "n/dangling") && !mkfifo("d/pipe", 0666));
    CHECK_CONTAINS(listed("['_data']"), "_data is hidden");
    CHECK_CONTAINS(listed("['gone']"), "gone does not exist");
    CHECK_CONTAINS(listed("['d/*.csv']"), "d/*.csv matches no files");
    CHECK_CONTAINS(listed("['d/_*']"), "but hidden ones");
    CHECK_CONTAINS(listed("['d\\\\a']"), "write paths with /");
    CHECK_CONTAINS(listed("['n'], 'recursive': true"), "n/dangling");
    CHECK_CONTAINS(listed("['d']"), "d/pipe is not a regular file");
    CHECK_INT(run("{'input': {'paths': ['gone']}}")->error.kind, ERROR_NO_INPUT);
}

TEST(patterns_start_from_the_job_files_folder_whatever_its_name)
{
    write_text("a [b]/in", "x");
    write_text("a [b]/job.json", job_json("{'input': {'paths': ['i*']}}"));
    CHECK_TEXT(run_request((PlanRequest){.job_path = "a [b]/job.json"})->text, "0\tx\n");
}
