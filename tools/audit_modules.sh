#!/usr/bin/env bash
# Fails if the compiled modules or object files below the folders could give different results on
# another machine, because they have a fused multiply-add, an x87 instruction that is not exactly
# rounded, or a call to such a libm function. Files of another platform need llvm-objdump.
# Usage: tools/audit_modules.sh FOLDER...
set -euo pipefail
objdump=$(command -v llvm-objdump || command -v objdump)
fused='vfn?m(add|sub)\w*|fn?m(add|sub)|fml[as](\.\w+)?'  # x86-64, then aarch64
x87='fsin|fcos|fsincos|fptan|fpatan|fyl2x(p1)?|f2xm1'
inexact='(a?(sin|cos|tan)h?|atan2|sincos(pi)?|exp(2|10|m1)?|log(2|10|1p)?|pow|cbrt|hypot)[fl]?'

# Disassembles a file and lists its symbols, in the way that its format needs.
read_file() {
    local format=() table=-t
    case $(head -c4 "$1" | od -An -tx1 | tr -d ' '):$1 in
        7f454c46:*.so) table=-T ;;  # an ELF library
        4d5a*) table=-p ;;  # a Windows library
        cffaedfe:*) format=(--macho) ;;  # or its jump tables would be read as instructions
    esac
    code=$("$objdump" "${format[@]}" -d --no-show-raw-insn "$1")
    names=$("$objdump" "$table" "$1")
}

mapfile -t files < <(find "$@" -name '*.so' -o -name '*.pyd' -o -name '*.o' -o -name '*.obj')
((${#files[@]})) || { echo "no compiled module below $*"; exit 1; }
status=0
for file in "${files[@]}"; do
    read_file "$file"
    # Mach-O puts an underscore before each name, and Apple's sincos is __sincos_stret.
    if grep -E -m3 ":\s+($fused|$x87)(\s|$)" <<<"$code" ||
        grep -E "\s(__imp)?_*$inexact(_stret)?$" <<<"$names"; then
        echo "not bit-exact: $file"
        status=1
    fi
done
((status)) || echo "${#files[@]} files have no fused multiply-add and no inexact libm call"
exit $status
