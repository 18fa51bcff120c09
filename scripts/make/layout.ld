/*
 * Added to the linker's own script. The kernel maps a program 64 kB at a time as it is touched, and
 * each of those costs a few percent of wrapping a command, so what every start needs lies together.
 */
SECTIONS {
    .text.first : {
        *crt*.o(.text .text.*)
        *(.text.startup .text.startup.*)
        INCLUDE scripts/make/startup.ld
        *liburing.a:*(.text)
        *libcap.a:cap_alloc.o(.text .text.*)
        *libcap.a:cap_proc.o(.text .text.*)
        *libc.a:*(.text)
        KEEP(*(SORT_NONE(.fini)))
        *(EXCLUDE_FILE(*libseccomp.a:* *libyaml.a:*) .rodata)
        *(EXCLUDE_FILE(*libseccomp.a:* *libyaml.a:*) .rodata.*)
    }
} INSERT BEFORE .text;
