#!/usr/bin/env bash
# The man page and bash completion, against --help.
# shellcheck source=tests/cli/lib.sh
source "$(dirname "$0")/lib.sh"
# shellcheck source=cli/completion/minimr
source "$SOURCE_DIR/cli/completion/minimr"

# offered WORD...: the completions of the last word of `minimr WORD...`.
offered() {
    COMP_WORDS=(minimr "$@") COMP_CWORD=$#
    _minimr minimr "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
    echo "${COMPREPLY[*]}"
}

test_completion() {
    expect_equal "$(offered s)" 'splits streaming'
    expect_equal "$(offered cat job.json --h)" '--help --hex'
    expect_equal "$(offered streaming -in)" '-input -inputformat'
    expect_equal "$(offered streaming --o)" --overwrite
    expect_equal "$(offered gen '')" 'ledger tera words'
    expect_equal "$(offered task '')" 'commit map plan reduce'
    expect_equal "$(offered task map job.json --p)" '--part --plan'
    expect_equal "$(offered gen words --shape s)" 'skewed small'
    expect_equal "$(offered run '')" ''
}

test_the_man_page_has_every_command_and_flag() {
    local command flag
    sed 's/\\-/-/g' "$SOURCE_DIR/cli/minimr.1" >page
    for command in $(offered ''); do
        [[ $command != -* ]] || continue
        expect_in page ".SS minimr $command"
        for flag in $(offered "$command" -); do
            grep -qE -- "^\.B[IR]? $flag( |$)" page || fail "the man page lacks $command $flag"
        done
    done
}

run_tests "$@"
