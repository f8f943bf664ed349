// A piece of a message as one paragraph. Being cut anywhere, it cannot be parsed as Markdown, and only loses marks.
import { html } from "../ui.js";

const EDGE = "\0"; // Stands where a match starts or ends.
const MARKUP =
  /^ *(?:```.*|#{1,6} |[-|: ]{3,}$|\|)|^ *([-*] )|(`[^`\n]+`)|(?<![\w/])\*\*([^\s*/][^*\n]*)(?<!\s)(?:\*\*|(?=…(?![^])))/gm;
const LINK = /(`[^`\n]+`)|\[([^[\]\n]+)\]\((\0?https?:[^\s()]+)\)/g;

const edgesIn = (text) => text.replace(/[^\0]/g, "");
const linkText = (_, code, text, address) => code ?? text + edgesIn(address);
const kept = (mark, bullet, code, strong) => (bullet ? "• " : (code ?? strong ?? edgesIn(mark)));

/** `matches` are pairs of a start and an end, in code points, as the server counts. */
export function Excerpt({ text, matches = [] }) {
  const letters = [...text.replaceAll(EDGE, " ")];
  for (const [start, end] of matches) {
    letters[start] = EDGE + letters[start];
    letters[end - 1] += EDGE;
  }
  let isMatch = false; // A match may run on past the end of a piece of code.
  const highlighted = (piece) =>
    piece.split(EDGE).map((part, index) => {
      if (index) isMatch = !isMatch;
      return isMatch && part ? html`<mark>${part}</mark>` : part;
    });
  return letters
    .join("")
    .replace(LINK, linkText)
    .replace(MARKUP, kept)
    .split(/`([^`\n]+)`/)
    .map((piece, index) => (index % 2 ? html`<code>${highlighted(piece)}</code>` : highlighted(piece)));
}
