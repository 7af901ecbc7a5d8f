// Tables and their parts: columns, indexes, engines, TTL.
parser grammar Tables;

createVerb : 'CREATE' orReplace? | 'REPLACE' | 'ATTACH' ;

createTable
    : createVerb 'TEMPORARY'? 'TABLE' ifNotExists? table tableUuid? attachFrom? onCluster? attachAs? innerUuid?
      tableElements? storage? timeSeriesTarget* sqlSecurity? comment? (tableSource storage?)? comment?
    ;
attachFrom : 'FROM' STRING ;
attachAs : 'AS' 'NOT'? 'REPLICATED' ;
innerUuid : 'TO' 'INNER' 'UUID' STRING ;
tableSource : (('EMPTY' | 'CLONE') comment?)? 'AS' (query | tableFunction | table) ;

timeSeriesTarget
    : ('DATA' | 'SAMPLES' | 'TAGS' | 'METRICS')
      ('INNER' 'UUID' STRING | 'INNER' 'COLUMNS' tableElements | 'INNER'? storage | table)
    ;

tableElements : '(' (tableElement_ (',' tableElement_)* ','?)? ')' ;

tableElement_
    : 'INDEX' indexDefinition
    | 'CONSTRAINT' constraintDefinition
    | 'PROJECTION' projectionDefinition
    | primaryKey
    | foreignKey
    | columnDefinition
    ;

columnDefinition : columnName (columnOptions_ | dataType columnOptions_) ;
columnOptions_
    : ('COLLATE' name)? nullability_? columnDefault? nullability_?
      (comment | codec | statistics | columnTtl | 'COLLATE' name | 'PRIMARY' 'KEY' | columnSettings)*
    ;
nullability_ : 'NOT'? 'NULL' ;
columnDefault : ('DEFAULT' | 'MATERIALIZED' | 'ALIAS') expression | 'EPHEMERAL' expression?? | 'AUTO_INCREMENT' ;
columnTtl : 'TTL' expression ;
columnSettings : 'SETTINGS' '(' settings_ ')' ;
codec : 'CODEC' '(' method (',' method)* ')' ;
statistics : 'STATISTICS' '(' method (',' method)* ')' ;
// A codec, or a type of index or statistics.
method : name arguments? ;

indexDefinition : name expression 'TYPE' method ('GRANULARITY' NUMBER)? ;
constraintDefinition : name ('CHECK' | 'ASSUME') expression ;
projectionDefinition
    : name ('(' select ')' | 'INDEX' expressions_ 'TYPE' method) ('WITH' 'SETTINGS' '(' settings_ ')')?
    ;

// Accepted and ignored by ClickHouse, which never looks the other table up.
foreignKey
    : 'FOREIGN' 'KEY' columnNames 'REFERENCES' columnName columnNames
      ('ON' ('DELETE' | 'UPDATE') ('RESTRICT' | 'CASCADE' | 'SET' ('NULL' | 'DEFAULT') | 'NO' 'ACTION'))*
    ;

storage : (engine | partitionBy | primaryKey | sortingKey | uniqueKey | sampleBy | tableTtl | settingsClause)+ ;
engine : 'ENGINE' '='? name arguments? ;
partitionBy : 'PARTITION' 'BY' expression ;
primaryKey : 'PRIMARY' 'KEY' expression ;
uniqueKey : 'UNIQUE' 'KEY' expression ;
sampleBy : 'SAMPLE' 'BY' expression ;
sortingKey : 'ORDER' 'BY' (expression direction_? | '(' expression direction_? (',' expression direction_?)* ')') ;

tableTtl : 'TTL' ttlRule (',' ttlRule)* ;
ttlRule : expression ttlAction? whereClause? ;
ttlAction
    : 'DELETE'
    | 'TO' ('DISK' | 'VOLUME') ifExists? STRING
    | 'RECOMPRESS' codec
    | 'GROUP' 'BY' expressions_ ('SET' assignments_)?
    ;

createIndex : 'CREATE' 'UNIQUE'? 'INDEX' ifNotExists? name 'ON' table onCluster? indexBody_ ;
indexBody_ : ('(' orderItem (',' orderItem)* ')' | expression) ('TYPE' method)? ('GRANULARITY' NUMBER)? ;
dropIndex : 'DROP' 'INDEX' ifExists? name 'ON' table onCluster? ;

// Known only to the session, for EXPLAIN WHATIF.
hypotheticalIndex
    : 'CREATE' 'HYPOTHETICAL' 'INDEX' ifNotExists? name 'ON' table indexBody_
    | 'DROP' 'HYPOTHETICAL' 'INDEX' ifExists? name 'ON' table
    | 'DROP' 'ALL' 'HYPOTHETICAL' 'INDEXES'
    ;

dropTable
    : ('DROP' | 'DETACH') 'TEMPORARY'? ('TABLE' | 'VIEW' | 'DICTIONARY') ifExists? ifEmpty? table (',' table)*
      dropOptions_
    ;
truncateTable
    : 'TRUNCATE' 'TEMPORARY'? ('TABLE' | 'VIEW' | 'DICTIONARY')? ifExists? ifEmpty? table (',' table)* dropOptions_
    ;
ifEmpty : 'IF' 'EMPTY' ;
dropOptions_ : onCluster? 'PERMANENTLY'? ('SYNC' | 'NO' 'DELAY')? ;
undrop : 'UNDROP' 'TABLE' table tableUuid? onCluster? ;

rename
    : 'RENAME' ('TABLE' | 'DICTIONARY')? renamePair (',' renamePair)* onCluster?
    | 'EXCHANGE' ('TABLES' | 'DICTIONARIES') renamePair_exchanged (',' renamePair_exchanged)* onCluster?
    ;
renamePair : ifExists? table 'TO' table ;
renamePair_exchanged : ifExists? table 'AND' table ;

optimize
    : 'OPTIMIZE' 'TABLE' table onCluster? partition? ('DRY' 'RUN' 'PARTS' STRING (',' STRING)*)? ('FINAL' | 'FORCE')?
      (deduplicate | 'CLEANUP' | 'MANIFEST')*
    ;
deduplicate : 'DEDUPLICATE' ('BY' insertColumn_ (',' insertColumn_)*)? ;
