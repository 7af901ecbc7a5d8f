// Expressions and data types. Operators form flat chains on two levels, so a long chain makes no deep tree. That is
// enough to tell where the right side of IN ends, the one place where precedence decides what a name means.
parser grammar Expressions;

expression : lambda | arithmetic_ (comparison_ | logic_)* ;
expressions_ : expression (',' expression)* ;

// An expression with its alias, if it has one.
aliased : expression alias? ;
aliased_explicit : expression alias_explicit? ;
aliased_plain : expression alias_plain? ;
// Inside brackets an operator can follow an alias. The driver gives `a AS b + 1` the tree of `(a AS b) + 1`.
aliased_bracketed : expression (alias_explicit afterAlias_?)? ;
afterAlias_
    : (suffix_+ (arithmeticOperator_ arithmetic_)? | arithmeticOperator_ arithmetic_ | comparison_ | logic_)
      (comparison_ | logic_)*
    ;

lambda : lambdaParameters '->' expression ;
lambdaParameters : name_column | '(' (name_column (',' name_column)* ','?)? ')' ;

logic_
    : ('AND' | 'OR') arithmetic_
    | '?' aliased_explicit ':' arithmetic_
    | 'NOT'? 'BETWEEN' arithmetic_ comparison_* 'AND' arithmetic_
    ;

comparison_
    : comparisonOperator_ arithmetic_
    | 'GLOBAL'? 'NOT'? 'IN' inOperand
    | 'IS' 'NOT'? ('NULL' | 'TRUE' | 'FALSE' | 'UNKNOWN') suffix_* (arithmeticOperator_ arithmetic_)?
    | 'ESCAPE' STRING
    ;

comparisonOperator_
    : '=' | '!=' | '<' | '>' | '<=' | '>=' | '<=>' | 'REGEXP'
    | 'NOT'? ('LIKE' | 'ILIKE')
    | 'IS' 'NOT'? 'DISTINCT' 'FROM'
    ;

// The whole right side of IN, which can name a table.
inOperand : arithmetic_ ;

arithmetic_ : operand_ (arithmeticOperator_ operand_)* ;
arithmeticOperator_ : '+' | '-' | '*' | '/' | '%' | '||' | 'MOD' | 'DIV' ;

operand_ : ('-' | '+' | 'NOT')* (primary_ suffix_* | (asterisk | columnReference) (suffixOfColumn_ suffix_*)?) ;

suffix_ : suffixOfColumn_ | member ;
suffixOfColumn_ : subscript | castSuffix | member_literal | timeZoneSuffix ;
subscript : '[' aliased_bracketed? ']' ;
castSuffix : '::' dataType ;
member : '.' (name | '*' | ('^' | ':' | '@') name) ;
member_literal : '.' ('-'? NUMBER | STRING) ;
timeZoneSuffix : 'AT' ('TIME' 'ZONE' (STRING | parameter | functionCall | parenthesized | columnReference_zone) | 'LOCAL') ;
columnReference_zone : name ;

primary_
    : literal
    | subquery_unbracketed
    | parenthesized
    | array
    | map
    | caseExpression
    | interval
    | specialCall
    | functionCall
    | functionCall_aliasing
    | variable
    ;

literal : NUMBER | '.' NUMBER | STRING | literalWord_ | ('DATE' | 'TIME' | 'TIMESTAMP') STRING ;

// A name of one or more parts. A lone parameter stands here too, whatever its type.
columnReference : (name_column | parameter) ('.' (namePart_ | ('^' | ':' | '@') name))* ;
variable : '@@' name ('.' name)? ;

// A tuple, or one expression. With `queryTail` it is a query whose first branch has brackets of its own: telling
// that from an expression at the first bracket would take lookahead without bound.
parenthesized : '(' (aliased_bracketed ((',' aliased_bracketed)* ','? | queryTail))? ')' ;
queryTail : (setOperator queryBranch_)+ ;

array : '[' (aliased_bracketed (',' aliased_bracketed)* ','?)? ']' ;

// Only in VALUES data and in settings.
map : '{' (constant_ ':' constant_ (',' constant_ ':' constant_)* ','?)? '}' ;
constant_ : ('-' | '+')? literal | map | array_constant | parenthesized_constant ;
array_constant : '[' (constant_ (',' constant_)* ','?)? ']' ;
parenthesized_constant : '(' (constant_ (',' constant_)* ','?)? ')' ;

caseExpression : 'CASE' (caseBranch_+ | aliased_plain caseBranch_+) ('ELSE' aliased_plain)? 'END' ;
caseBranch_ : 'WHEN' aliased_plain 'THEN' aliased_plain ;

interval : 'INTERVAL' (STRING timeUnit_ 'TO' timeUnit_ | arithmetic_ alias_plain? timeUnit_ | STRING | parenthesized) ;

timeUnit_
    : 'NANOSECOND' | 'NANOSECONDS' | 'SQL_TSI_NANOSECOND' | 'NS'
    | 'MICROSECOND' | 'MICROSECONDS' | 'SQL_TSI_MICROSECOND' | 'MCS'
    | 'MILLISECOND' | 'MILLISECONDS' | 'SQL_TSI_MILLISECOND' | 'MS'
    | 'SECOND' | 'SECONDS' | 'SQL_TSI_SECOND' | 'SS' | 'S'
    | 'MINUTE' | 'MINUTES' | 'SQL_TSI_MINUTE' | 'MI' | 'N'
    | 'HOUR' | 'HOURS' | 'SQL_TSI_HOUR' | 'HH' | 'H'
    | 'DAY' | 'DAYS' | 'SQL_TSI_DAY' | 'DD' | 'D'
    | 'WEEK' | 'WEEKS' | 'SQL_TSI_WEEK' | 'WK' | 'WW'
    | 'MONTH' | 'MONTHS' | 'SQL_TSI_MONTH' | 'MM' | 'M'
    | 'QUARTER' | 'QUARTERS' | 'SQL_TSI_QUARTER' | 'QQ' | 'Q'
    | 'YEAR' | 'YEARS' | 'SQL_TSI_YEAR' | 'YYYY' | 'YY'
    ;

// With two lists, the first holds the parameters of an aggregate function.
functionCall : functionName arguments arguments? callModifier_* ;
functionName : name_function ;
// dateDiff and a few others take aliases without AS. syntax/token_buffer.cpp lists them.
functionCall_aliasing : functionName_aliasing arguments_aliasing ;
functionName_aliasing : name_aliasing ;
arguments_aliasing : '(' (aliased (',' aliased)* ','?)? ')' ;
callModifier_ : filterClause | ('RESPECT' | 'IGNORE') 'NULLS' | overClause ;
filterClause : 'FILTER' '(' 'WHERE' aliased_explicit ')' ;
overClause : 'OVER' (windowDefinition | namePart_) ;

arguments : '(' (query_unbracketed | ('DISTINCT' | 'ALL')? argumentList_)? ')' ;
argumentList_ : argument_ ((',' argument_)* ','? | queryTail) ;
argument_ : settingsClause_argument | aliased_bracketed ;
settingsClause_argument : 'SETTINGS' setting_assigned (',' setting_assigned)* ;
setting_assigned : settingName '=' settingValue ;

// Built-in functions with keywords among their arguments. None takes the name of an object.
specialCall
    : 'CAST' '(' expression (alias? 'AS' dataType | alias? ',' aliased) ')'
    | 'EXTRACT' '(' (name 'FROM' aliased | aliased (',' aliased)*) ')'
    | 'SUBSTRING' '(' aliased (('FROM' | ',') aliased (('FOR' | ',') aliased)?)? ')'
    | ('OVERLAY' | 'OVERLAYUTF8') '(' aliased_plain (('PLACING' | 'FROM' | 'FOR' | ',') aliased_plain)* ')'
    | 'POSITION' '(' aliased_needle ('IN' aliased | (',' aliased)*) ')'
    | 'TRIM' '(' (('BOTH' | 'LEADING' | 'TRAILING') aliased 'FROM' aliased | aliased (',' aliased)?) ')'
    ;
aliased_needle : expression_needle alias? ;
expression_needle : arithmetic_ (comparisonOperator_ arithmetic_ | logic_)* ;

asterisk
    : ((name_column | parameter) '.' (namePart_ '.')*)? ('*' (('LIKE' | 'ILIKE') STRING)? | columnsMatcher_)
      columnTransformer*
    ;
columnsMatcher_ : 'COLUMNS' '(' (STRING | columnReference (',' columnReference)*) ')' ;

columnTransformer
    : 'APPLY' ('(' appliedFunction_ ')' | appliedFunction_)
    | 'EXCEPT' 'STRICT'? ('(' (STRING | namePart_ (',' namePart_)*) ')' | STRING | namePart_)
    | 'REPLACE' 'STRICT'? ('(' replacement_ (',' replacement_)* ')' | replacement_)
    ;
appliedFunction_ : lambda | functionCall_applied ;
functionCall_applied : functionName_any arguments? ;
functionName_any : name ;
replacement_ : expression 'AS' name ;

windowDefinition : '(' (windowClauses_ | name_alias windowClauses_ | name) ')' ;
windowClauses_ : ('PARTITION' 'BY' aliased_explicit (',' aliased_explicit)*)? orderByClause? windowFrame? ;
windowFrame : ('ROWS' | 'RANGE' | 'GROUPS') ('BETWEEN' frameBound_ 'AND' frameBound_ | frameBound_) ;
frameBound_ : 'CURRENT' 'ROW' | arithmetic_ ('PRECEDING' | 'FOLLOWING') ;

dataType : typeName_ ('(' (typeArgument_ (',' typeArgument_)* ','?)? ')')? ('SIGNED' | 'UNSIGNED')? ;

typeName_
    : 'NATIONAL' ('CHAR' | 'CHARACTER') ('VARYING' | 'LARGE' 'OBJECT')?
    | ('CHAR' | 'CHARACTER' | 'NCHAR' | 'BINARY') ('VARYING' | 'LARGE' 'OBJECT')
    | 'DOUBLE' 'PRECISION'
    | name
    ;

typeArgument_
    : 'SKIP' ('REGEXP' STRING | typePath_)
    | typePath_ (dataType | '=' constant_)
    | dataType
    | STRING '=' constant_
    | constant_
    ;
typePath_ : name ('.' name)* ;
