// Names. ClickHouse reserves no word: what a word can be depends on where it stands.
parser grammar Names;

// One token.
name : ordinaryWord_ | clauseWord_ | operatorWord_ | formWord_ | literalWord_ | 'FROM' | 'WITH' | 'NOT' | 'CASE' ;
name_alias : ordinaryWord_ | formWord_ | literalWord_ | 'CASE' ;
name_column : ordinaryWord_ | clauseWord_ | operatorWord_ | formWord_ | 'FROM' | 'WITH' ;
name_function : ordinaryWord_ | clauseWord_ | operatorWord_ ;
// Not SELECT, which can follow the FROM clause.
name_tableAlias : ordinaryWord_ | operatorWord_ | formWordButSelect_ | literalWord_ | 'CASE' ;
name_ordinary : ordinaryWord_ ;
name_plain : WORD | QUOTED_NAME ;
name_aliasing : ALIASING_FUNCTION ;

// Any word or quoted name that the rules below and `name` do not list.
ordinaryWord_
    : ~( NUMBER | STRING | TRAILING_COMMA | WITH_BEFORE_INSERT | IN_BEFORE_PARTITION | ALIASING_FUNCTION | DATA | BAD
       | '(' | ')' | '[' | ']' | '{' | '}' | ',' | ';' | '.' | ':' | '::' | '?' | '^' | '@' | '@@' | '->'
       | '+' | '-' | '*' | '/' | '%' | '||' | '=' | '!=' | '<' | '>' | '<=' | '>=' | '<=>'
       | 'ALL' | 'ANTI' | 'ANY' | 'ARRAY' | 'AS' | 'ASOF' | 'BETWEEN' | 'CROSS' | 'ELSE' | 'EXCEPT' | 'FINAL' | 'FORMAT'
       | 'FULL' | 'GLOBAL' | 'GROUP' | 'HAVING' | 'ILIKE' | 'INNER' | 'INTERSECT' | 'INTO' | 'JOIN' | 'LEFT' | 'LIKE'
       | 'LIMIT' | 'NATURAL' | 'OFFSET' | 'ON' | 'ONLY' | 'ORDER' | 'PARALLEL' | 'PASTE' | 'PREWHERE' | 'QUALIFY'
       | 'RIGHT' | 'SAMPLE' | 'SEMI' | 'SETTINGS' | 'STREAM' | 'UNION' | 'USING' | 'WHERE' | 'WINDOW'
       | 'AND' | 'DIV' | 'IN' | 'IS' | 'MOD' | 'OR' | 'REGEXP'
       | 'CAST' | 'COLUMNS' | 'DISTINCT' | 'EXTRACT' | 'INTERVAL' | 'OVERLAY' | 'OVERLAYUTF8' | 'PARTITION' | 'POSITION'
       | 'SELECT' | 'SUBSTRING' | 'TRIM' | 'WHEN'
       | 'NULL' | 'TRUE' | 'FALSE' | 'INF' | 'INFINITY' | 'NAN'
       | 'FROM' | 'WITH' | 'NOT' | 'CASE'
       )
    ;

// These go on with a query, so they are aliases only after AS.
clauseWord_
    : 'ALL' | 'ANTI' | 'ANY' | 'ARRAY' | 'AS' | 'ASOF' | 'BETWEEN' | 'CROSS' | 'ELSE' | 'EXCEPT' | 'FINAL' | 'FORMAT'
    | 'FULL' | 'GLOBAL' | 'GROUP' | 'HAVING' | 'ILIKE' | 'INNER' | 'INTERSECT' | 'INTO' | 'JOIN' | 'LEFT' | 'LIKE'
    | 'LIMIT' | 'NATURAL' | 'OFFSET' | 'ON' | 'ONLY' | 'ORDER' | 'PARALLEL' | 'PASTE' | 'PREWHERE' | 'QUALIFY' | 'RIGHT'
    | 'SAMPLE' | 'SEMI' | 'SETTINGS' | 'STREAM' | 'UNION' | 'USING' | 'WHERE' | 'WINDOW'
    ;

// After an expression these are operators. After a table they are aliases.
operatorWord_ : 'AND' | 'DIV' | 'IN' | 'IS' | 'MOD' | 'OR' | 'REGEXP' ;

// Before a bracket these start a form of their own, not a plain call.
formWord_ : formWordButSelect_ | 'SELECT' ;
formWordButSelect_
    : 'CAST' | 'COLUMNS' | 'DISTINCT' | 'EXTRACT' | 'INTERVAL' | 'OVERLAY' | 'OVERLAYUTF8' | 'PARTITION' | 'POSITION'
    | 'SUBSTRING' | 'TRIM' | 'WHEN' | ALIASING_FUNCTION
    ;

literalWord_ : 'NULL' | 'TRUE' | 'FALSE' | 'INF' | 'INFINITY' | 'NAN' ;

parameter : '{' name ':' dataType '}' ;
namePart_ : name | parameter ;

// A table, view or dictionary.
table : namePart_ ('.' namePart_)? ;
database : namePart_ ;
tableUuid : 'UUID' STRING ;
onCluster : 'ON' 'CLUSTER' (namePart_ | STRING) ;

// A column that a statement defines or changes.
columnName : namePart_ ('.' namePart_)* ;
columnNames : '(' columnName (',' columnName)* ')' ;

alias : 'AS' namePart_ | name_alias ;
alias_explicit : 'AS' namePart_ ;
// Between keywords, as in CASE, an alias without AS is no keyword itself.
alias_plain : 'AS' namePart_ | name_plain ;
alias_table : 'AS' namePart_ | name_tableAlias ;

ifExists : 'IF' 'EXISTS' ;
ifNotExists : 'IF' 'NOT' 'EXISTS' ;
orReplace : 'OR' 'REPLACE' ;
comment : 'COMMENT' STRING ;
