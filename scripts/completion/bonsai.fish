# fish completion for bonsai(8)

# Prints the file that -f names. Fails once COMMAND has begun.
function __bonsai_options
    argparse -s f/file= format= check print what-if= exit-on-fatal P g c/single-child r/rewrite=+ \
        e=+ p= w v/verbose -- (commandline -opc)[2..] x 2>/dev/null
    or return 0
    string join \n -- $_flag_file
    test (count $argv) -le 1; and not contains -- -- (commandline -opc)
end

function __bonsai_names
    bonsai --file=(__bonsai_options) --print 2>/dev/null </dev/null |
        string replace -rf '^ *- name: "?([\w.-]+)"?$' '$1'
end

function __bonsai_option
    complete -c bonsai -n '__bonsai_options >/dev/null' $argv
end

complete -c bonsai -xa '(__fish_complete_subcommand -- -f --file --format --what-if -r --rewrite -e -p)'
__bonsai_option -s f -l file -rF -d 'Run the tree in this file'
__bonsai_option -l format -xa 'yaml supervisord procfile' -d 'Read the file as this'
__bonsai_option -l check -d 'Validate the file and draw the tree'
__bonsai_option -l print -d 'Print the file as native YAML'
__bonsai_option -l what-if -xa '(__bonsai_names)' -d 'Show what follows if it keeps crashing'
__bonsai_option -l exit-on-fatal -d 'Exit when a supervisord program becomes FATAL'
__bonsai_option -s P -d 'Start nothing: reap until TERM or INT'
__bonsai_option -s g -d "Signal the command's whole process group"
__bonsai_option -s c -l single-child -d 'Give the command no group or session of its own'
__bonsai_option -s r -l rewrite -x -d 'Forward one signal as another'
__bonsai_option -s e -x -d 'Exit 0 when the command exits with this status'
__bonsai_option -s p -xa 'SIGTERM SIGINT SIGHUP SIGQUIT SIGKILL' -d 'Signal for when the parent dies'
__bonsai_option -s w -d 'Warn of each orphan that is reaped'
__bonsai_option -s v -l verbose -d 'Say what happens, on stderr'
__bonsai_option -s V -l version -d 'Print the version'
__bonsai_option -s l -d 'Print the licence'
__bonsai_option -s h -l help -d 'Print help'
functions -e __bonsai_option
