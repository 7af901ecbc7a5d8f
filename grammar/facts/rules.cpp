// Every rule of the grammar that leaves a node stands in exactly one row here. To add a rule, ask whether its own
// tokens can name an object, reach outside the server or change what other names mean. If so, give it a handler. If
// not, list it as inert.

#include "grammar/facts/rules.h"

#include <array>
#include <initializer_list>
#include <stdexcept>

namespace chgate::grammar::facts {
namespace {

struct RuleRow {
  std::initializer_list<Rule> rules;
  Meaning meaning;
};

consteval auto by_rule(std::initializer_list<RuleRow> rows) {
  std::array<Meaning, syntax::kRuleNames.size()> meanings{};
  for (const RuleRow& row : rows) {
    for (const Rule rule : row.rules) {
      Meaning& meaning = meanings.at(static_cast<size_t>(rule));
      if (meaning.descent != Descent::Undeclared) throw std::logic_error("a rule stands in two rows");
      meaning = row.meaning;
    }
  }
  return meanings;
}

consteval auto all_meanings() {
  using enum Rule;
  return by_rule({
      // Statements, and the objects that they name as their own.
      {{Statement}, {Descent::None, walk_statement}},
      {{Explain}, {Descent::None, walk_explain}},
      {{ValuesData}, {Descent::None, walk_values}},
      {{Table}, {Descent::None, read_table_name}},
      {{Database}, {Descent::None, read_target}},
      {{Setting}, {Descent::Children, read_setting}},
      {{ResetSetting}, {Descent::None, read_reset_settings}},
      {{StoredSetting}, {Descent::None, read_stored_setting}},
      {{TableUuid, InnerUuid, TimeSeriesTarget}, {Descent::Children, note_uuid}},
      {{Check}, {Descent::Children, note_check}},
      {{ColumnDefinition}, {Descent::Children, check_member_definition}},
      {{TtlAction}, {Descent::Children, check_member_assignments}},

      // What reaches files or other servers by its syntax alone.
      {{IntoOutfile, FromInfile, AttachFrom, AttachPartition, MovePartition, ModuleFunction},
       {Descent::Children, note_forbidden_clause}},
      {{FetchPartition, Backup, Restore, Snapshot, UnlockSnapshot, Copy}, {Descent::Children, note_forbidden_command}},
      {{CollectionEntry}, {Descent::Children, note_named_collection}},
      {{ProjectionDefinition, IndexDefinition, CreateIndex, DropIndex, DropDerived, MaterializeDerived},
       {Descent::Children, check_file_name}},

      // Queries: what is in scope where, and which bare names are tables.
      {{Query}, {Descent::None, walk_query}},
      {{Select, Insert}, {Descent::None, walk_select}},
      {{Subquery}, {Descent::None, walk_subquery}},
      {{FromClause}, {Descent::None, walk_from}},
      {{JoinCondition, ArrayJoin, ValuesTable, InterpolateClause}, {Descent::None, walk_apart_from_select}},
      {{Aliased, SpecialCall, Interval, WindowClause}, {Descent::None, walk_aliased}},
      {{ColumnTransformer}, {Descent::None, walk_transformer}},
      {{Alias}, {Descent::None, check_alias}},
      {{ColumnReference}, {Descent::None, read_qualifier}},
      {{Asterisk}, {Descent::Children, read_qualifier}},
      {{Expression}, {Descent::Children, read_left_of_in}},
      {{InOperand}, {Descent::Children, read_in_operand}},

      // Calls, whose arguments can be names, paths or SQL.
      {{FunctionCall}, {Descent::None, walk_call}},
      {{Lambda}, {Descent::None, walk_lambda}},
      {{TableFunction}, {Descent::None, walk_table_function}},
      {{Engine}, {Descent::Children, read_engine}},

      // Code that ClickHouse stores.
      {{CreateFunction}, {Descent::None, walk_sql_function}},
      {{CreateDictionary}, {Descent::Children, check_dictionary}},
      {{DictionarySource}, {Descent::Children, read_dictionary_source}},
      {{DictionaryLayout}, {Descent::Children, read_dictionary_layout}},
      {{DictionaryAttribute}, {Descent::None, walk_dictionary_attribute}},

      // Statements that can reach more than they name.
      {{ShowDatabases, ShowTables, ShowColumns, ShowServer, ShowAccess}, {Descent::None, walk_show}},
      {{Kill}, {Descent::Children, read_kill}},
      {{SystemTableCommand, SystemReplicaCommand, SystemServerCommand}, {Descent::None, walk_system}},
      {{Grant, Revoke, CurrentGrants, CheckGrant}, {Descent::None, walk_privileges}},
      {{AccessTarget}, {Descent::None, read_policy_target}},

      // Nothing inside these can name an object.
      {{Name, Literal, DataType, Parameter}, {Descent::None}},

      // The handler of an enclosing rule reads these.
      {{WithClause, CommonTable, SetOperator, TableExpression, FunctionName, Arguments, LambdaParameters, SettingName,
        SettingValue, DictionaryOption, DictionaryValue, Privilege, AccessTargetPart},
       {Descent::Children}},

      // Inert: what these name, they name through their children. classify.cpp gives each statement its class.
      // Access.g4
      {{AccessName, AccessSettings, Authentication, DropAccess, ExecuteAs, MaskingPolicyStatement, MoveAccess,
        ProfileStatement, QuotaStatement, RoleSet, RoleStatement, RowPolicyStatement, SetDefaultRole, SetRole,
        UserStatement},
       {Descent::Children}},
      // Alterations.g4
      {{AddConstraint,  AddEnumValues,     AddIndex,         AddProjection,
        AddStatistics,  AlterCommand,      AlterDatabase,    AlterDelete,
        AlterTable,     AlterUpdate,       ApplyPending,     ClearColumn,
        CommentColumn,  DropColumn,        DropConstraint,   DropDetachedPartition,
        DropPartition,  ExecuteCommand,    ForgetPartition,  Freeze,
        InPartition,    MaterializeColumn, MaterializeTtl,   ModifyComment,
        ModifyKey,      ModifyQuery,       ModifyRefresh,    ModifySecurity,
        ModifySetting,  ModifyTtl,         Partition,        RemoveColumnProperty,
        RemoveProperty, RenameColumn,      ReplacePartition, Unfreeze},
       {Descent::Children}},
      // ClickHouse.g4
      {{FormatClause, Root, Set, SettingsClause, Transaction, Use}, {Descent::Children}},
      // Definitions.g4
      {{CreateDatabase, CreateView, DictionaryKey, DictionaryLifetime, DictionaryRange, DropDatabase, DropFunction,
        NamedCollectionStatement, Refresh, RefreshDependencies, RenameDatabase, SqlSecurity, TableOverride,
        TruncateDatabase, ViewTarget, WorkloadLimit, WorkloadStatement},
       {Descent::Children}},
      // Expressions.g4
      {{Array, CaseExpression, CastSuffix, FilterClause, Map, Member, OverClause, Parenthesized, QueryTail, Subscript,
        TimeZoneSuffix, Variable, WindowDefinition, WindowFrame},
       {Descent::Children}},
      // Inserts.g4
      {{Assignment, DataFormat, Delete, InsertColumns, OpaqueData, Update, ValuesRow}, {Descent::Children}},
      // Inspection.g4
      {{Describe, Exists, ExplainKind, ExplainOption, ExplainOptions, LikeClause, ShowCreate, Watch},
       {Descent::Children}},
      // Names.g4
      {{ColumnName, ColumnNames, Comment, IfExists, IfNotExists, OnCluster, OrReplace}, {Descent::Children}},
      // Operations.g4
      {{BackupExceptions, BackupItem, BackupLocation, System, SystemCacheCommand}, {Descent::Children}},
      // Queries.g4
      {{GroupByClause, HavingClause, Join, JoinOperator, LimitClause, OrderByClause, OrderItem, PrewhereClause,
        QualifyClause, SampleClause, SelectClause, TopClause, WhereClause, WithFill},
       {Descent::Children}},
      // Tables.g4
      {{AttachAs,      Codec,
        ColumnDefault, AddColumn,
        ModifyColumn,  ColumnSettings,
        ColumnTtl,     ConstraintDefinition,
        CreateTable,   CreateVerb,
        Deduplicate,   DropTable,
        ForeignKey,    HypotheticalIndex,
        IfEmpty,       Method,
        Optimize,      PartitionBy,
        PrimaryKey,    Rename,
        RenamePair,    SampleBy,
        SortingKey,    Statistics,
        Storage,       TableElements,
        TableSource,   TableTtl,
        TruncateTable, TtlRule,
        Undrop,        UniqueKey},
       {Descent::Children}},
  });
}

constexpr auto kMeanings = all_meanings();

}  // namespace

const Meaning& meaning_of(Rule rule) { return kMeanings[static_cast<size_t>(rule)]; }

}  // namespace chgate::grammar::facts
