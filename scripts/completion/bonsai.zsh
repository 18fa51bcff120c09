#compdef bonsai

_bonsai_names() {
    local file=${(Q)${opt_args[-f]:-$opt_args[--file]}}
    local -a names=($(bonsai ${file:+--file=$file} --print 2>/dev/null </dev/null |
        sed -n 's/^ *- name: "\{0,1\}\([[:alnum:]_.-]*\)"\{0,1\}$/\1/p'))
    _describe child names
}

local modes='(--check --print --what-if -P)'
_arguments -s -S -A '-*' \
    '(-f --file)'{-f+,--file=}'[run the tree in this file]:file:_files' \
    '--format=[read the file as this, whatever its name]:format:(yaml supervisord procfile)' \
    $modes'--check[validate the file and draw the tree]' \
    $modes'--print[print the file as native YAML]' \
    $modes'--what-if=[show what follows if this child keeps crashing]:child:_bonsai_names' \
    '--exit-on-fatal[exit when a supervisord program becomes FATAL]' \
    $modes'-P[start nothing: reap until TERM or INT]' \
    "-g[signal the command's whole process group]" \
    '(-c --single-child)'{-c,--single-child}'[give the command no group or session of its own]' \
    '*'{-r+,--rewrite=}'[forward one signal as another]:FROM\:TO: ' \
    '*-e+[exit 0 when the command exits with this status]:status: ' \
    '-p+[receive this signal when the parent process dies]:signal:_signals -s' \
    '-w[warn of each orphan that is reaped]' \
    '(-v --verbose)'{-v,--verbose}'[say what happens, on stderr]' \
    '(- *)'{-V,--version}'[print the version]' \
    '(- *)-l[print the licence]' \
    '(- *)'{-h,--help}'[print help]' \
    '*::command:_normal'
