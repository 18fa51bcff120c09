# fish completion for bonsaictl(1)

# Succeeds if the verb and its count of operands so far, as VERB:N, match this expression.
function __bonsaictl_at -a pattern
    set -l words (commandline -opc)
    argparse -i restart= file= j/jobs= in= timeout= retries= -- $words[3..] 2>/dev/null
    or set argv
    set -l operands (count (string match -r -- '^[^-].*' $argv ''))
    string match -qr -- "^($pattern)\$" "$words[2]:$operands"
end

function __bonsaictl_names
    bonsaictl status --json 2>/dev/null | string match -rag '"name": *"([\w.-]+)"'
end

function __bonsaictl_verb -a verb description
    complete -c bonsaictl -n '__bonsaictl_at :0' -a $verb -d $description
end

function __bonsaictl_option -a verbs
    complete -c bonsaictl -n "__bonsaictl_at '($verbs):.*'" $argv[2..]
end

complete -c bonsaictl -f
complete -c bonsaictl -s h -l help -d 'Print help'
__bonsaictl_option '' -l version -d 'Print the version'

__bonsaictl_verb status 'Draw the tree'
__bonsaictl_verb count "Count a supervisor's children"
__bonsaictl_verb health 'Succeed if all that should be up is'
__bonsaictl_verb wait 'Wait until it is ready'
__bonsaictl_verb logs 'Show recent output, or follow it'
__bonsaictl_verb events 'Follow changes as JSON lines'
__bonsaictl_verb metrics 'Print Prometheus text'
__bonsaictl_verb timeline 'Show where start-up time went'
__bonsaictl_verb start 'Start a worker or a subtree'
__bonsaictl_verb stop 'Stop it until it is started again'
__bonsaictl_verb restart 'Restart it, or one replica at a time'
__bonsaictl_verb signal 'Send a signal'
__bonsaictl_verb reload 'Apply what changed in the file'
__bonsaictl_verb add 'Add a dynamic child'
__bonsaictl_verb remove 'Stop and forget a dynamic child'
__bonsaictl_verb scale 'Change the number of replicas'
__bonsaictl_verb route 'Print the replica that owns a key'
__bonsaictl_verb map 'Run a task for each line of stdin'
__bonsaictl_verb shutdown 'Stop everything, and bonsai'

__bonsaictl_option 'status|count' -l json -d 'Print JSON'
__bonsaictl_option status -s w -l watch -d 'Draw it again at each change'
__bonsaictl_option health -l live -d 'Succeed if bonsai answers'
__bonsaictl_option 'wait|map' -l timeout -x -d 'Give up after this long'
__bonsaictl_option logs -s f -l follow -d 'Keep printing new lines'
__bonsaictl_option restart -l rolling -d 'One replica at a time'
__bonsaictl_option reload -l dry-run -d 'Only list the changes'
__bonsaictl_option add -l restart -xa 'permanent transient temporary' -d 'When to restart it'
__bonsaictl_option add -s f -l file -rF -d 'Read the child from this file'
__bonsaictl_option map -s j -l jobs -x -d 'Run at most this many at once'
__bonsaictl_option map -l in -xa '(__bonsaictl_names)' -d 'Run them in this dynamic supervisor'
__bonsaictl_option map -l unordered -d 'Print output as tasks end'
__bonsaictl_option map -l retries -x -d 'Run a failed task again this many times'
__bonsaictl_option map -s 0 -l null -d 'Items end with NUL'
functions -e __bonsaictl_verb __bonsaictl_option

complete -c bonsaictl -a '(__bonsaictl_names)' -n "__bonsaictl_at '(status|count|logs|events|timeline|add|scale|route):0|(health|wait|start|stop|restart|remove):.*|signal:[1-9].*'"
complete -c bonsaictl -a 'HUP INT QUIT KILL USR1 USR2 TERM CONT STOP WINCH' -n '__bonsaictl_at signal:0'
complete -c bonsaictl -a '(__fish_complete_command)' -n "__bonsaictl_at 'add:2|map:0'"
complete -c bonsaictl -F -n "__bonsaictl_at 'add:([3-9]|\d\d+)|map:[1-9].*'"
