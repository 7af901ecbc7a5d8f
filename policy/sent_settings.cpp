#include "policy/sent_settings.h"

#include "common/text.h"
#include "policy/settings.h"

namespace chgate::policy {

Settings fences_for(const grammar::Statement& statement, const Openings& openings) {
  Settings settings;
  if (openings.url) settings = {{"max_http_get_redirects", "0"}, {"s3_max_redirects", "0"}};
  // Data in the Values format can hold subqueries.
  if ((openings.url || !openings.files.empty()) && !statement.has_values()) {
    settings["input_format_values_interpret_expressions"] = "0";
    settings["input_format_values_deduce_templates_of_expressions"] = "0";
  }
  return settings;
}

// A user who may change no setting is refused wherever a pin differs from the profile, so each is set only where it
// can matter. The analyzer is not pinned: 23.8 runs without it, and the rules hold under both.
PinnedSettings pins_for(const grammar::Statement& statement, const Policy& policy) {
  PinnedSettings pins{{"dialect", "clickhouse"}};
  // With it, a statement that ClickHouse cannot parse is tried as the expressions of a SELECT.
  if (statement.kind.verb != grammar::Verb::Select) pins["implicit_select"] = "0";
  // With it, inline data that starts with SETTINGS is not data.
  if (!statement.data_format.empty()) pins["allow_settings_after_format_in_insert"] = "0";
  // A writer can keep a URL in a table or a view.
  if (!policy.url_prefixes.empty() && (!statement.external_accesses.empty() || policy.mode != Mode::ReadOnly)) {
    // With it, s3() fetches the key that a condition on _path spells, such as `bucket/../a`.
    pins["s3_path_filter_limit"] = "0";
    // With it, a `*` in url() follows the links of a page.
    pins["allow_experimental_url_wildcard_from_index_pages"] = "0";
  }
  if (!hides_objects(policy)) return pins;

  pins["implicit_table_at_top_level"] = "";
  // With it, ClickHouse can drop a WHERE that contradicts itself, and so the gateway's own filter in it.
  pins["optimize_using_constraints"] = "0";
  if (needs_local_insert(statement)) pins["parallel_distributed_insert_select"] = "0";
  // Without these, a name that WITH defines can mean a table in a subquery. The word in a string only costs a pin.
  const std::string_view head =
      std::string_view(statement.forward).substr(0, statement.forward.size() - statement.data_bytes);
  if (to_upper(head).contains("WITH") || statement.has_values()) {
    pins["enable_global_with_statement"] = "1";
    pins["enable_scopes_for_with_statement"] = "1";
  }
  return pins;
}

}  // namespace chgate::policy
