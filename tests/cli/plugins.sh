#!/usr/bin/env bash
# The example plug-ins, loading faults, the public header and the exported symbols.
# shellcheck source=tests/cli/lib.sh
source "$(dirname "$0")/lib.sh"

copy_examples() {
    cp -R "$SOURCE_DIR"/jobs/examples/{data,*.json} "$BUILD_DIR"/jobs/examples/*.so .
    chmod -R u+w .
}

# build_plugin [COMPILER FLAG...]: makes own.so from standard input, and own.json to run it.
build_plugin() {
    (($#)) || set -- cc -x c
    { echo '#include <minimr.h>' && cat; } | "$@" -I"$SOURCE_DIR/api" -shared -fPIC -o own.so -
    echo 'b a' >in
    echo '{"input": {"paths": ["in"]}, "job": {"type": "plugin", "library": "own.so"}}' >own.json
}

test_word_count_agrees_with_the_built_in() {
    copy_examples
    expect_status 0 minimr run wordcount.json
    expect_in stdout $'the\t4'
    for words in 254 255 256 600; do seq -s ' ' "$words"; done >odd.txt
    printf ' a\tb  \xc3\xa9\fa\v\r\n\n%255s\nlast' '' >>odd.txt
    echo '{"input": {}, "job": {"type": "wordcount"}, "reducers": 3}' >builtin.json
    minimr run -q builtin.json -i odd.txt -i "$SOURCE_DIR/LICENSE" -o builtin
    minimr run -q wordcount.json -i odd.txt -i "$SOURCE_DIR/LICENSE" -o plugin -D reducers=3
    diff -r builtin plugin
    expect_status 2 minimr run wordcount.json -D job.options.fold_case=true
    expect_in stderr 'takes no options'
}

test_inverted_index() {
    copy_examples
    expect_status 0 minimr run inverted_index.json --report report.json
    expect_equal "$(cat stdout)" "$(printf '%s\t%s\n' boats data/harbour.txt \
        comes data/harbour.txt,data/hills.txt follow data/harbour.txt gulls data/harbour.txt \
        sheep data/hills.txt)"
    expect_in report.json 'short words'
    expect_status 0 minimr run inverted_index.json -D job.options.min_length=6
    expect_equal "$(cat stdout)" $'follow\tdata/harbour.txt'
}

test_secondary_sort() {
    copy_examples
    local y2023=$'2023\t30.5\tAirfield\n2023\t21.4\tHarbour'
    local y2024=$'2024\t29.7\tAirfield\n2024\t23.1\tHarbour'
    expect_equal "$(minimr run -q secondary_sort.json)" "$y2023"$'\n'"$y2024"
    minimr run -q secondary_sort.json -D reducers=2 -D input.split.size=20 -o out
    expect_equal "$(cat out/part-r-00000)" "$y2024"
    expect_equal "$(cat out/part-r-00001)" "$y2023"
}

test_netstrings() {
    copy_examples
    local records=$'0\thello\n9\tcomma, colon\n25\t\n29\tworld'
    expect_equal "$(minimr splits netstrings.json --json | jq -c '.[].pieces')" \
        '[{"path":"data/messages.net","start":0,"length":38}]'
    mkdir elsewhere
    expect_equal "$(cd elsewhere && minimr run -q ../netstrings.json)" "$records"
    if has zlib; then
        gzip -k data/messages.net
        expect_equal "$(minimr run -q netstrings.json -i data/messages.net.gz)" "$records"
    fi
    expect_equal "$(minimr run -q netstrings.json -i - < <(cat data/messages.net))" "$records"
    printf '1:a,9:short,' >cut.net
    expect_status 1 minimr run netstrings.json -i cut.net
    expect_in stderr 'cut.net: reading at byte 4: not a whole netstring'
}

test_embedding_program() {
    printf 'abc\n\nxyz\n' >in
    expect_status 0 "$BUILD_DIR/jobs/examples/embed" in
    expect_equal "$(cat stdout stderr)" $'0\t1\n3\t2\n3 lines'
    expect_status 1 "$BUILD_DIR/jobs/examples/embed" missing
    expect_in stderr missing
}

test_a_version_mismatch_is_a_clear_error() {
    build_plugin <<<'const mr_job mr_plugin_job = {MR_API_VERSION + 1};'
    expect_status 2 minimr run own.json
    expect_in stderr 'own.so: it was built for version 2 of the API'
    build_plugin <<<'void mr_novelty(void); void use(void) { mr_novelty(); }'
    expect_status 2 minimr run own.json
    expect_in stderr 'mr_novelty; it was built for a later version of the API'
    build_plugin <<<'const mr_input_format mr_plugin_input_format = {MR_API_VERSION + 1};'
    expect_status 2 minimr run own.json -D input.format=plugin -D input.library=own.so
    expect_in stderr 'input.library'
    expect_in stderr 'built for version 2 of the API'
}

test_what_is_no_plugin_is_refused() {
    build_plugin <<<'int unrelated;'
    expect_status 2 minimr run own.json
    expect_in stderr 'own.so does not define mr_plugin_job'
    expect_status 2 minimr run own.json -D job.library=libc.so.6
    expect_in stderr './libc.so.6: cannot open'
    expect_status 2 minimr run own.json -D job.library=in
    expect_in stderr 'cc -shared -fPIC'
    echo '{"input": {"paths": ["in"]}, "job": {"type": "plugin"}}' >bare.json
    expect_status 2 minimr run bare.json
    expect_in stderr 'job.library: missing'
}

test_the_header_is_strict_c11_and_cxx() {
    local strict=(-pedantic-errors -Wall -Wextra -Wconversion -Werror)
    cc -std=c11 "${strict[@]}" -fsyntax-only -x c "$SOURCE_DIR/api/minimr.h"
    build_plugin c++ -std=c++11 "${strict[@]}" -fvisibility=hidden -x c++ <<'END'
const mr_job mr_plugin_job = [] {
    mr_job job{};
    job.version = MR_API_VERSION;
    job.map = [](mr_context *context, mr_value, mr_value line) {
        mr_emit(context, line, mr_string(mr_version()));
    };
    return job;
}();
END
    expect_equal "$(minimr run -q own.json)" $'b a\t'"$(minimr --version | cut -d' ' -f2)"
}

# Sanitizers and the C runtime add symbols of their own, which start with an underscore. gcov adds
# mangle_path.
exported() {
    nm --defined-only --extern-only "$@" | awk 'NF == 3 && $3 !~ /^_|^mangle_path$/ { print $3 }'
}

test_exactly_the_listed_symbols_are_exported() {
    export LC_ALL=C
    local list=$SOURCE_DIR/api/minimr.sym
    grep -oP '^MR_PUBLIC [^(]*\b\Kmr_\w+(?=\()' "$SOURCE_DIR/api/minimr.h" | sort | diff "$list" -
    exported -D "$BUILD_DIR/.libs/libminimr.so" | sort | diff "$list" -
    exported "$BUILD_DIR/libminimr.a" | sort | diff "$list" -
    exported -D "$BUILD_DIR/minimr" | grep '^mr_' | sort | diff "$list" -
}

run_tests "$@"
