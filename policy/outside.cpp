#include "policy/outside.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <filesystem>
#include <ranges>
#include <set>

#include "common/text.h"

namespace chgate::policy {
namespace {

namespace fs = std::filesystem;
using grammar::ExternalAccess;

constexpr size_t kMaxLocationBytes = 4096;
constexpr size_t kMaxExpansions = 1024;
constexpr size_t kNotFound = std::string_view::npos;

bool is_range(std::string_view inside) {
  const size_t dots = inside.find("..");
  return dots != kNotFound && parse_number<uint64_t>(inside.substr(0, dots)) &&
         parse_number<uint64_t>(inside.substr(dots + 2));
}

// Every text that `{a,b}` lists stand for, with `*` for each `{1..9}`. Empty if the braces are not that simple.
std::vector<std::string> expand_braces(std::string_view text) {
  std::vector<std::string> expansions{""};
  while (!text.empty()) {
    const size_t open = text.find_first_of("{}");
    for (std::string& expansion : expansions) expansion += text.substr(0, open);
    if (open == kNotFound) break;
    const size_t close = text.find_first_of("{}", open + 1);
    if (text[open] != '{' || close == kNotFound || text[close] != '}') return {};
    const std::string_view inside = text.substr(open + 1, close - open - 1);
    // `{_partition_id}` and macros are filled in by the server.
    if (!is_range(inside) && (!inside.contains(',') || inside.contains(".."))) return {};
    std::vector<std::string> longer;
    for (const auto choice : std::views::split(is_range(inside) ? std::string_view("*") : inside, ',')) {
      for (const std::string& expansion : expansions)
        longer.push_back(expansion + std::string(std::string_view(choice)));
      if (longer.size() > kMaxExpansions) return {};
    }
    expansions = std::move(longer);
    text.remove_prefix(close + 1);
  }
  return expansions;
}

bool climbs(std::string_view path) {
  return std::ranges::any_of(std::views::split(path, '/'), [](auto part) {
    const std::string_view name(part);
    return trim(name.substr(0, name.find_first_of(";:"))) == "..";
  });
}

// `prefix` must end where a name does: /data opens /data/a, but not /database.
bool is_under(std::string_view text, std::string_view prefix, std::string_view separators) {
  if (prefix.empty() || !text.starts_with(prefix)) return false;
  return text.size() == prefix.size() || separators.contains(prefix.back()) || separators.contains(text[prefix.size()]);
}

bool is_in_roots(std::string_view path, const Policy& policy) {
  return std::ranges::any_of(policy.file_roots, [path](const std::string& root) { return is_under(path, root, "/"); });
}

bool has_odd_bytes(std::string_view text) {
  const auto odd = [](unsigned char c) { return c < ' ' || c == 0x7f || c == '\\' || c == '|'; };
  return text.size() > kMaxLocationBytes || std::ranges::any_of(text, odd);
}

bool open_file(const ExternalAccess& access, const Policy& policy, Openings& openings) {
  if (!access.location || access.location->empty() || has_odd_bytes(*access.location)) return false;
  std::string path = *access.location;
  if (!path.starts_with('/')) {
    if (!access.location_span) return false;
    path = (fs::path(policy.file_roots.front()) / path).string();
    openings.edits.push_back({*access.location_span, grammar::quote_string(path)});
  }
  const std::vector<std::string> paths = expand_braces(path);
  for (const std::string& one : paths) {
    if (climbs(one) || !is_in_roots(one, policy)) return false;
    openings.files.push_back(one);
    // `archive.zip :: inner.csv` opens the archive.
    if (const size_t inner = one.find("::"); inner != kNotFound) {
      openings.files.emplace_back(trim(std::string_view(one).substr(0, inner)));
    }
  }
  // A name with braces in it can also be opened as it stands.
  if (paths.size() > 1) openings.files.push_back(path);
  return !paths.empty() && !climbs(path) && openings.files.size() <= 4 * kMaxExpansions;
}

// Where a name may end after `prefix`. In the key of an object store, ? is a wildcard, and = and & are letters.
std::string_view separators_after(std::string_view prefix, const ExternalAccess& access) {
  // Without a path, `?` would leave room for `?@other.host`.
  const bool has_path = std::ranges::count(prefix, '/') > 2;
  if (!has_path || !equals_ignoring_case(access.name, "url") || !prefix.starts_with("http")) return "/";
  return prefix.contains('?') ? "/?=&" : "/?";
}

// Braces could put the digits after such a `%`.
bool has_open_escape(std::string_view lower) {
  for (size_t at = lower.find('%'); at != kNotFound; at = lower.find('%', at + 1)) {
    const std::string_view digits = lower.substr(at + 1, 2);
    if (digits.size() < 2 || digits.find_first_not_of("0123456789abcdef") != kNotFound) return true;
  }
  return false;
}

bool is_listed_url(std::string_view url, const ExternalAccess& access, const Policy& policy) {
  const std::string path = to_lower(url.substr(0, url.find('?')));
  const bool hides_a_climb = path.contains("%2e") || path.contains("%2f") || path.contains("%5c") ||
                             path.contains("%25") || path.contains("..%") || has_open_escape(path);
  // The client of an object store decodes the URL before it looks for braces.
  const bool hides_braces = path.contains("%7b") || path.contains("%7d");
  if (hides_braces && !equals_ignoring_case(access.name, "url")) return false;
  // It also ends a name at a line break or a stray byte, which could stand right after `..`.
  if (hides_a_climb || !is_printable_utf8(url) || climbs(path) || url.contains('#')) return false;
  return std::ranges::any_of(policy.url_prefixes, [&](const std::string& prefix) {
    return is_under(url, prefix, separators_after(prefix, access));
  });
}

// With parallel replicas, any comma in url() starts another address. Text that has no scheme or path there only fails.
bool has_address_after_comma(std::string_view url) {
  return std::ranges::any_of(std::views::split(url, ',') | std::views::drop(1), [](auto part) {
    const std::string_view piece = trim(std::string_view(part));
    return piece.starts_with('/') || piece.substr(0, piece.find_first_of("?&=")).contains(':');
  });
}

bool open_url(const ExternalAccess& access, const Policy& policy) {
  if (!access.location || has_odd_bytes(*access.location)) return false;
  const std::vector<std::string> urls = expand_braces(*access.location);
  // Beside braces, a comma starts a second address or choice. An object store's client decodes one first.
  const bool commas_split = access.location->contains('{');
  const auto is_open = [&](const std::string& url) {
    return is_listed_url(url, access, policy) && !has_address_after_comma(url) &&
           !(commas_split && (url.contains(',') || to_lower(url).contains("%2c")));
  };
  // ClickHouse also lists what stands before the first brace, and writes to the URL as it stands.
  return !urls.empty() && is_listed_url(*access.location, access, policy) && std::ranges::all_of(urls, is_open);
}

Refusal refuse_file(const ExternalAccess& access, const Policy& policy, Target target) {
  if (!target.opens_files || policy.file_roots.empty()) {
    return {Rule::File,
            fmt::format("{}() opens files, which only the embedded engine may, in the folders that the operator "
                        "lists in CHGATE_FILE_ROOTS.",
                        shown(access.name))};
  }
  return {
      Rule::File,
      fmt::format("{}() needs literal arguments, no PARTITION BY, and a path without `..` under CHGATE_FILE_ROOTS: {}.",
                  shown(access.name), shown(join(policy.file_roots, ", ")))};
}

Refusal refuse(const ExternalAccess& access, const Policy& policy) {
  const std::string subject = fmt::format("The {} {}", to_string(access.construct), shown(access.name));
  switch (access.kind) {
    case ExternalAccess::Kind::Url:
      if (policy.url_prefixes.empty())
        return {Rule::Url, subject + " opens URLs, and none is listed in the operator's CHGATE_URL_PREFIXES."};
      return {
          Rule::Url,
          subject +
              " needs literal arguments, no header that names a host, no PARTITION BY, and one URL without `..` that "
              "starts with one of the operator's CHGATE_URL_PREFIXES."};
    case ExternalAccess::Kind::Forbidden:
      return {Rule::Outside,
              subject + " reaches files or other servers. Pass data in the statement or its result instead."};
    case ExternalAccess::Kind::Unknown:
      return {Rule::Unknown, subject +
                                 " is not known to the gateway. Check its spelling and case; the operator can allow it "
                                 "in CHGATE_ALLOW_FUNCTIONS."};
    default:
      return {Rule::Outside, subject +
                                 " reaches beyond this server's tables. Do without it, or have the operator add it to "
                                 "CHGATE_ALLOW_FUNCTIONS."};
  }
}

// Follows a path or glob one part at a time, as ClickHouse will.
class LinkChecker {
 public:
  LinkChecker(const fs::path& glob, const Policy& policy, const grammar::Budget& budget)
      : parts_(glob.begin(), glob.end()), policy_(policy), budget_(budget) {
    std::erase(parts_, fs::path());
  }

  bool stays_inside(const fs::path& reached, size_t next) {
    if (budget_.spent()) return false;
    std::error_code error;
    fs::path real = reached;
    if (fs::is_symlink(reached, error)) {
      real = fs::canonical(reached, error);
      if (error || !is_in_roots(real.string(), policy_)) return false;
    }
    if (!fs::is_directory(real, error) || !seen_.emplace(real, next).second) return true;
    // A folder stands for the files in it.
    std::string part = next < parts_.size() ? parts_[next].string() : "*";
    if (next > parts_.size()) return true;
    if (part.find_first_of("*?") == kNotFound) return stays_inside(real / part, next + 1);
    const bool any_depth = part.contains("**");
    // To ClickHouse ? is one character, and to fnmatch one byte.
    std::ranges::replace(part, '?', '*');
    if (any_depth && !stays_inside(real, next + 1)) return false;
    for (fs::directory_iterator entry(real, error); entry != fs::directory_iterator(); entry.increment(error)) {
      const bool matches =
          any_depth || part.contains('[') || fnmatch(part.c_str(), entry->path().filename().c_str(), 0) == 0;
      if (matches && !stays_inside(entry->path(), any_depth ? next : next + 1)) return false;
    }
    return true;
  }

 private:
  std::vector<fs::path> parts_;
  const Policy& policy_;
  const grammar::Budget& budget_;
  std::set<std::pair<fs::path, size_t>> seen_;  // Links can form circles.
};

}  // namespace

std::expected<Openings, Refusal> check_external_access(const grammar::Statement& statement, const Request& request,
                                                       const Policy& policy) {
  const Target target = request.target;
  Openings openings;
  for (const ExternalAccess& access : statement.external_accesses) {
    if (request.context.budget.spent()) return std::unexpected(out_of_budget(request.context.budget));
    const auto names_it = [&](const std::string& name) {
      using enum grammar::Construct;
      const bool any_case = access.construct == DictionarySource || access.construct == RemoteDictionarySource ||
                            access.construct == DictionaryLayout;
      return any_case ? equals_ignoring_case(name, access.name) : name == access.name;
    };
    if (access.kind != ExternalAccess::Kind::Forbidden && std::ranges::any_of(policy.allow_functions, names_it))
      continue;
    if (access.kind == ExternalAccess::Kind::File) {
      const bool has_roots = target.opens_files && !policy.file_roots.empty();
      if (!has_roots || !open_file(access, policy, openings))
        return std::unexpected(refuse_file(access, policy, target));
    } else if (access.kind == ExternalAccess::Kind::Url && open_url(access, policy)) {
      openings.url = true;
    } else {
      return std::unexpected(refuse(access, policy));
    }
  }
  return openings;
}

Objection check_links(const std::vector<std::string>& files, const Policy& policy, const grammar::Budget& budget) {
  for (const std::string& file : files) {
    if (!LinkChecker(file, policy, budget).stays_inside("/", 1)) {
      if (budget.spent()) return out_of_budget(budget);
      return Refusal{Rule::File,
                     fmt::format("{} passes through a link that leads out of CHGATE_FILE_ROOTS, or nowhere. Name "
                                 "files that are in those folders.",
                                 shown(file))};
    }
  }
  return std::nullopt;
}

}  // namespace chgate::policy
