#pragma once

namespace dlgraft::test {

// The folders below fixtures/objects/CPU, each with c.a, tls.a and cxx.a. fixtures/objects/build.mk has their flags.
inline constexpr const char* object_variants[] = {
    "gcc_pic_O0",          "gcc_pie_O2",   "gcc_pic_O2_sections", "gcc_pic_Os_other_sequences",
    "gcc_pic_other_model", "clang_pie_O0", "clang_pic_O2",        "clang_pie_O2_sections"};

}  // namespace dlgraft::test
