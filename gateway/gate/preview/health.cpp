#include "gateway/gate/preview/health.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "common/text.h"
#include "gateway/gate/preview/error_causes.h"
#include "grammar/rehearsal_text.h"

namespace chgate::preview {
namespace {

class Probe {
 public:
  Probe(const Reader& reader, Workspace& workspace, const Definition& object)
      : reader_(reader), workspace_(workspace), object_(object) {}

  Health run() const {
    if (object_.engine == "View") return view();
    if (object_.engine == "MaterializedView") return materialized_view();
    if (object_.create.starts_with("CREATE DICTIONARY")) return dictionary();
    if (object_.has_parts()) return column_defaults();
    // A Buffer table can be read without its destination, but loses what is inserted.
    const std::vector<Name> flushed_to = object_.engine == "Buffer" ? object_.destinations() : std::vector<Name>();
    const Name& table = flushed_to.empty() ? object_.name : flushed_to.front();
    return outcome(read("EXPLAIN SELECT * FROM " + table.sql()), Health::kInvalid);
  }

 private:
  Answer read(std::string sql) const { return workspace_.read(reader_, std::move(sql)); }

  template <typename Value>
  static Health outcome(const std::expected<Value, clickhouse::Error>& answer, Health::Level level_on_error) {
    if (answer) return {};
    return {is_of_surroundings(answer.error()) ? Health::kUntried : level_on_error, answer.error()};
  }

  Health view() const {
    const auto parts = grammar::view_parts(object_.create);
    if (!parts) return {Health::kUntried};
    const std::string describe = "DESCRIBE (" + parts->query + ")";
    if (parts->has_parameters) return outcome(read(describe), Health::kInvalid);
    const Answer plan = read("EXPLAIN SELECT * FROM " + object_.name.sql());
    if (plan) return {};
    return outcome(plan, read(describe) ? Health::kUnusable : Health::kInvalid);
  }

  Health dictionary() const {
    return outcome(workspace_.run(reader_, {.sql = "SYSTEM RELOAD DICTIONARY " + object_.name.sql(),
                                            .effect = clickhouse::Query::Effect::Change}),
                   Health::kInvalid);
  }

  // Each insert computes them.
  Health column_defaults() const {
    std::vector<std::string> expressions{"1"};
    for (const grammar::Outline::Column& column : object_.outline().columns) {
      if (!column.expression.empty()) expressions.push_back(column.expression);
    }
    return outcome(read(fmt::format("DESCRIBE (SELECT {} FROM {})", join(expressions, ", "), object_.name.sql())),
                   Health::kInvalid);
  }

  Health materialized_view() const {
    const auto parts = grammar::view_parts(object_.create);
    if (!parts) return {Health::kUntried};
    const Answer produced = read("DESCRIBE (" + parts->query + ")");
    if (!produced) return outcome(produced, Health::kInvalid);
    if (!object_.outline().refreshes && !is_fed()) {
      return {Health::kUnusable,
              {.message = "Inserts no longer reach it: it follows the table that was renamed, and its query names "
                          "another. Use EXCHANGE TABLES, or create the view again."}};
    }
    const std::vector<Name> target = object_.destinations();
    const Answer stored = read("DESCRIBE TABLE " + (target.empty() ? object_.name : target.front()).sql());
    if (!stored) return outcome(stored, Health::kUnusable);
    return conversions(*produced, *stored);
  }

  // Whether one of the tables that it reads passes its inserts on to it.
  bool is_fed() const {
    std::vector<Name> sources = object_.uses().objects;
    for (const Name& target : object_.destinations()) std::erase(sources, target);
    if (sources.empty()) return true;
    const Answer feeding =
        read(fmt::format("SELECT name FROM system.tables WHERE {} AND has(arrayZip(dependencies_database, "
                         "dependencies_table), ({}, {}))",
                         condition_for_any(sources), grammar::quote_string(object_.name.database),
                         grammar::quote_string(object_.name.table)));
    return !feeding || !feeding->empty();
  }

  // The view's columns go to the target's of the same names, and the others are left out.
  Health conversions(const std::vector<Row>& produced, const std::vector<Row>& stored) const {
    for (const Row& column : produced) {
      const auto place = std::ranges::find(stored, column.at(0), [](const Row& row) { return row.at(0); });
      if (place == stored.end() || place->at(1) == column.at(1)) continue;
      Answer converted = read(fmt::format("SELECT ignore(CAST(materialize(defaultValueOfTypeName({})), {}))",
                                          grammar::quote_string(column.at(1)), grammar::quote_string(place->at(1))));
      if (converted) continue;
      clickhouse::Error& error = converted.error();
      error.message = fmt::format("Its column {} is {}, and the target's is {}. {}", column.at(0), column.at(1),
                                  place->at(1), error.message);
      return outcome(converted, is_about_a_value(error) ? Health::kFailsOnRows : Health::kUnusable);
    }
    return {};
  }

  const Reader& reader_;
  Workspace& workspace_;
  const Definition& object_;
};

}  // namespace

Health try_object(const Reader& reader, Workspace& workspace, const Definition& object) {
  return Probe(reader, workspace, object).run();
}

}  // namespace chgate::preview
