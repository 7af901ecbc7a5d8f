// ClickHouse SQL. Its conventions:
// - A quoted word matches in any case. Tokens come from syntax/scanner.cpp.
// - A rule `name_` leaves no node in the tree, and a rule `name_variant` leaves a node of the rule `name`.
// - Of two alternatives that both fit, the first wins, so they stand in the order in which ClickHouse tries them.
grammar ClickHouse;

import Names, Expressions, Queries, Inserts, Tables, Definitions, Alterations, Inspection, Access, Operations;

tokens {
    WORD, QUOTED_NAME, NUMBER, STRING, TRAILING_COMMA, WITH_BEFORE_INSERT, IN_BEFORE_PARTITION, ALIASING_FUNCTION, DATA, BAD
}

root : statement ('PARALLEL' 'WITH' statement)* ';'* EOF ;

// Its first child tells the kind of statement.
statement : statementWithOutput_ outputClauses_ | statementWithoutOutput_ ;

statementWithoutOutput_
    : insert
    | update
    | delete
    | use
    | set
    | transaction
    | system
    | createFunction
    | dropFunction
    | createIndex
    | dropIndex
    | hypotheticalIndex
    | namedCollectionStatement
    | workloadStatement
    | accessStatement_
    | copy
    ;

statementWithOutput_
    : query
    | explain
    | describe
    | exists
    | show_
    | check
    | checkGrant
    | watch
    | createTable
    | createView
    | createDictionary
    | createDatabase
    | alterTable
    | alterDatabase
    | dropTable
    | dropDatabase
    | truncateTable
    | truncateDatabase
    | undrop
    | rename
    | renameDatabase
    | optimize
    | kill
    | backup
    | restore
    | snapshot
    ;

outputClauses_ : intoOutfile? (formatClause settingsClause? | settingsClause formatClause?)? ;

intoOutfile
    : 'INTO' 'OUTFILE' STRING ('APPEND' | 'TRUNCATE' | 'AND' 'STDOUT')* ('COMPRESSION' STRING ('LEVEL' NUMBER)?)?
    ;

formatClause : 'FORMAT' name ;

settingsClause : 'SETTINGS' settings_ ;
settings_ : setting (',' setting)* ;
setting : settingName ('=' settingValue)? ;
settingName : name ('.' name)* ;
settingValue : 'DEFAULT' | constant_ | parameter | functionCall | name ('.' name)* ;

use : 'USE' 'DATABASE'? database ;

set : 'SET' ('TIME' 'ZONE' '='? STRING | settings_) ;

transaction
    : ('BEGIN' | 'START') 'TRANSACTION'
    | 'COMMIT'
    | 'ROLLBACK'
    | 'SET' 'TRANSACTION' 'SNAPSHOT' NUMBER
    ;
