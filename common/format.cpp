// The one copy of std::format's machinery, which cmake/precompiled.h keeps out of every other file.
#include <format>

#if _GLIBCXX_RELEASE == 15 && !defined(__clang__)
template class std::__format::_Formatting_scanner<std::__format::_Sink_iter<char>, char>;
#endif
