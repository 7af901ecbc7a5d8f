// EXPLAIN, DESCRIBE, EXISTS, SHOW, CHECK and WATCH.
parser grammar Inspection;

explain
    : 'EXPLAIN' 'CURRENT' 'TRANSACTION'
    | 'EXPLAIN' 'TABLE' 'OVERRIDE' tableFunction ('COLUMNS' tableElements | storage)*
    | 'EXPLAIN' explainKind? explainOptions? statement_explained
    ;
explainKind : 'AST' | 'SYNTAX' | 'QUERY' 'TREE' | 'PLAN' | 'PIPELINE' | 'ESTIMATE' | 'ANALYZE' | 'WHATIF' ;
explainOptions : explainOption (',' explainOption)* ;
explainOption : name '=' ('-'? NUMBER | STRING | 'TRUE' | 'FALSE') ;
// FORMAT and INTO OUTFILE belong to the EXPLAIN.
statement_explained : statementWithOutput_ | statementWithoutOutput_ ;

describe : ('DESCRIBE' | 'DESC') ('TEMPORARY'? 'TABLE')? (query_unbracketed | tableExpression) ;

exists : 'EXISTS' ('DATABASE' database | 'TEMPORARY'? ('TABLE' | 'VIEW' | 'DICTIONARY')? table) ;

show_ : showAccess | showServer | showDatabases | showTables | showColumns | showCreate ;

showCreate
    : 'SHOW' 'CREATE' ('DATABASE' database | 'TEMPORARY'? ('TABLE' | 'VIEW' | 'DICTIONARY')? table)
    | 'SHOW' ('DATABASE' database | 'TEMPORARY'? ('TABLE' | 'VIEW' | 'DICTIONARY') table)
    ;
showDatabases : 'SHOW' 'FULL'? 'DATABASES' showFilter_ ;
showTables : 'SHOW' 'FULL'? 'TEMPORARY'? ('TABLES' | 'DICTIONARIES') (('FROM' | 'IN') database)? showFilter_ ;
showColumns
    : 'SHOW' 'EXTENDED'? 'FULL'? ('COLUMNS' | 'FIELDS' | 'INDEX' | 'INDEXES' | 'INDICES' | 'KEYS') ('FROM' | 'IN') table
      (('FROM' | 'IN') database)? showFilter_
    ;

// Each reads one system table.
showServer
    : 'SHOW' 'FULL'? 'PROCESSLIST'
    | 'SHOW' 'ENGINES'
    | 'SHOW' ('FUNCTIONS' | 'MERGES' | 'CLUSTERS' | 'CHANGED'? 'SETTINGS') showFilter_
    | 'SHOW' ('SETTING' | 'CLUSTER') (name | STRING)
    | 'SHOW' 'FILESYSTEM' 'CACHES'
    | ('DESCRIBE' | 'DESC') 'FILESYSTEM' 'CACHE' STRING
    ;

showFilter_ : (likeClause | whereClause)? ('LIMIT' aliased_explicit)? ;
likeClause : 'NOT'? ('LIKE' | 'ILIKE') STRING ;

check : 'CHECK' ('TABLE' table partition? | 'DATABASE' database | 'ALL' 'TABLES') ;

watch : 'WATCH' table 'EVENTS'? ('LIMIT' NUMBER)? ;
