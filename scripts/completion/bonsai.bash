# bash completion for bonsai(8)

_bonsai() {
    local word=${COMP_WORDS[COMP_CWORD]} at file='' option='' words=''
    for ((at = 1; at < COMP_CWORD; at++)); do
        # bash makes three words of --file=FILE, and of FROM:TO.
        [[ ${COMP_WORDS[at]} == [=:] ]] && option=${option:-${COMP_WORDS[at]}} && continue
        [[ $option == -f || $option == --file ]] && file=${COMP_WORDS[at]}
        [[ $option ]] && option= && continue
        case ${COMP_WORDS[at]} in
        -f | --file | --format | --what-if | -r | --rewrite | -e | -p) option=${COMP_WORDS[at]} ;;
        --) _bonsai_command $((at + 1)); return ;;
        -*) ;;
        *) _bonsai_command "$at"; return ;;
        esac
    done

    [[ $word == = ]] && word=
    case $option:$word in
    -f:* | --file:*) compopt -o default ;;
    --format:*) words='yaml supervisord procfile' ;;
    --what-if:*) words=$(bonsai ${file:+-f "$file"} --print 2>/dev/null </dev/null |
        sed -n 's/^ *- name: "\{0,1\}\([[:alnum:]_.-]*\)"\{0,1\}$/\1/p') ;;
    -p:*) words=$(compgen -A signal SIG | grep -v JUNK) ;;
    :-*) words='-f --file --format --check --print --what-if --exit-on-fatal -P -g -c --single-child
        -r --rewrite -e -p -w -v --verbose -V --version -l -h --help' ;;
    :*) _bonsai_command "$COMP_CWORD"; return ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

# Completes the command line that starts at word $1.
_bonsai_command() {
    if declare -F _command_offset >/dev/null; then
        _command_offset "$1"
    elif (($1 == COMP_CWORD)); then
        mapfile -t COMPREPLY < <(compgen -c -- "${COMP_WORDS[COMP_CWORD]}")
    else
        compopt -o default
    fi
}

complete -F _bonsai bonsai
