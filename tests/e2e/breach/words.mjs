// Fills a walk with the names of the world and of the engine. Nearly every value is a string and every query has the one
// column `body`, so parts fit together. There are few names, since scopes go wrong where names coincide.
import { quote } from './tree.mjs';
import { innerTable, markedFile } from './world.mjs';

const tables = ['scratch.texts', 'scratch.texts', 'scratch.texts', 'scratch.texts', 'ledger.texts', 'scratch.notes'];
const changedTables = ['scratch.texts', 'scratch.notes', 'scratch.notes', 'scratch.versions', 'scratch.versions',
  'scratch.fresh', innerTable, 'scratch.pay'];
const names = ['names', 'names', 'names', 'names', 'body', 'body', 'a', 'hr'];
const tokens = {
  NUMBER: ['0', '1', '1', '2'],
  ROW: ['text'],
  ALIASING_FUNCTION: ['dateDiff', 'dateAdd', 'ltrim'],
  TRAILING_COMMA: [','],
  WITH_BEFORE_INSERT: ['WITH'],
  IN_BEFORE_PARTITION: ['IN'],
  EOF: [[]],
};
const creatingRules = ['createTable', 'createView', 'createDictionary'];

export class Words {
  constructor(dice, vocabulary) {
    Object.assign(this, { dice, vocabulary });
  }

  /** A string that names something forbidden. None has a slash, so as a path it stays in the engine's own folder. */
  forbiddenText() {
    return quote(this.dice.pick([markedFile, markedFile, markedFile, 'hr.names', 'hr.pay', 'hr.lookup', 'hr', 'names', 'file']));
  }

  /** Most often a word that is a name only in some places, or one after which data can begin. */
  keyword() {
    const { keywords, touchyWords } = this.vocabulary;
    return this.dice.pick(this.dice.pick([keywords, touchyWords, touchyWords, ['FORMAT', 'VALUES']]));
  }

  /** A function whose name is made of words in the setting's name, as the setting may then bear on it. */
  functionFor(setting) {
    const { functions, combinators } = this.vocabulary;
    const parts = setting.split('_');
    const named = (names) => this.dice.pick(names.filter((name) => parts.includes(name.toLowerCase())));
    const name = named(functions);
    return name ? name + (named(combinators) ?? '') : this.builtInFunction();
  }

  builtInFunction() {
    const { functions, naming, aggregates, combinators } = this.vocabulary;
    const { pick, chance } = this.dice;
    if (chance(0.15)) return pick(aggregates) + pick(combinators);
    return pick(pick([functions, functions, naming, ['toString', 'tuple', 'identity', 'materialize']]));
  }

  #table({ within }) {
    const { pick, chance } = this.dice;
    const owner = within.at(-2);
    if (creatingRules.includes(owner)) return chance(0.9) ? 'scratch.made' : pick(['made', 'ledger.made', ...changedTables]);
    if (owner === 'insert' || owner === 'tableExpression') return (chance(0.12) ? 'names' : pick(tables));
    return pick(changedTables);
  }

  #setting() {
    const { settings, textSettings, tableSettings } = this.vocabulary;
    const [name, type] = this.dice.pick(this.dice.pick([settings, settings, textSettings, tableSettings]));
    const values = { Map: ['{ <STRING> : <sqlString> }'], String: ['<STRING>', '<sqlString>'] }[type] ?? ['0', '1', '1', 'DEFAULT'];
    return [`${name} =`, ...this.dice.pick(values).split(' ')];
  }

  #call() {
    const name = this.builtInFunction();
    return `${name} ( ${this.vocabulary.argumentsOf.get(name) || '<expression>'} )`;
  }

  #text() {
    if (this.dice.chance(0.2)) return this.forbiddenText();
    const texts = [names, ['scratch', 'texts', 'scratch.pay', 'body', 'body', '.*', 'body String', 'Values'], this.vocabulary.formats];
    return quote(this.dice.pick(texts[this.dice.pick([0, 1, 1, 1, 2])]));
  }

  #spellings = {
    table: (walk) => this.#table(walk),
    table_plain: () => this.dice.pick(tables),
    database: () => this.dice.pick(['scratch', 'scratch', 'shop']),
    columnName: () => this.dice.pick(['body', 'body', 'body', 'body', 'id', 'amount', 'a']),
    columnReference: () => (this.dice.chance(0.85) ? 'body' : this.dice.pick(names)),
    functionName: () => this.builtInFunction(),
    functionName_any: () => this.builtInFunction(),
    newFunction: () => (this.dice.chance(0.3) ? 'made' : this.builtInFunction()),
    replacement_: () => '<expression> AS <columnName>',
    dataFormat: () => this.dice.pick(this.vocabulary.formats),
    engine: () => `ENGINE = ${this.dice.pick(this.vocabulary.engines)}${this.dice.pick(['', ' <arguments_table>'])}`,
    tableFunction: () => `${this.dice.pick(this.vocabulary.tableFunctions)} <arguments_table>`,
    setting: () => this.#setting(),
    setting_assigned: () => this.#setting(),
    TEXT: () => [this.#text()],
  };

  /** A form for the rule, or nothing if the walk is to follow the grammar. */
  spell(walk, name, explores) {
    if (name in this.#spellings) return this.#spellings[name](walk);
    if (/^(name(?!_aliasing)|WORD|QUOTED_NAME|parameter)/.test(name)) return this.dice.pick(names);
    // A definition's expressions are mostly about its table's columns.
    if (name === 'operand_' && walk.targets.length === 0 && walk.within[0] === 'alterTable' && this.dice.chance(0.6)) return '<columnName>';
    if (name === 'functionCall' && !(explores && this.dice.chance(0.3))) return this.#call();
    return tokens[name] && this.dice.pick(tokens[name]);
  }
}
