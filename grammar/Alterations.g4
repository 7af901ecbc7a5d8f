// ALTER TABLE and ALTER DATABASE.
parser grammar Alterations;

alterTable : 'ALTER' 'TEMPORARY'? 'TABLE' table onCluster? alterCommands_ ;
alterDatabase : 'ALTER' 'DATABASE' database onCluster? alterCommands_ ;
alterCommands_ : alterCommand (',' alterCommand)* | '(' alterCommand ')' (',' '(' alterCommand ')')* ;

// Its one child tells the kind of command.
alterCommand
    : addColumn | dropColumn | clearColumn | renameColumn | commentColumn | materializeColumn | modifyColumn
    | addIndex | addProjection | addConstraint | addStatistics
    | dropDerived | materializeDerived | dropConstraint
    | modifyKey | modifyTtl | removeProperty | materializeTtl | modifySetting | resetSetting | modifyComment
    | modifyQuery | modifyRefresh | modifySecurity
    | alterUpdate | alterDelete | applyPending
    | dropPartition | dropDetachedPartition | forgetPartition | attachPartition | replacePartition | movePartition
    | fetchPartition | freeze | unfreeze | unlockSnapshot | executeCommand
    ;

addColumn : 'ADD' 'COLUMN' ifNotExists? columnDefinition position_? ;
position_ : 'FIRST' | 'AFTER' columnName ;
dropColumn : 'DROP' 'COLUMN' ifExists? columnName ;
clearColumn : 'CLEAR' 'COLUMN' ifExists? columnName inPartition? ;
renameColumn : 'RENAME' 'COLUMN' ifExists? columnName 'TO' columnName ;
commentColumn : 'COMMENT' 'COLUMN' ifExists? columnName STRING ;
materializeColumn : 'MATERIALIZE' 'COLUMN' columnName inPartition? ;

modifyColumn
    : ('MODIFY' | 'ALTER') 'COLUMN' ifExists?
      (columnName columnChange_ | columnName position_ | columnDefinition_retyped position_? | columnDefinition (columnChange_ | position_)?)
    ;
columnDefinition_retyped : columnName 'TYPE' dataType columnOptions_ ;
columnChange_ : removeColumnProperty | modifySetting | resetSetting | addEnumValues ;
removeColumnProperty : 'REMOVE' ('DEFAULT' | 'MATERIALIZED' | 'ALIAS' | 'EPHEMERAL' | 'COMMENT' | 'CODEC' | 'TTL' | 'SETTINGS') ;
addEnumValues : 'ADD' 'ENUM' 'VALUES' '(' typeArgument_ (',' typeArgument_)* ')' ;

addIndex : 'ADD' 'INDEX' ifNotExists? indexDefinition position_? ;
addProjection : 'ADD' 'PROJECTION' ifNotExists? projectionDefinition position_? ;
addConstraint : ('ADD' 'CONSTRAINT' ifNotExists? | 'MODIFY' 'CONSTRAINT' ifExists?) constraintDefinition ;
addStatistics : ('ADD' | 'MODIFY') 'STATISTICS' ifNotExists? columnList_ ('TYPE' method (',' method)*)? ;
columnList_ : columnName (',' columnName)* | columnNames ;

// Indexes, projections and statistics, which can be built again from the rows.
dropDerived : ('DROP' | 'CLEAR') derived_ ;
materializeDerived : 'MATERIALIZE' derived_ ;
derived_ : (('INDEX' | 'PROJECTION') ifExists? name | 'STATISTICS' ifExists? columnList_) inPartition? ;
dropConstraint : 'DROP' 'CONSTRAINT' ifExists? name ;

modifyKey : 'MODIFY' (sortingKey | sampleBy) ;
modifyTtl : 'MODIFY' tableTtl ;
removeProperty : 'REMOVE' ('TTL' | 'SAMPLE' 'BY') ;
materializeTtl : 'MATERIALIZE' 'TTL' inPartition? ;
modifySetting : 'MODIFY' 'SETTING' settings_ ;
resetSetting : 'RESET' 'SETTING' settingName (',' settingName)* ;
modifyComment : 'MODIFY' comment ;
modifyQuery : 'MODIFY' 'QUERY' query ;
modifyRefresh : 'MODIFY' refresh ;
modifySecurity : 'MODIFY' sqlSecurity ;

alterUpdate : 'UPDATE' assignments_ inPartition? whereClause ;
alterDelete : 'DELETE' inPartition? whereClause ;
applyPending : ('APPLY' ('DELETED' 'MASK' | 'PATCHES') | 'REWRITE' 'PARTS') inPartition? ;

partition : 'PARTITION' ('ID' (STRING | parameter) | 'ALL' | partitionValue_) | 'PART' (STRING | parameter) ;
partitionValue_ : ('-' | '+')? (literal | parameter | parenthesized | array | specialCall | functionCall | functionCall_aliasing) castSuffix* ;
inPartition : ('IN' | IN_BEFORE_PARTITION) partition ;

dropPartition : ('DROP' | 'DETACH') partition ;
dropDetachedPartition : 'DROP' 'DETACHED' partition ;
forgetPartition : 'FORGET' partition ;
attachPartition : 'ATTACH' partition ('FROM' (table | STRING))? ;
replacePartition : 'REPLACE' partition 'FROM' table ;
movePartition : 'MOVE' partition 'TO' ('TABLE' table | ('DISK' | 'VOLUME' | 'SHARD') STRING) ;
fetchPartition : 'FETCH' partition 'FROM' STRING ;
freeze : 'FREEZE' partition? ('WITH' 'NAME' STRING)? ;
unfreeze : 'UNFREEZE' partition? 'WITH' 'NAME' STRING ;
unlockSnapshot : 'UNLOCK' 'SNAPSHOT' STRING ('FROM' backupLocation)? ;
// Maintenance of a data lake table, such as expire_snapshots().
executeCommand : 'EXECUTE' name arguments ;
