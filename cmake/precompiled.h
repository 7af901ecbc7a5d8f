// The headers that nearly every file parses. Files still include what they use.
#include <algorithm>
#include <array>
#include <atomic>
#include <charconv>
#include <chrono>
#include <condition_variable>
#include <expected>
#include <filesystem>
#include <format>
#include <fstream>
#include <functional>
#include <iostream>
#include <map>
#include <memory>
#include <mutex>
#include <nlohmann/json.hpp>
#include <optional>
#include <ranges>
#include <set>
#include <span>
#include <sstream>
#include <stop_token>
#include <string>
#include <thread>
#include <unordered_map>
#include <unordered_set>
#include <variant>
#include <vector>

// Otherwise each file that calls std::format compiles all of it again, which is half of all the code generated.
// common/format.cpp has the one copy.
#if _GLIBCXX_RELEASE == 15 && !defined(__clang__)
extern template class std::__format::_Formatting_scanner<std::__format::_Sink_iter<char>, char>;
#endif
