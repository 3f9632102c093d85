// The search box. Each word must match, and may do so in a test, in its result or in its cell.

/** Returns text in the form that searches compare, where "NumPy==2" is "numpy 2". */
function searchable(text) {
  return text.toLowerCase().replaceAll("==", " ");
}

/** Returns a check of texts that looks at each only once, since results share most of theirs. */
function remembering(check) {
  const answers = new Map([["", false]]);
  return (text) => {
    let answer = answers.get(text);
    if (answer === undefined) {
      answer = check(text);
      answers.set(text, answer);
    }
    return answer;
  };
}

function bugText(id) {
  const { title, workaround } = bugOf(id);
  return `${id}\n${title}\n${workaround}`;
}

/** Returns what a search looks at in a cell itself. */
function ownTexts(cell) {
  if (!cell.ownTexts) {
    const axes = cell.axes.map((pair) => pair.join(" "));
    const ending = cell.total === 0 ? [cell.message, ...cell.bugs.map(bugText)] : [];
    cell.ownTexts = [cell.id, ...axes, ...texts(cell.packages), ...ending];
  }
  return cell.ownTexts;
}

function cellsWith(check) {
  const matches = remembering((text) => check(searchable(text)));
  return new Set(cells.filter((cell) => ownTexts(cell).some(matches)));
}

/** Returns a check that a text has some words whole: "abs" is not in absl-py, nor "1.2" in 1.20. */
function hasWhole(words) {
  const escaped = words.replace(/[^\w\s]/g, "\\$&");
  const start = /^\d/.test(words) ? "(?<![\\d.])" : "(?<![a-z])";
  const end = /\d$/.test(words) ? "(?!\\d)" : "(?![a-z])";
  const pattern = new RegExp(start + escaped + end);
  return (text) => pattern.test(text);
}

/** Splits a query into words. Quoted words stay together, as do a package and its version. */
function phrasesOf(query) {
  const phrases = [];
  for (const [, quoted, plain] of query.matchAll(/"([^"]*)"?|(\S+)/g)) {
    const word = searchable(quoted ?? plain).trim();
    const joined = `${phrases.at(-1)} ${word}`;
    if (phrases.length > 0 && /^\d/.test(word) && cellsWith(hasWhole(joined)).size > 0) {
      phrases[phrases.length - 1] = joined;
    } else if (word) {
      phrases.push(word);
    }
  }
  return phrases;
}

function termOf(phrase) {
  const hasPart = (text) => text.includes(phrase);
  let named = cellsWith(hasWhole(phrase));
  // A word that names cells, such as "ort", is not looked for inside others, such as "import".
  const check = named.size > 0 ? hasWhole(phrase) : hasPart;
  const isIn = remembering((text) => check(searchable(text)));
  const isInBug = remembering((id) => isIn(bugText(id)));
  const isInResult = ({ test, word, note, bug, stage, blame }) =>
    isIn(test.id) || isIn(note) || isInBug(bug) || isIn(stage) || isIn(blame) || word === phrase;
  const namesResults = cells.some((cell) => cell.results.some(isInResult));
  if (named.size === 0 && !namesResults) {
    // It may be a word that is still being typed.
    named = cellsWith(hasPart);
  }
  return { isIn, isInResult, namesResults, cells: named };
}

function termsOf(query) {
  return phrasesOf(query).map(termOf);
}
