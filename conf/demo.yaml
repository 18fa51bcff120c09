# What `make demo` runs: a crash, a restart and a group that ends itself.

# When `batch` is done, so is the whole tree.
auto_shutdown: any_significant

children:
  - name: clock
    command: while echo tick; do sleep 0.5; done

  - name: batch
    significant: true
    auto_shutdown: all_significant
    children:
      - name: steady
        significant: true
        command: echo working; sleep 1; echo finished

      # Dies in its first life, which leaves a mark for the second to find.
      - name: flaky
        significant: true
        command: |
          mark="${TMPDIR:-/tmp}/bonsai-demo.$(id -u).$PPID"
          if mkdir "$mark" 2>/dev/null; then
              echo "working, but not for long"; sleep 0.7; kill -KILL $$
          fi
          rmdir "$mark"
          echo "working again"; sleep 0.7; echo finished
