// Calls a function without inlining it, even one that is marked as always inline.
//
// Every function of the wide kernels is so marked. A copy of the large ones in each caller would
// make the code four times as long, and as slow to compile.
#pragma once

template <class Function, class... Args>
inline void call_out_of_line(Function* function, Args... args) {
    __asm__("" : "+r"(function));  // hides which function it is
    function(args...);
}
