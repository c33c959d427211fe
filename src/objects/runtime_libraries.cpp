// An object file names no libraries. A compiler's driver offers the linker those of the runtime, and the linker keeps
// the ones that define an import. Here the names tell, so that the answer needs no file and is the same in a report.
#include "link/bridging.h"
#include "objects/steps.h"
#include "platform/system_profile.h"

namespace dlgraft::objects {
namespace {

// Between spaces, and without the letters for a type.
constexpr std::string_view math_functions =
    " acos acosh asin asinh atan atan2 atanh cabs cacos cacosh canonicalize carg casin casinh catan catanh cbrt ccos"
    " ccosh ceil cexp cimag clog clog10 conj copysign cos cosh cpow cproj creal csin csinh csqrt ctan ctanh drem erf "
    "erfc"
    " exp exp10 exp2 expm1 fabs fdim feclearexcept fedisableexcept feenableexcept fegetenv fegetexcept fegetexceptflag"
    " fegetmode fegetround feholdexcept feraiseexcept fesetenv fesetexcept fesetexceptflag fesetmode fesetround"
    " fetestexcept fetestexceptflag feupdateenv finite floor fma fmax fmaximum fmaximum_mag fmaximum_mag_num"
    " fmaximum_num fmaxmag fmin fminimum fminimum_mag fminimum_mag_num fminimum_num fminmag fmod fpclassify frexp "
    "fromfp"
    " fromfpx gamma getpayload hypot ilogb iscanonical iseqsig isinf isnan issignaling j0 j1 jn ldexp lgamma llogb "
    "llrint"
    " llround log log10 log1p log2 logb lrint lround modf nan nearbyint nextafter nextdown nexttoward nextup pow pow10"
    " remainder remquo rint round roundeven scalb scalbln scalbn setpayload setpayloadsig signbit signgam significand"
    " fadd fdiv ffma fmul fsqrt fsub dadd ddiv dfma dmul dsqrt dsub"
    " sin sincos sinh sqrt tan tanh tgamma totalorder totalordermag trunc ufromfp ufromfpx y0 y1 yn ";

bool starts_with_any(std::string_view name, std::string_view prefixes) {
  while (!prefixes.empty()) {
    if (name.starts_with(take_field(prefixes, " "))) return true;
  }
  return false;
}

bool is_from_libm(std::string_view name) {
  if (name.starts_with("__")) name.remove_prefix(2);
  if (name.ends_with("_finite")) name.remove_suffix(7);
  if (name.ends_with("_r")) name.remove_suffix(2);
  // Arithmetic that rounds to a narrower type, such as f32addf64.
  if (starts_with_any(name, "f32 f64") && name.find('f', 3) != name.npos) return true;
  for (std::string_view types = " f l f32 f64 f128 f32x f64x"; !types.empty();) {
    const std::string_view type = take_field(types, " ");
    if (name.ends_with(type) && math_functions.find(arena::concat(" ", name.substr(0, name.size() - type.size()),
                                                                  " ")) != std::string_view::npos)
      return true;
  }
  return false;
}

// The vector ABI's mangling: a letter for the instruction set, whether there is a mask, and the number of lanes.
bool is_from_libmvec(std::string_view name) {
  return name.size() > 6 && name.starts_with("_ZGV") && name[4] >= 'a' && (name[5] == 'N' || name[5] == 'M') &&
         is_from_libm(name.substr(name.find('_', 1) + 1));
}

// Its arithmetic is named for a machine mode and a number of operands, as __udivti3 is.
bool is_from_libgcc(std::string_view name) {
  const std::string_view end = name.substr(name.size() - std::min<size_t>(name.size(), 3));
  const bool is_arithmetic = name.starts_with("__") && end.size() == 3 && std::strchr("bhsdtx", end[0]) != nullptr &&
                             std::strchr("ifc", end[1]) != nullptr && end[2] >= '2' && end[2] <= '4';
  return is_arithmetic || starts_with_any(name,
                                          "_Unwind_ __fix __float __gcc_personality __cpu_ __emutls_ __clear_cache "
                                          "__register_frame __deregister_frame __enable_execute_stack");
}

// Beside the standard library's own names: new, delete, and the descriptions of the built-in types.
bool is_from_libstdcxx(std::string_view name) {
  if (starts_with_any(name, "__cxa_atexit __cxa_at_quick_exit __cxa_finalize __cxa_thread_atexit_impl")) return false;
  const bool describes_built_in_type = name.starts_with("_ZTI") && name.find_first_of("0123456789", 4) == name.npos;
  return link::is_of_cxx_runtime(name) || describes_built_in_type ||
         starts_with_any(name, "_Znw _Zna _Zdl _Zda _ZGTt __dynamic_cast") ||
         (name.starts_with("_Z") && name.find("__gnu_") != name.npos);
}

}  // namespace

arena::Vector<std::string_view> needed_libraries(const Link& link) {
  const platform::SystemProfile& system = *link.options.system;
  arena::Vector<std::string_view> names(link.options.needed_libraries.begin(), link.options.needed_libraries.end());
  const auto add_if_used = [&](std::string_view library, bool (*is_from_it)(std::string_view)) {
    const auto needs_it = [&](const Symbol* symbol) {
      return symbol->binding != elf::stb_weak && is_from_it(symbol->name.substr(0, symbol->name.find('@')));
    };
    if (std::ranges::count(names, library) == 0 && std::ranges::any_of(link.imports, needs_it))
      names.push_back(library);
  };
  // LLVM's C++ runtime has many of the same names, and its unwinder with it.
  const bool has_other_runtime =
      std::ranges::any_of(names, [](std::string_view name) { return file_name_of(name).starts_with("libc++"); });
  for (const platform::SystemProfile::Library& library : system.libraries) {
    if (library.role == platform::SystemRole::cxx_runtime && !has_other_runtime)
      add_if_used(library.soname, is_from_libstdcxx);
    if (std::string_view(library.soname).starts_with("libmvec")) add_if_used(library.soname, is_from_libmvec);
    if (platform::is_unwinder(library.role)) add_if_used(library.soname, is_from_libgcc);
  }
  if (!system.is_one_file()) add_if_used(system.libm, is_from_libm);
  if (!link.imports.empty() && std::ranges::count(names, system.libc) == 0) names.push_back(system.libc);
  return names;
}

}  // namespace dlgraft::objects
