#!/usr/bin/env bash
# `minimr cat` and `minimr check`.
# shellcheck source=tests/cli/lib.sh
source "$(dirname "$0")/lib.sh"

people() {
    printf 'Zo\353  42\nAl\001   7\nBob\n' >people.txt
    cat >job.json <<'END'
{"input": {"paths": ["people.txt"], "encoding": "ISO-8859-1",
           "fields": [{"name": "name", "length": 4},
                      {"name": "age", "length": 3, "type": "decimal", "scale": 1}]}}
END
}

test_cat_prints_keys_and_values() {
    printf 'ab\n\tc\n' >in.txt
    echo '{"input": {"paths": ["in.txt"]}}' >job.json
    expect_equal "$(minimr cat job.json)" $'0\tab\n3\t\tc'
    expect_equal "$(minimr cat job.json --hex)" $'30\t6162\n33\t0963'
    expect_equal "$(minimr cat job.json --limit 1)" $'0\tab'
    expect_equal "$(minimr cat job.json --limit 0)" ''
    expect_equal "$(minimr cat job.json -D input.format=keyvalue --hex)" $'6162\t\n\t63'
    expect_equal "$(printf 'x' | minimr cat job.json -i -)" $'0\tx'
    expect_status 2 minimr cat job.json --limit many
}

test_cat_prints_a_table_of_fields() {
    people
    expect_equal "$(minimr cat job.json)" "\
@offset  name     age
      0  Zoë      4.2
      8  Al\\x01   0.7
     16  Bob     null"
    expect_equal "$(minimr cat job.json --hex --limit 1)" $'30\t5a6feb20203432'
}

test_cat_shows_a_bad_value_in_its_place() {
    people
    printf 'Eve 4x2\nDan  12\n' >>people.txt
    expect_status 1 minimr cat job.json
    expect_in stdout "Eve     !x'347832'"
    expect_in stdout "Dan"
    expect_in stderr "byte 20"
    expect_in stderr "age"
    expect_status 0 minimr cat job.json --limit 3
    expect_status 0 minimr cat job.json -D input.bad_records.limit=1
}

test_cat_is_quiet_when_the_pipe_closes() {
    seq 200000 >in.txt
    echo '{"input": {"paths": ["in.txt"]}}' >job.json
    expect_equal "$(minimr cat job.json 2>stderr | head -n 1)" $'0\t1'
    expect_equal "$(cat stderr)" ''
}

test_check_prints_settings_files_and_layout() {
    people
    expect_status 0 minimr check job.json -D input.skip_lines=1
    grep -Eq '^  input\.skip_lines +1$' stdout
    expect_in stdout "20 B  people.txt"
    expect_in stdout "level  name    start   length  type"
    expect_in stdout "    1  age         5        3  decimal, scale 1"
    expect_in stdout "1 split"
    expect_equal "$(minimr check -q job.json)" ''
}

test_check_prints_a_copybook_with_its_levels() {
    printf '01 R.\n 05 N PIC 9.\n 05 FILLER PIC X.\n 05 T PIC S9V99 COMP-3 OCCURS 1 TO 2 DEPENDING N.\n' >r.cpy
    : >in.dat
    echo '{"input": {"format": "fixed", "paths": ["in.dat"], "copybook": "r.cpy"}}' >job.json
    expect_status 0 minimr check job.json
    grep -Eq '^ +01  r +1 +6  group$' stdout
    grep -Eq '^ +05    FILLER +2 +1  text' stdout
    grep -Eq '^ +05    t +3 +2  packed, scale 2.*occurs 2, depending on n$' stdout
}

test_check_refuses_a_wrong_job_and_writes_nothing() {
    people
    expect_status 0 minimr check job.json -o out
    [[ ! -e out ]]
    expect_status 2 minimr check job.json -D job.type=select -D job.fields=nmae
    expect_in stderr '"name"'
    rm people.txt
    expect_status 2 minimr check job.json
}

run_tests "$@"
