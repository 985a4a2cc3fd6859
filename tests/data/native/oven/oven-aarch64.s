// clang --target=aarch64-linux-gnu -c oven-aarch64.s
// ld.lld --eh-frame-hdr -z max-page-size=4096 -Ttext=0x201000 -o oven-aarch64 oven-aarch64.o
    .globl _start
    .type _start, %function
_start:
    .cfi_startproc
    .cfi_undefined x30
    bl bake
    brk 0
    .cfi_endproc
    .size _start, . - _start

    .type bake, %function
bake:
    .cfi_startproc
    str x30, [sp, -16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x30, -16
    bl knead
    ldr x30, [sp], 16
    ret
    .cfi_endproc
    .size bake, . - bake

    .type knead, %function
knead:
    .cfi_startproc
    nop
    ret
    .cfi_endproc
    .size knead, . - knead
