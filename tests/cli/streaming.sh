#!/usr/bin/env bash
# minimr streaming: Hadoop's flags and statuses, real scripts, and what becomes of processes.
# shellcheck disable=SC2016 # the scripts in quotes are for other shells to expand
# shellcheck source=tests/cli/lib.sh
source "$(dirname "$0")/lib.sh"

export LC_ALL=C
TAB=$'\t'
SCRIPTS=$SOURCE_DIR/conf/streaming
LIB=org.apache.hadoop.mapred.lib

streaming() { minimr streaming -q "$@"; }

script() {
    printf '#!/bin/bash\n%s\n' "$2" >"$1"
    chmod +x "$1"
}

make_readings() {
    awk 'BEGIN { srand(1); for (i = 0; i < 20000; i++)
        printf "s%d\t%d\t%d\n", rand() * 300, rand() * 200 - 100, i }' >in
}

test_awk_and_python_agree_with_a_pipeline() {
    make_readings
    python3 "$SCRIPTS/words.py" <in | sort -s -t "$TAB" -k1,1 | python3 "$SCRIPTS/sum.py" >expected
    streaming -input in -output python -file "$SCRIPTS"/{words,sum}.py \
        -mapper words.py -combiner sum.py -reducer sum.py
    cmp python/part-00000 expected
    expect_equal "$(ls python)" $'_SUCCESS\npart-00000'

    printf '%s\n' '{ print $2 "\t" $1 }' >map.awk
    printf '%s\n' '$1 != key { if (NR > 1) print key "\t" all; key = $1; all = "" }' \
        '{ all = all $2 } END { print key "\t" all }' >reduce.awk
    awk -f map.awk in | sort -s -t "$TAB" -k1,1 | awk -f reduce.awk >expected
    streaming -D mapreduce.input.fileinputformat.split.maxsize=30000 -input in -output - \
        -mapper 'awk -f map.awk' -reducer 'awk -f reduce.awk' -j 3 --memory 64M | cmp - expected
}

test_secondary_sort() {
    make_readings
    streaming -D stream.num.map.output.key.fields=2 \
        -D mapreduce.job.output.key.comparator.class=$LIB.KeyFieldBasedComparator \
        -D mapreduce.partition.keycomparator.options='-k1,1 -k2,2nr' \
        -Dmapreduce.partition.keypartitioner.options=-k1,1 -D mapred.reduce.tasks=9 \
        -partitioner $LIB.KeyFieldBasedPartitioner -numReduceTasks 3 \
        -input in -output out -mapper cat -reducer cat
    expect_equal "$(echo out/part-*)" 'out/part-00000 out/part-00001 out/part-00002'
    for part in out/part-*; do
        [[ -s $part ]]
        awk 'NR == FNR { here[$1]; next } $1 in here' "$part" in |
            sort -s -t "$TAB" -k1,1 -k2,2nr | cmp - "$part"
    done
    expect_equal "$(cat out/part-* | wc -l)" 20000
}

test_inputs_and_environment() {
    mkdir data
    for name in a b c 'd e'; do echo "$name" >"data/$name"; done
    script m 'read -r line; echo "$line $mapreduce_map_input_file $map_input_length" \
        "$mapreduce_task_partition $mapreduce_task_ismap ${mapred_task_id#*_0001_}" \
        "$my_own_name $mapred_task_timeout $mapreduce_job_reduces $A $B $INHERITED"'
    INHERITED=yes A=lost streaming -input 'data/{a,b},data/c' "file://$PWD/data/d e" -output out \
        -mapper m -reducer NONE -D my.own-name=1 -jobconf mapreduce.task.timeout=9000 \
        -cmdenv 'A=x y=z' -D stream.addenvironment=B=2
    expect_equal "$(cat out/part-00000)" \
        "a file:$PWD/data/a 2 0 true m_000000_0 1 9000 0 x y=z 2 yes$TAB"
    expect_in out/part-00003 "d e file:$PWD/data/d e 4 3 true m_000003_0"

    expect_equal "$(echo a=b | streaming -input - -output - -inputformat KeyValueTextInputFormat \
        -D key.value.separator.in.input.line== -D stream.jobconf.truncate.limit=2 -D long=abc \
        -reducer 'sh -c "cat; echo $long $mapreduce_task_ismap"')" "a${TAB}b"$'\n'"ab false$TAB"
}

test_shipped_files_are_in_a_new_folder_for_each_attempt() {
    mkdir temp tools tables
    echo x >in
    echo one >tables/first
    printf '%s\n' '#!/bin/sh' 'echo $(ls) $(cat renamed tables/first)' 'mkdir -p mess/deep' \
        'touch mess/deep/file "$TMPDIR/scratch"; chmod 0 mess/deep' \
        'case $mapreduce_task_attempt_id in *_0) exit 1; esac' >tools/m.sh
    expect_status 0 streaming -D temp_dir=temp -files tables/first#renamed,tables/ \
        -file tools/m.sh -file tools/m.sh -input in -output - -mapper tools/m.sh
    expect_equal "$(cat stdout)" "m.sh renamed tables one one$TAB"
    expect_equal "$(ls -A temp)$(ls tables)" first
    [[ ! -x tools/m.sh ]]
}

test_reporter_lines() {
    echo x >in
    script m 'printf "reporter:%s\n" "counter:G,n,5 " counter:G,n,-2 counter:G,n,x status:ok >&2
        echo a warning >&2; [[ $mapreduce_task_attempt_id == *_1 ]]'
    expect_status 0 streaming -input in -output out -mapper m --report report.json
    expect_equal "$(sort -u stderr)" $'a warning\nreporter:counter:G,n,x'
    expect_equal "$(jq -c '[.. | objects | .n // .["G.n"] // empty]' report.json)" '[3]'
    expect_status 0 streaming -input in -output - -mapper m -D job.log=tasks.log
    expect_in tasks.log 'a warning'
    [[ ! -s stderr ]]
}

test_a_log_that_cannot_be_written() {
    echo x >in
    script m 'seq 20000 >&2; cat'
    streaming -input in -output out -mapper m 2>&1 | true
    expect_equal "$(cat out/part-00000)" "x$TAB"
    expect_status 1 streaming -input in -output - -mapper m -D job.log=/dev/full
    expect_in stderr 'cannot write /dev/full'
}

test_combined_input() {
    echo a >a
    echo b >b
    streaming -input a b -output out -inputformat $LIB.CombineTextInputFormat -reducer NONE \
        -D mapreduce.input.fileinputformat.split.maxsize=1000 -j 1 \
        -mapper 'sh -c "cat; echo ${map_input_file-unset}"'
    expect_equal "$(cat out/part-00000)" "$(printf '0\ta\n0\tb\nunset\t')"
}

test_lazy_output() {
    echo hello >in
    streaming -input in -output out -mapper cat -numReduceTasks 7 -lazyOutput
    expect_equal "$(ls out)" $'_SUCCESS\npart-0000'$((127791473 % 7))
}

test_examples() {
    expect_status 0 minimr run -q "$SOURCE_DIR/conf/streaming-python.json"
    expect_in stdout "tide${TAB}3"
    expect_status 0 minimr run -q "$SOURCE_DIR/conf/streaming-awk.json"
    expect_equal "$(cut -f 2 stdout | xargs)" '1005 412 230 198'
}

test_exit_statuses() {
    echo x >in
    expect_status 1 streaming -input in -output out -mapper 'sh -c "echo broken >&2; exit 9"'
    for text in 'sh -c' 'status 9' 'broken'; do expect_in stderr "$text"; done
    expect_status 1 streaming -input in -output out -mapper no-such-program
    expect_status 2 streaming -input in -output out -file missing
    expect_status 5 streaming -input missing -output out
    [[ ! -e out ]]
    expect_status 0 minimr streaming -input in -output out -jt host:1 -verbose -fs local \
        -D mapreduce.job.maps=3 -D mapreduce.map.memory.mb=4096
    expect_in stderr 'note: -jt is ignored'
    expect_status 4 streaming -input in -output out
    expect_status 0 streaming -input in --output=out --overwrite
    expect_status 0 streaming -info
    expect_in stdout -numReduceTasks
}

test_wrong_flags() {
    echo x >in
    refused() {
        expect_status 3 streaming -input in -output out "${@:2}"
        expect_in stderr "$1"
    }
    refused 'did you mean -mapper' -maper cat
    refused 'see minimr streaming -help' -frobnicate
    refused 'belongs to no flag' -mapper head 1
    refused 'needs a value' -mapper
    refused 'NAME=VALUE' -cmdenv A
    refused 'not UTF-8' -mapper $'\xff'
    refused 'local path' -input hdfs://host/in
    refused 'local paths' -fs hdfs://host
    refused 'would change the result' -inputreader StreamXmlRecord
    refused 'rawbytes' -io typedbytes
    refused 'runs no Java' -mapper cat -partitioner com.example.Mine
    expect_status 3 streaming -input in
    expect_status 3 streaming -output out
}

# A mapper that leaves the numbers of three processes in `pids`: its own, a child's, and that of
# an orphan in a session of its own. It then does what its argument says.
make_family() {
    mkdir temp
    echo x >in
    script family 'sleep 60 >/dev/null & child=$!
        orphan=$(setsid sleep 60 >/dev/null 2>&1 & echo $!)
        touch "$TMPDIR/scratch"; echo $$ $child $orphan >>pids; eval "$1"'
}

eventually() {
    for _ in {1..500}; do
        "$@" && return
        sleep 0.02
    done
    fail "never true: $*"
}

family_is_gone() {
    local pid family
    read -rd '' -a family <pids || true
    ((${#family[@]} >= 3)) || return 1
    for pid in "${family[@]}"; do [[ ! -e /proc/$pid ]] || return 1; done
    [[ -z $(ls -A temp) ]]
}

test_no_process_outlives_its_attempt() {
    make_family
    expect_status 0 streaming -D temp_dir=temp -input in -output - -mapper 'family cat'
    family_is_gone
    expect_status 1 streaming -D temp_dir=temp -input in -output - -mapper 'family false'
    family_is_gone
    expect_status 1 streaming -D temp_dir=temp -input in -output - -mapper 'family wait' \
        -D mapreduce.task.timeout=100 -D mapreduce.map.maxattempts=1
    family_is_gone
}

test_no_process_outlives_minimr() {
    make_family
    for signal_and_status in TERM:6 KILL:137; do
        minimr streaming -q -D temp_dir=temp -input in -output out -mapper 'family wait' 2>stderr &
        eventually test -s pids
        kill -"${signal_and_status%:*}" $!
        status=0
        wait $! 2>/dev/null || status=$?
        expect_equal "$status" "${signal_and_status#*:}"
        eventually family_is_gone
        [[ ! -e out ]]
        rm pids
    done
}

test_late_output_is_kept_and_a_heartbeat_is_ended() {
    make_family
    script m 'exec ./family "(sleep 0.1; echo late) & while sleep 0.2; do echo alive >&2; done &"'
    expect_status 0 streaming -D temp_dir=temp -input in -output - -mapper m
    expect_equal "$(cat stdout)" "late$TAB"
    expect_in stderr 'killed a background process'
    family_is_gone
}

run_tests "$@"
