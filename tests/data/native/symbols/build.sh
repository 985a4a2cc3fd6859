#!/bin/sh
# Rebuilds the symbolizer's fixtures on x86-64, with gcc, rustc, lld, binutils, dwz, xz and llvm-symbolizer.
# NAME.expected is llvm-symbolizer's answer for each instruction: its file offset, then
# "function file:line" for each inlined frame.
set -eu
cd "$(dirname "$0")"
compile() {
    gcc -O1 -g -fdebug-prefix-map="$PWD"=/src -nostdlib -fno-asynchronous-unwind-tables \
        -fno-toplevel-reorder -Wl,--build-id,-z,norelro,-z,noseparate-code "$@"
}
expect() {
    objdump -h "$1" | awk '$2 == ".text" { print $4, $6 }' | {
        read -r start offset
        objdump -d --no-show-raw-insn -j .text "$1" | awk -F: '/^ +[0-9a-f]+:/ { print $1 }' |
            while read -r address; do
                printf '%d ' $((0x$address - 0x$start + 0x$offset))
                llvm-symbolizer --output-style=GNU --obj="$1" "0x$address" |
                    sed 's/ (discriminator.*//' | paste -sd ' '
            done | grep -v '??'
    } > "$1.expected"
}

compile -pie -fPIE -rdynamic work.c -o pie
compile -no-pie -fno-pie -gdwarf-4 work.c -o fixed
compile -pie -fPIE -fuse-ld=lld work.c -o lld
compile -pie -fPIE -m32 work.c -o i386
compile -shared -fPIC kinds.cc -o libkinds.so
rustc -O -C debuginfo=line-tables-only -C panic=abort -C lto --crate-type cdylib --remap-path-prefix "$PWD"=/src \
    -C link-args='-nostdlib -Wl,-z,norelro,-z,noseparate-code' tables.rs
for binary in pie fixed lld i386; do expect $binary; done

for method in zlib zlib-gnu zstd; do objcopy --compress-debug-sections=$method pie pie-$method; done
objcopy --strip-debug pie pie-symtab
objcopy --strip-all pie pie-dynsym
objcopy --only-keep-debug pie pie.debug

objcopy --remove-section=.note.gnu.build-id pie.debug linked.sym
objcopy --add-gnu-debuglink=linked.sym pie-dynsym pie-linked

objcopy --strip-all --keep-symbol=hidden --keep-symbol=stir pie.debug mini
xz mini
objcopy --add-section .gnu_debugdata=mini.xz pie-dynsym pie-mini
rm mini.xz

cp pie pie-dwz
cp pie twin
dwz -m shared.dwz pie-dwz twin
rm twin
chmod -x pie* fixed lld i386 libkinds.so libtables.so linked.sym
