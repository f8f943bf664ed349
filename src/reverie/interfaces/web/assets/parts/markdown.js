// Markdown as elements. It is built from the parser's tokens and never from HTML, so no text can become markup.
import { h, html, useMemo } from "../ui.js";
import MarkdownIt from "../vendor/markdown-it.js";
import { marked, spansFor } from "./marks.js";

const LONGEST_FORMATTED = 100_000;
const DEEPEST = 40;
const WEB_ADDRESS = /^https?:\/\//i;
const parser = new MarkdownIt({ html: false, breaks: true });

function outward(address, children) {
  if (!WEB_ADDRESS.test(address)) return html`<span title=${address}>${children}</span>`;
  return html`<a href=${address} title=${address} target="_blank" rel="noopener noreferrer">${children}</a>`;
}

function leaf(token, written) {
  switch (token.type) {
    case "inline":
      return elements(token.children, written);
    case "fence":
    case "code_block":
      return html`<pre><code>${written(token)}</code></pre>`;
    case "code_inline":
      return html`<code>${written(token)}</code>`;
    case "softbreak":
    case "hardbreak":
    case "hr":
      return h(token.tag);
    case "image": // Fetching it would tell its host who is reading, and whatever its address holds.
      return html`<span class="muted" title=${token.attrGet("src")}>[image: ${token.content || "not loaded"}]</span>`;
    default:
      return written(token);
  }
}

function branch(token, children) {
  if (token.hidden) return children;
  if (token.tag === "a") return outward(token.attrGet("href"), children);
  if (token.tag === "ol") return html`<ol start=${token.attrGet("start") ?? 1}>${children}</ol>`;
  if (token.type === "heading_open") return html`<p class="subheading">${children}</p>`; // Not of the page's outline.
  return h(token.tag, null, children);
}

/** `written` gives what to show for a token's text. */
function elements(tokens, written) {
  const open = [{ children: [] }];
  let depth = 0;
  for (const token of tokens) {
    if (token.nesting === 0) open.at(-1).children.push(leaf(token, written));
    else if (token.nesting > 0 && ++depth <= DEEPEST) open.push({ token, children: [] });
    else if (token.nesting < 0 && depth-- <= DEEPEST) {
      const closed = open.pop();
      open.at(-1).children.push(branch(closed.token, closed.children));
    }
  }
  return open[0].children;
}

/** The tokens' text as it reads, and where each token starts in it. A passage may run through several. */
function reading(tokens) {
  const starts = new Map();
  let text = "";
  for (const token of tokens.flatMap((each) => (each.type === "inline" ? each.children : each))) {
    starts.set(token, text.length);
    text += token.content + (token.block || token.tag === "br" ? "\n" : "");
  }
  return { text, starts };
}

/** `marks` says what to mark in it. */
export function Markdown({ text, marks = {} }) {
  return useMemo(() => {
    if (text.length > LONGEST_FORMATTED) return html`<pre>${marked(text, spansFor(text, marks))}</pre>`;
    const tokens = parser.parse(text, {});
    const plain = reading(tokens);
    const spans = spansFor(plain.text, marks);
    const written = (token) => marked(token.content, spans, plain.starts.get(token));
    return html`<div class="prose" dir="auto">${elements(tokens, written)}</div>`;
  }, [text, marks.find, marks.passage]);
}
