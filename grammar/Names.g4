// Names. ClickHouse reserves no word: what a word can be depends on where it stands.
parser grammar Names;

// One token.
name : ordinaryWord_ | clauseWord_ | formWord_ | literalWord_ | 'FROM' | 'WITH' | 'NOT' | 'CASE' ;
name_alias : ordinaryWord_ | formWord_ | literalWord_ | 'CASE' ;
name_column : ordinaryWord_ | clauseWord_ | formWord_ | 'FROM' | 'WITH' ;
name_function : ordinaryWord_ | clauseWord_ ;

// Any word or quoted name but those of the three rules below.
ordinaryWord_
    : ~( NUMBER | STRING | TRAILING_COMMA | WITH_BEFORE_INSERT | DATA | BAD
       | '(' | ')' | '[' | ']' | '{' | '}' | ',' | ';' | '.' | ':' | '::' | '?' | '^' | '@' | '@@' | '->'
       | '+' | '-' | '*' | '/' | '%' | '||' | '=' | '!=' | '<' | '>' | '<=' | '>=' | '<=>'
       | 'ALL' | 'AND' | 'ANTI' | 'ANY' | 'ARRAY' | 'AS' | 'ASOF' | 'BETWEEN' | 'CROSS' | 'DIV' | 'EXCEPT' | 'FINAL'
       | 'FORMAT' | 'FULL' | 'GLOBAL' | 'GROUP' | 'HAVING' | 'ILIKE' | 'IN' | 'INNER' | 'INTERSECT' | 'INTO' | 'IS'
       | 'JOIN' | 'LEFT' | 'LIKE' | 'LIMIT' | 'MOD' | 'NATURAL' | 'OFFSET' | 'ON' | 'ONLY' | 'OR' | 'ORDER' | 'PASTE'
       | 'PREWHERE' | 'QUALIFY' | 'REGEXP' | 'RIGHT' | 'SAMPLE' | 'SEMI' | 'SETTINGS' | 'UNION' | 'USING' | 'WHERE'
       | 'WINDOW'
       | 'CAST' | 'COLUMNS' | 'DISTINCT' | 'EXTRACT' | 'INTERVAL' | 'OVERLAY' | 'POSITION' | 'SELECT' | 'SUBSTRING'
       | 'TRIM' | 'WHEN'
       | 'NULL' | 'TRUE' | 'FALSE' | 'INF' | 'NAN'
       | 'FROM' | 'WITH' | 'NOT' | 'CASE'
       )
    ;

// These go on with a query or an expression, so they are aliases only after AS.
clauseWord_
    : 'ALL' | 'AND' | 'ANTI' | 'ANY' | 'ARRAY' | 'AS' | 'ASOF' | 'BETWEEN' | 'CROSS' | 'DIV' | 'EXCEPT' | 'FINAL'
    | 'FORMAT' | 'FULL' | 'GLOBAL' | 'GROUP' | 'HAVING' | 'ILIKE' | 'IN' | 'INNER' | 'INTERSECT' | 'INTO' | 'IS'
    | 'JOIN' | 'LEFT' | 'LIKE' | 'LIMIT' | 'MOD' | 'NATURAL' | 'OFFSET' | 'ON' | 'ONLY' | 'OR' | 'ORDER' | 'PASTE'
    | 'PREWHERE' | 'QUALIFY' | 'REGEXP' | 'RIGHT' | 'SAMPLE' | 'SEMI' | 'SETTINGS' | 'UNION' | 'USING' | 'WHERE'
    | 'WINDOW'
    ;

// Before a bracket these start a form of their own, not a plain call.
formWord_
    : 'CAST' | 'COLUMNS' | 'DISTINCT' | 'EXTRACT' | 'INTERVAL' | 'OVERLAY' | 'POSITION' | 'SELECT' | 'SUBSTRING'
    | 'TRIM' | 'WHEN'
    ;

literalWord_ : 'NULL' | 'TRUE' | 'FALSE' | 'INF' | 'NAN' ;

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

ifExists : 'IF' 'EXISTS' ;
ifNotExists : 'IF' 'NOT' 'EXISTS' ;
orReplace : 'OR' 'REPLACE' ;
comment : 'COMMENT' STRING ;
