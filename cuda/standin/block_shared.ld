/* Gathers the static variables of kernels, which stand for their static shared memory, so that each block can start
   with NaN there. Only the files with kernels give each variable a section of its own. */
SECTIONS {
  .block_shared : {
    HIDDEN(block_shared_start = .);
    *(.bss._ZZ[0-9]*)
    HIDDEN(block_shared_end = .);
  }
}
INSERT BEFORE .bss;
