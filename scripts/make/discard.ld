/* Added to the linker's own script. The libraries bring tables for unwinding, which C never does. */
SECTIONS { /DISCARD/ : { *(.eh_frame) *(.comment) } } INSERT BEFORE .text;
