// Where in a text a searched word or a cited passage stands. A span is a start and an end.
import { html } from "../ui.js";

const UNSPACED = "[\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}]"; // Each of these letters counts as a word.
const WORD = new RegExp(`${UNSPACED}|(?:(?!${UNSPACED})[\\p{L}\\p{N}\\p{M}])+`, "gu");
const SENTENCE = /\S(?:[^\n.!?。！？]|[.!?](?=\S))*[.!?。！？]?/g;
const OPENING = /^[`"'“([]*/;
const CLOSING = /([`"'”)\]]*)[.!?]?$/;
const STEM_LENGTH = 5;
const LEAST_SHARE = 0.3; // A sentence with less of a passage's words than this is not that passage.
const MOST_MARKS = 500;

const wordsIn = (text) => [...text.matchAll(WORD)];
const stemsIn = (text) => new Set(wordsIn(text).map(([word]) => word.toLowerCase().slice(0, STEM_LENGTH)));
const spanOf = (match) => [match.index, match.index + match[0].length];

export const sentenceSpans = (text) => [...text.matchAll(SENTENCE)].map(spanOf);

function literalSpans(text, typed) {
  const pattern = new RegExp(typed.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "giu");
  return [...text.matchAll(pattern)].slice(0, MOST_MARKS).map(spanOf);
}

function wordForWord(text, passage) {
  const [words, wanted] = [wordsIn(text), wordsIn(passage).map(([word]) => word.toLowerCase())];
  const startsAt = (_, index) => wanted.every((word, offset) => words[index + offset]?.[0].toLowerCase() === word);
  const first = wanted.length ? words.findIndex(startsAt) : -1;
  if (first < 0) return null;
  let [start, end] = [words[first].index, spanOf(words[first + wanted.length - 1])[1]];
  const [opening, closing] = [passage.match(OPENING)[0], passage.match(CLOSING)[1]];
  if (text.endsWith(opening, start)) start -= opening.length;
  if (text.startsWith(closing, end)) end += closing.length;
  return [start, /[.!?。！？]/.test(text.charAt(end)) ? end + 1 : end];
}

/** A statement is often in other words than its source. Longer words say more, so letters are counted. */
function closestSentence(text, passage) {
  const wanted = [...stemsIn(passage)];
  let [best, most] = [null, LEAST_SHARE * wanted.join("").length];
  for (const span of sentenceSpans(text)) {
    const stems = stemsIn(text.slice(...span));
    const shared = wanted.filter((stem) => stems.has(stem)).join("").length;
    if (shared > most) [best, most] = [span, shared];
  }
  return best;
}

/** At most one span. Marks of Markdown and punctuation may differ between the text and the passage. */
export const passageSpans = (text, passage) =>
  [wordForWord(text, passage) ?? closestSentence(text, passage)].filter(Boolean);

/** What a transcript marks in an event's text: what is being looked for, or else a passage. */
export function spansFor(text, { find, passage }) {
  if (find) return literalSpans(text, find);
  return passage ? passageSpans(text, passage) : [];
}

/** A text with its spans marked. They may be those of a longer text, in which this one starts at `offset`. */
export function marked(text, spans, offset = 0) {
  const pieces = [];
  let position = 0;
  for (const span of spans) {
    const [start, end] = [Math.max(span[0] - offset, 0), Math.min(span[1] - offset, text.length)];
    if (start >= end) continue;
    pieces.push(text.slice(position, start), html`<mark>${text.slice(start, end)}</mark>`);
    position = end;
  }
  return [...pieces, text.slice(position)];
}
