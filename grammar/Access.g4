// Users, roles, row and masking policies, quotas, settings profiles and grants.
parser grammar Access;

accessStatement_
    : userStatement | roleStatement | rowPolicyStatement | maskingPolicyStatement | quotaStatement | profileStatement
    | dropAccess | moveAccess | grant | revoke | setRole | setDefaultRole | executeAs
    ;

accessName : (namePart_ | STRING) ('@' (name | STRING))? ;
accessNames_ : accessName (',' accessName)* ;
// ALL, ANY, NONE and CURRENT_USER have the shape of names.
roleSet : roleItem_ (',' roleItem_)* ('EXCEPT' roleItem_ (',' roleItem_)*)? ;
roleItem_ : 'CURRENT_USER' '(' ')' | 'ID' '(' STRING ')' | accessName ;

accessGuard_ : ifExists | ifNotExists | orReplace ;
accessOption_ : onCluster | 'RENAME' 'TO' accessName | 'IN' (name | STRING) ;

userStatement : ('CREATE' orReplace? | 'ALTER') 'USER' accessGuard_? accessNames_ userOption_* ;
userOption_
    : accessOption_
    | 'NOT' 'IDENTIFIED'
    | 'ADD'? 'IDENTIFIED' 'WITH'? authentication (',' authentication)*
    | 'RESET' 'AUTHENTICATION' 'METHODS' 'TO' 'NEW'
    | ('ADD' | 'DROP')? 'HOST' host_ (',' host_)*
    | 'VALID' 'UNTIL' stringValue_
    | 'DEFAULT'? 'ROLE' roleSet
    | 'DEFAULT' 'DATABASE' ('NONE' | database)
    | 'GRANTEES' roleSet
    | accessSettings
    ;
stringValue_ : STRING | parameter ;

authentication
    : 'BY' stringValue_
    | 'NO_PASSWORD' | 'NO_AUTHENTICATION'
    | ('PLAINTEXT_PASSWORD' | 'SHA256_PASSWORD' | 'DOUBLE_SHA1_PASSWORD' | 'BCRYPT_PASSWORD' | 'SCRAM_SHA256_PASSWORD')
      'BY' stringValue_
    | ('SHA256_HASH' | 'DOUBLE_SHA1_HASH' | 'BCRYPT_HASH' | 'SCRAM_SHA256_HASH') 'BY' stringValue_ ('SALT' stringValue_)?
    | 'LDAP' 'SERVER' stringValue_
    | 'KERBEROS' ('REALM' stringValue_)?
    | 'SSL_CERTIFICATE' ('CN' | 'SAN') stringValue_ (',' stringValue_)*
    | 'SSH_KEY' 'BY' sshKey_ (',' sshKey_)*
    | 'HTTP' 'SERVER' stringValue_ ('SCHEME' stringValue_)?
    | 'JWT'
    ;
sshKey_ : 'KEY' stringValue_ 'TYPE' stringValue_ ;
host_ : 'ANY' | 'NONE' | 'LOCAL' | ('NAME' | 'REGEXP' | 'LIKE' | 'IP') STRING (',' STRING)* ;

// Settings stored with a user, role or profile. They do not apply to the statement itself.
accessSettings
    : ('ADD' | 'MODIFY' | 'DROP')? ('SETTINGS' | 'SETTING' | 'PROFILES' | 'PROFILE' | 'INHERIT') storedSetting (',' storedSetting)* ','?
    | 'SET' storedSetting (',' storedSetting)*
    | 'DROP' 'ALL' ('SETTINGS' | 'PROFILES') ','?
    ;
storedSetting
    : ('PROFILE' | 'INHERIT' 'PROFILE'?) (name | STRING)
    | STRING
    | name ('.' name)* ('=' constant_)? storedLimit_*
    ;
storedLimit_ : ('MIN' | 'MAX') '='? constant_ | 'READONLY' | 'CONST' | 'WRITABLE' | 'CHANGEABLE_IN_READONLY' ;

roleStatement : ('CREATE' orReplace? | 'ALTER') 'ROLE' accessGuard_? accessNames_ (accessOption_ | accessSettings)* ;

profileStatement
    : ('CREATE' orReplace? | 'ALTER') 'SETTINGS'? 'PROFILE' accessGuard_? accessNames_ (accessOption_ | accessSettings)*
      ('TO' roleSet)? onCluster?
    ;

rowPolicyStatement
    : ('CREATE' orReplace? | 'ALTER') 'ROW'? 'POLICY' accessGuard_? policyNames_ rowPolicyOption_* ('TO' roleSet)? onCluster?
    ;
policyNames_ : policyName_ (',' policyName_)* ;
policyName_ : accessNames_ onCluster? 'ON' accessTarget (',' accessTarget)* ;
rowPolicyOption_
    : accessOption_
    | 'AS' ('PERMISSIVE' | 'RESTRICTIVE')
    | 'FOR' ('SELECT' | 'ALL')
    | ('USING' | 'WITH' 'CHECK') expression
    ;

maskingPolicyStatement
    : ('CREATE' orReplace? | 'ALTER') 'MASKING' 'POLICY' accessGuard_? accessName onCluster? 'ON' accessTarget
      accessOption_* ('UPDATE' assignments_)? whereClause? ('TO' roleSet)? ('PRIORITY' '-'? NUMBER)?
    ;

quotaStatement
    : ('CREATE' orReplace? | 'ALTER') 'QUOTA' accessGuard_? accessNames_ quotaOption_* ('TO' roleSet)? onCluster?
    ;
quotaOption_
    : accessOption_
    | 'NOT' 'KEYED'
    | ('KEYED' | 'KEY') 'BY' (STRING | quotaKey_ (','? quotaKey_)*)
    | ('IPV4_PREFIX_BITS' | 'IPV6_PREFIX_BITS') NUMBER
    | ','? 'FOR' 'RANDOMIZED'? 'INTERVAL'? (NUMBER | STRING) timeUnit_ quotaLimits_?
    ;
quotaKey_
    : 'NONE' | 'USER_NAME' | 'IP_ADDRESS' | 'FORWARDED_IP_ADDRESS' | 'CLIENT_KEY' | 'NORMALIZED_QUERY_HASH'
    | 'CLIENT_KEY_OR_USER_NAME' | 'CLIENT_KEY_OR_IP_ADDRESS'
    | 'USER' 'NAME' | 'FORWARDED'? 'IP' 'ADDRESS' | 'CLIENT' 'KEY' | 'OR'
    ;
quotaLimits_ : 'NO' 'LIMITS' | 'TRACKING' 'ONLY' | quotaLimit_ (',' quotaLimit_)* ;
quotaLimit_ : 'MAX'? quotaResource_ 'MAX'? '='? (NUMBER | STRING) ;
quotaResource_
    : WORD | 'QUERY' ('SELECTS' | 'INSERTS') | ('RESULT' | 'READ' | 'WRITTEN') ('ROWS' | 'BYTES') | 'EXECUTION' 'TIME'
    | 'FAILED' 'SEQUENTIAL' 'AUTHENTICATIONS' | 'QUERIES'
    ;

accessKind_ : 'USER' | 'ROLE' | 'QUOTA' | 'SETTINGS'? 'PROFILE' ;
policyKind_ : ('ROW' | 'MASKING')? 'POLICY' ;
dropAccess
    : 'DROP' (accessKind_ ifExists? accessNames_ | policyKind_ ifExists? policyNames_) ('FROM' (name | STRING))? onCluster?
    ;
moveAccess : 'MOVE' (accessKind_ accessNames_ | policyKind_ policyNames_) 'TO' (name | STRING) onCluster? ;

grant
    : 'GRANT' onCluster? (currentGrants | privileges_ | roleSet) onCluster? 'TO' roleSet onCluster?
      ('WITH' ('GRANT' | 'ADMIN' | 'REPLACE') 'OPTION')* onCluster?
    ;
revoke
    : 'REVOKE' onCluster? (('GRANT' | 'ADMIN') 'OPTION' 'FOR')? (privileges_ | roleSet) onCluster? 'FROM' roleSet onCluster?
    ;
currentGrants : 'CURRENT' 'GRANTS' ('(' privileges_ ')' | 'ON' accessTarget) ;
checkGrant : 'CHECK' 'GRANT' privileges_ ;
privileges_ : privilegesOnTarget_ (',' privilegesOnTarget_)* ;
privilegesOnTarget_ : privilege (',' privilege)* 'ON' accessTarget ;
// ClickHouse reads words up to ON, TO or FROM, and then looks them up.
privilege : privilegeWord_+ columnNames? ;
privilegeWord_
    : ordinaryWord_ | formWord_ | 'ALL' | 'FORMAT' | 'ORDER' | 'SAMPLE' | 'SETTINGS' | 'WINDOW' | 'JOIN' | 'AS' | 'IN'
    ;

// `db.t`, `t`, `db.*`, `*.*` or `*`. A name before `*` is a prefix. For some privileges it is a user, an engine or a
// source, which a pattern in brackets can narrow.
accessTarget : accessTargetPart ('.' accessTargetPart)? ('(' STRING ')')? ;
accessTargetPart : '*' | namePart_ '*'? ;

setRole : 'SET' 'ROLE' roleSet ;
setDefaultRole : 'SET' 'DEFAULT' 'ROLE' roleSet 'TO' roleSet ;
executeAs : 'EXECUTE' 'AS' accessName statement? ;

showAccess
    : 'SHOW' ('ACCESS' | 'PRIVILEGES' | 'USERS' | ('CURRENT' | 'ENABLED')? 'ROLES' | 'SETTINGS'? 'PROFILES' | 'QUOTAS')
    | 'SHOW' 'CURRENT'? 'QUOTA'
    | 'SHOW' ('ROW' | 'MASKING')? 'POLICIES' ('ON' accessTarget | accessName)??
    | 'SHOW' 'GRANTS' ('FOR' roleSet)? ('WITH' 'IMPLICIT' | 'FINAL')*
    | 'SHOW' 'CREATE' ('USER' | 'QUOTA' | 'USERS' | 'ROLES' | 'QUOTAS' | 'SETTINGS'? 'PROFILES') roleSet??
    | 'SHOW' 'CREATE' ('ROLE' | 'SETTINGS'? 'PROFILE') accessNames_
    | 'SHOW' 'CREATE' (policyKind_ policyChoice_ | ('ROW' | 'MASKING')? 'POLICIES' policyChoice_??)
    ;
policyChoice_ : policyNames_ | 'ON' accessTarget | accessName ;
