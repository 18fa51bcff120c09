/* bonsai's own address space. */
#pragma once

/*
 * Gives back the stack below the caller, and unmaps the program's code, which is mapped again as
 * it is needed. Reading a file goes deeper, and through more code, than anything after it.
 */
void memory_trim(void);
