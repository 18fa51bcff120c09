# bash completion for bonsaictl(1)

_bonsaictl() {
    local -A options=(
        [status]='--json -w --watch' [count]='--json' [health]='--live' [wait]='--timeout'
        [logs]='-f --follow' [events]='' [metrics]='' [timeline]='' [start]='' [stop]=''
        [restart]='--rolling' [signal]='' [reload]='--dry-run' [add]='--restart -f --file'
        [remove]='' [scale]='' [route]='' [shutdown]=''
        [map]='-j --jobs --in --unordered --timeout --retries -0 --null'
    )
    local word=${COMP_WORDS[COMP_CWORD]} verb=${COMP_WORDS[1]} at operands=0 option='' words=''
    if ((COMP_CWORD == 1)); then
        [[ $word == -* ]] && words='-h --help --version' || words=${!options[*]}
        mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
        return
    fi

    for ((at = 2; at < COMP_CWORD; at++)); do
        # bash makes three words of --in=NAME.
        [[ ${COMP_WORDS[at]} == = ]] && continue
        [[ $option ]] && option= && continue
        case $verb:$operands:${COMP_WORDS[at]} in
        add:*:-f | *:--file | *:--restart | *:--timeout | *:-j | *:--jobs | *:--in | *:--retries)
            option=${COMP_WORDS[at]} ;;
        add:*:-- | map:*:--) _bonsaictl_command $((at + 1)); return ;;
        *:*:-*) ;;
        add:2:* | map:0:*) _bonsaictl_command "$at"; return ;;
        *) operands=$((operands + 1)) ;;
        esac
    done

    [[ $word == = ]] && word=
    case ${option:-$verb:$operands:$word} in
    -f | --file) compopt -o default ;;
    --restart) words='permanent transient temporary' ;;
    --in) words=$(_bonsaictl_names) ;;
    -*) ;;
    *:*:-*) words="${options[$verb]-} -h --help" ;;
    signal:0:*) words=$(compgen -A signal SIG | sed '/JUNK/d; s/^SIG//') ;;
    add:2:* | map:*) _bonsaictl_command "$COMP_CWORD"; return ;;
    metrics:* | reload:* | shutdown:*) ;;
    *:0:* | health:* | wait:* | start:* | stop:* | restart:* | signal:* | remove:*)
        words=$(_bonsaictl_names) ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

_bonsaictl_names() {
    bonsaictl status --json 2>/dev/null | grep -o '"name": *"[[:alnum:]_.-]*"' | cut -d '"' -f 4
}

# Completes the command line that starts at word $1.
_bonsaictl_command() {
    if (($1 == COMP_CWORD)); then
        mapfile -t COMPREPLY < <(compgen -c -- "${COMP_WORDS[COMP_CWORD]}")
    else
        compopt -o default
    fi
}

complete -F _bonsaictl bonsaictl
