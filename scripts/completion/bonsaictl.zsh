#compdef bonsaictl

_bonsaictl_names() {
    local -a names=($(bonsaictl status --json 2>/dev/null |
        grep -o '"name": *"[[:alnum:]_.-]*"' | cut -d '"' -f 4))
    _describe child names
}

_bonsaictl_verbs() {
    local -a verbs=(
        'status:draw the tree'
        "count:count a supervisor's children"
        'health:succeed if all that should be up is'
        'wait:wait until it is ready'
        'logs:show recent output, or follow it'
        'events:follow changes as JSON lines'
        'metrics:print Prometheus text'
        'timeline:show where start-up time went'
        'start:start a worker or a subtree'
        'stop:stop it until it is started again'
        'restart:restart it, or one replica at a time'
        'signal:send a signal'
        'reload:apply what changed in the file'
        'add:add a dynamic child'
        'remove:stop and forget a dynamic child'
        'scale:change the number of replicas'
        'route:print the replica that owns a key'
        'map:run a task for each line of stdin'
        'shutdown:stop everything, and bonsai'
    )
    _describe verb verbs
}

_bonsaictl_verb() {
    local one=':child:_bonsaictl_names' many='*:child:_bonsaictl_names' json='--json[print JSON]'
    local timeout='--timeout=[give up after this long]:duration: '
    local -a specs
    case $words[1] in
    status) specs=($json {-w,--watch}'[draw it again at each change]' $one) ;;
    count) specs=($json $one) ;;
    health) specs=('--live[succeed if bonsai answers]' $many) ;;
    wait) specs=($timeout $many) ;;
    logs) specs=({-f,--follow}'[keep printing new lines]' $one) ;;
    events | timeline) specs=($one) ;;
    start | stop | remove) specs=($many) ;;
    restart) specs=('--rolling[one replica at a time]' $many) ;;
    signal) specs=(':signal:_signals' $many) ;;
    reload) specs=('--dry-run[only list the changes]') ;;
    add) specs=('--restart=[when to restart it]:type:(permanent transient temporary)'
                {-f+,--file=}'[read the child from this file]:file:_files'
                $one ':name: ' '*:::command:_normal') ;;
    scale) specs=($one ':replicas: ') ;;
    route) specs=($one ':key: ') ;;
    map) specs=({-j+,--jobs=}'[run at most this many at once]:number: '
                '--in=[run them in this dynamic supervisor]'$one
                '--unordered[print output as tasks end]' $timeout
                '--retries=[run a failed task again this many times]:number: '
                {-0,--null}'[items end with NUL]' '*:::command:_normal') ;;
    shutdown) specs=(':status: ') ;;
    esac
    _arguments -S '(- *)'{-h,--help}'[print help]' $specs
}

if ((CURRENT > 2)); then
    shift words
    ((CURRENT--))
    _bonsaictl_verb
else
    _arguments '(- :)'{-h,--help}'[print help]' '(- :)--version[print the version]' \
        ':verb:_bonsaictl_verbs'
fi
