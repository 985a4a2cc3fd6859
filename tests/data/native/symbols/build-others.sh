#!/bin/sh
# Rebuilds the fixtures of split DWARF, Mach-O and PE, with gcc, clang, lld and LLVM's tools. Run it on a copy of
# this directory at /srv/app, since these formats keep their paths. NAME.expected is llvm-symbolizer's answer for
# each instruction: its address above the base, then "function file:line" for each inlined frame.
set -eu
cd "$(dirname "$0")"
expect() {
    llvm-objdump -d --no-show-raw-insn "$1" | awk -F: '/^ *[0-9a-f]+: / && !/int3|nop/ { print $1 }' |
        while read -r address; do
            printf '%d ' $((0x$address - $2))
            llvm-symbolizer --output-style=GNU --obj="$1" "0x$address" | sed 's/ (discriminator.*//' | paste -sd ' '
        done | grep -v '??' > "$1.expected"
}

elf='-O1 -gsplit-dwarf -nostdlib -fno-asynchronous-unwind-tables -pie -fPIE -Wl,-z,norelro,-z,noseparate-code'
# shellcheck disable=SC2086
{
    gcc $elf -gdwarf-5 work.c -o split-gcc
    gcc $elf -gdwarf-4 work.c -o split-gcc4
    clang $elf -gdwarf-5 -w work.c -o split-clang
}
for binary in split-gcc split-gcc4 split-clang; do expect $binary 0; done
llvm-dwp -e split-clang -o split-clang.dwp

other='-O1 -g -w -Dnoipa=noinline -fno-asynchronous-unwind-tables -c work.c'
# shellcheck disable=SC2086
{
    clang --target=x86_64-apple-macos11 $other -o mach-o.o
    clang --target=x86_64-pc-windows-msvc -gcodeview $other -o pe.obj
}
ld64.lld -arch x86_64 -platform_version macos 11 11 -e __start mach-o.o -o mach-o
dsymutil mach-o
expect mach-o 0x100000000
mv mach-o.dSYM/Contents/Resources/DWARF/mach-o mach-o.dwarf
llvm-strip --discard-all mach-o -o mach-o-stripped
lld-link /debug /entry:_start /subsystem:console /nodefaultlib pe.obj /out:pe.exe
expect pe.exe 0x140000000
rm -r mach-o.o mach-o.dSYM pe.obj
chmod -x split-gcc split-gcc4 split-clang mach-o mach-o-stripped pe.exe
