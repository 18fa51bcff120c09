#!/bin/sh
# Puts bonsai under PREFIX, or takes it away. scripts/make/install.mk sets the variables.
# Usage: install.sh install|uninstall PREFIX
set -eu
umask 022
prefix=$2
docs=share/doc/bonsai
# Not in bin/, where they would clash with the tools that they stand in for.
links=libexec/bonsai

# Calls ACTION MODE FILE PLACE for each file in a folder that other software shares.
each_shared_file() {
    for program in bonsai bonsaictl; do
        "$1" 755 "$PROGRAMS/$program" "bin/$program"
        "$1" 644 "scripts/completion/$program.bash" "share/bash-completion/completions/$program"
        "$1" 644 "scripts/completion/$program.zsh" "$ZSH_COMPLETIONS/_$program"
        "$1" 644 "scripts/completion/$program.fish" "share/fish/vendor_completions.d/$program.fish"
    done
    for page in docs/man/*.[1-8]; do
        "$1" 644 "$page" "share/man/man${page##*.}/${page##*/}"
    done
}

put() {
    install -D -m "$1" "$2" "$prefix/$3"
}

remove() {
    rm -f "$prefix/$3"
}

put_links() {
    mkdir -p "$prefix/$links"
    for name in tini tini-static docker-init dumb-init catatonit podman-init supervisord; do
        ln -sf ../../bin/bonsai "$prefix/$links/$name"
    done
    ln -sf ../../bin/bonsaictl "$prefix/$links/supervisorctl"
}

# Laid out as in the repository, so that the pages' links hold.
put_docs() {
    find README.md LICENSE docs conf -type f | while IFS= read -r file; do
        if [ -x "$file" ]; then mode=755; else mode=644; fi
        put "$mode" "$file" "$docs/$file"
    done
    ln -sfn conf "$prefix/$docs/examples"
    scripts/package/notices.sh copyright >"$prefix/$docs/copyright"
}

case $1 in
install)
    each_shared_file put
    put 644 conf/bonsai.schema.json share/bonsai/bonsai.schema.json
    put_links
    put_docs
    ;;
uninstall)
    each_shared_file remove
    rm -rf "${prefix:?}/$links" "${prefix:?}/$docs" "${prefix:?}/share/bonsai"
    ;;
esac
