// Databases, views, dictionaries, functions, named collections and workloads.
parser grammar Definitions;

createDatabase
    : ('CREATE' | 'ATTACH') 'DATABASE' ifNotExists? database tableUuid? onCluster? storage? comment? tableOverrides_? comment?
    ;
tableOverrides_ : tableOverride (',' tableOverride)* ;
tableOverride : 'TABLE' 'OVERRIDE' name '(' ('COLUMNS' tableElements | storage)* ')' ;

dropDatabase : ('DROP' | 'DETACH') 'DATABASE' ifExists? ifEmpty? database dropOptions_ ;
truncateDatabase
    : 'TRUNCATE' ('DATABASE' | 'ALL'? 'TABLES' 'FROM') ifExists? database likeClause? dropOptions_
    ;
renameDatabase : 'RENAME' 'DATABASE' ifExists? database 'TO' database onCluster? ;

createView
    : createVerb sqlSecurity? 'TEMPORARY'? ('MATERIALIZED' | 'LIVE' | 'WINDOW')? 'VIEW' ifNotExists? table tableUuid?
      onCluster? refresh? (innerUuid | viewTarget)? (tableElements columnNames?)? ('INNER' storage)? storage?
      windowViewOption_* ('POPULATE' | 'EMPTY' | sqlSecurity | comment)* ('AS' query comment?)?
    ;
viewTarget : 'TO' table tableUuid? ;
windowViewOption_ : ('WATERMARK' | 'ALLOWED_LATENESS') '='? expression ;
sqlSecurity : definer_ securityKind_? | securityKind_ definer_? ;
definer_ : 'DEFINER' '='? accessName ;
securityKind_ : 'SQL' 'SECURITY' ('DEFINER' | 'INVOKER' | 'NONE') ;

refresh
    : 'REFRESH' (('EVERY' | 'AFTER') duration_ ('OFFSET' duration_)?)? ('RANDOMIZE' 'FOR' duration_)? refreshDependencies?
      settingsClause? 'APPEND'?
    ;
refreshDependencies : 'DEPENDS' 'ON' table (',' table)* ;
duration_ : (NUMBER timeUnit_)+ ;

createDictionary
    : createVerb 'DICTIONARY' ifNotExists? table tableUuid? onCluster?
      ('(' dictionaryAttribute (',' dictionaryAttribute)* ','? ')' dictionaryKey? dictionaryClause_*)? comment?
    ;
dictionaryAttribute
    : name dataType (('DEFAULT' | 'EXPRESSION') expression | 'HIERARCHICAL' | 'BIDIRECTIONAL' | 'INJECTIVE' | 'IS_OBJECT_ID')*
    ;
dictionaryKey : 'PRIMARY' 'KEY' (columnNames | columnName (',' columnName)*) ;
dictionaryClause_ : dictionarySource | dictionaryLayout | dictionaryLifetime | dictionaryRange | columnSettings ;
dictionarySource : 'SOURCE' '(' name dictionaryOptions_ ')' ;
dictionaryLayout : 'LAYOUT' '(' name dictionaryOptions_? ')' ;
dictionaryLifetime : 'LIFETIME' ('(' NUMBER ')' | dictionaryOptions_) ;
dictionaryRange : 'RANGE' dictionaryOptions_ ;
dictionaryOptions_ : '(' (dictionaryOption ','?)* ')' ;
dictionaryOption : name (dictionaryOptions_ | dictionaryValue) ;
dictionaryValue : ('-' | '+')? literal | array | functionCall | columnReference ;

createFunction
    : 'CREATE' orReplace? 'FUNCTION' ifNotExists? name onCluster? ('AS' expression | moduleFunction)
    ;
// A function whose code is a WebAssembly module, or a program that a driver runs.
moduleFunction
    : 'LANGUAGE' name
      (signature_ | 'FROM' STRING ('::' STRING)? | 'SHA256_HASH' STRING | 'ABI' name | 'DETERMINISTIC' | settingsClause)*
    | signature_* 'ENGINE' '='? method 'AS' STRING
    ;
signature_ : 'ARGUMENTS' '(' (typeArgument_ (',' typeArgument_)*)? ')' | 'RETURNS' dataType ;
dropFunction : 'DROP' 'FUNCTION' ifExists? name onCluster? ;

namedCollectionStatement
    : 'CREATE' 'NAMED' 'COLLECTION' ifNotExists? name onCluster? 'AS' collectionEntries_
    | 'ALTER' 'NAMED' 'COLLECTION' ifExists? name onCluster? ('SET' collectionEntries_ | 'DELETE' name (',' name)*)+
    | 'DROP' 'NAMED' 'COLLECTION' ifExists? name onCluster?
    ;
collectionEntries_ : collectionEntry (',' collectionEntry)* ;
collectionEntry : settingName '=' settingValue ('NOT'? 'OVERRIDABLE')? ;

workloadStatement
    : 'CREATE' orReplace? 'WORKLOAD' ifNotExists? name onCluster? ('IN' name)? ('SETTINGS' workloadLimit (',' workloadLimit)*)?
    | 'CREATE' orReplace? 'RESOURCE' ifNotExists? name onCluster? '(' resourceUse_ (',' resourceUse_)* ')'
    | 'DROP' ('WORKLOAD' | 'RESOURCE') ifExists? name onCluster?
    ;
workloadLimit : name '=' constant_ ('FOR' name)? ;
resourceUse_ : ('READ' | 'WRITE') ('ANY' 'DISK' | 'DISK' name) | ('MASTER' | 'WORKER') 'THREAD' | 'QUERY' | 'MEMORY' 'RESERVATION' ;
