#!/usr/bin/env bash
# minimr-spark on real Spark, with two executor processes on the loopback address.
# `./dev test-spark` installs Spark and runs this.
# shellcheck source=tests/cli/lib.sh
source "$(dirname "$0")/cli/lib.sh"

export SPARK_LOCAL_IP=127.0.0.1

LEDGER='"format": "fixed", "paths": ["ledger"], "record_length": 64, "split": {"size": "1M"},
    "fields": [{"name": "account", "length": 10}, {"name": "branch", "length": 4},
    {"name": "amount", "start": 24, "length": 11, "type": "int"}]'

# job REDUCERS JOB [INPUT]
job() {
    minimr gen ledger --size 8M -o ledger
    echo "{\"reducers\": $1, \"job\": $2, \"input\": ${3:-"{$LEDGER}"}}" >job.json
}

on_spark() {
    "$SOURCE_DIR/spark/minimr-spark.py" --master 'local-cluster[2,1,1024]' \
        --conf spark.ui.enabled=false --conf spark.driver.host=127.0.0.1 \
        job.json -o out --task-size 2M --report spark.json "$@"
}

expect_same_as_minimr_run() {
    local counted='.counters | [.MAP_INPUT_RECORDS, .REDUCE_OUTPUT_RECORDS, .test]'
    minimr run -q job.json -o expected --report local.json
    diff -r expected out
    expect_equal "$(jq -c "$counted" spark.json)" "$(jq -c "$counted" local.json)"
    expect_equal "$(find . -name '.out*')" ''
}

expect_identical() {
    job "$@"
    expect_status 0 on_spark
    expect_same_as_minimr_run
}

test_wordcount() { expect_identical 3 '{"type": "wordcount"}'; }

test_aggregate() {
    expect_identical 2 '{"type": "aggregate", "group_by": ["account"],
        "values": {"total": "sum(amount)", "branches": "count_distinct(branch)"}}'
}

test_join() {
    expect_identical 2 '{"type": "join", "on": ["account"], "fields": ["a.amount", "b.branch"]}' \
        "[{\"name\": \"a\", $LEDGER}, {\"name\": \"b\", $LEDGER}]"
}

# Where one order is cut into parts is not fixed, so the parts are compared end to end.
expect_identical_content() {
    job "$@"
    expect_status 0 on_spark
    cmp <(cat out/part-*) <(minimr run -q job.json)
}

test_sort() { expect_identical_content 3 '{"type": "sort", "by": ["branch desc"]}'; }

test_select() { expect_identical_content 0 '{"type": "select", "where": [["amount", "<", 0]]}'; }

# The first reducer to start kills the executor above it, whose map output is lost with it.
test_streaming_survives_the_death_of_an_executor() {
    cat >reducer <<END
#!/bin/bash
pid=\$\$
while ((pid > 1)) && [[ ! -e $PWD/killed ]]; do
    if grep -qa CoarseGrainedExecutorBackend /proc/\$pid/cmdline && mkdir $PWD/killed; then
        kill -KILL \$pid
    fi
    pid=\$(awk '/^PPid/ {print \$2}' /proc/\$pid/status)
done
echo reporter:counter:test,reducers,1 >&2
exec uniq -c
END
    chmod +x reducer
    job 2 "{\"type\": \"streaming\", \"mapper\": \"cut -f2\", \"reducer\": \"$PWD/reducer\"}"
    expect_status 0 on_spark
    expect_in stderr 'Lost executor'
    expect_same_as_minimr_run
}

test_a_task_that_keeps_failing_fails_the_job_with_its_message() {
    job 1 '{"type": "sort", "by": ["amount"]}'
    printf '%64s' '' | tr ' ' x >>ledger
    expect_status 1 on_spark
    # spark-submit sends all that a script prints to standard output.
    grep -q '^minimr: .*ledger: bad record at byte 8388608' stdout
    expect_equal "$(find . -name '*out*' ! -name stdout)" ''
}

run_tests "$@"
