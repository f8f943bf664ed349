// Inputs, buttons that call the server, dialogs, and the line that says how an action went.
import { route } from "../route.js";
import { html, Shared, useLayoutEffect, useRef, useState } from "../ui.js";
import { Problem, withCode } from "./basics.js";

const TYPING_PAUSE_MS = 100;
const NEW_THOUGHT_MS = 2000; // What is typed after a pause this long is a new step for the Back button.
const TOAST_MS = 5000;
const UNDO_MS = 20_000;

export const BLANK = "Write something first. Spaces alone cannot be saved.";

const dialog = new Shared(null);
const toast = new Shared(null);

export const openDialog = (content) => dialog.set(content);
addEventListener("popstate", () => dialog.set(null));

export function Dialogs() {
  useLayoutEffect(() => () => dialog.set(null), []);
  return dialog.use();
}

/** Say how an action went. A failure stays until it is dismissed. `undo` takes the action back. */
export function announce(text, { failed, undo } = {}) {
  const shown = { text, failed, undo };
  toast.set(shown);
  if (!failed) setTimeout(() => toast.value === shown && toast.set(null), undo ? UNDO_MS : TOAST_MS);
}

export const announceFailure = (error) => announce(error.message, { failed: true });

export function Toast() {
  const shown = toast.use();
  useLayoutEffect(() => () => toast.set(null), []);
  const content = ({ text, failed, undo }) => html`<div class="toast ${failed ? "bad" : ""}">
    <span>${withCode(text)}</span>
    ${undo && html`<${Action} run=${undo}>Undo<//>`}
    ${failed && html`<button onClick=${() => toast.set(null)}>Dismiss</button>`}
  </div>`;
  return html`<div class="toasts" role="status">${shown && content(shown)}</div>`;
}

/** A hook: whether an action is under way, and a function that starts it unless it is. */
export function useOnce(action, onFailure = announceFailure) {
  const [busy, setBusy] = useState(false);
  const running = useRef(false); // A second key press may come before the next render.
  const start = async (...given) => {
    if (running.current) return;
    running.current = true;
    setBusy(true);
    await action(...given).catch(onFailure);
    running.current = false;
    setBusy(false);
  };
  return [busy, start];
}

/** A button for something that takes a while and can fail. `done` is said if it does not. */
export function Action({ run, done, children, ...attributes }) {
  const [busy, start] = useOnce(() => run().then(() => done && announce(done)));
  // The second half of a double click would land on whatever has taken the button's place.
  const onClick = (event) => event.detail > 1 || start();
  return html`<button type="button" aria-disabled=${busy} onClick=${onClick} ...${attributes}>${children}</button>`;
}

/** A modal form. `submit` gets its fields. If that fails, the form says why and keeps what was typed.
 * With no `verb` it can only be closed. */
export function Dialog({ title, verb, danger, disabled, submit, children }) {
  const element = useRef();
  const [error, setError] = useState();
  const kind = danger ? "danger" : "primary";
  const close = () => element.current?.close();
  const [busy, start] = useOnce((fields) => submit(fields).then(close), setError);
  const onSubmit = (event) => {
    event.preventDefault();
    const blank = [...event.target.elements].find((control) => control.required && !control.value.trim());
    if (blank) return setError(new Error(BLANK));
    start(Object.fromEntries([...new FormData(event.target)].filter(([, value]) => value)));
  };
  useLayoutEffect(() => element.current.showModal(), []);
  return html`<dialog ref=${element} aria-label=${title} onClose=${() => dialog.set(null)}>
    <form onSubmit=${onSubmit}>
      <h2>${title}</h2>
      ${children}${error && html`<${Problem} error=${error} />`}
      <div class="actions">
        <button type="button" onClick=${close}>${verb ? "Cancel" : "Close"}</button>
        ${verb && html`<button class=${kind} disabled=${disabled} aria-disabled=${busy}>${verb}</button>`}
      </div>
    </form>
  </dialog>`;
}

export const Field = ({ label, children }) => html`<label class="field"><span>${label}</span>${children}</label>`;

/** `options` are values, or pairs of a value and its label. `any` labels the choice of none. */
export function Select({ label, value, any, options, onChange, name }) {
  const pairs = [...(any ? [["", any]] : []), ...options.map((each) => (Array.isArray(each) ? each : [each, each]))];
  const control = onChange ? { value: value ?? pairs[0][0], onChange: (event) => onChange(event.target.value) } : {};
  return html`<select aria-label=${label} name=${name} ...${control}>
    ${pairs.map(([key, text]) => html`<option key=${key} value=${key}>${text}</option>`)}
  </select>`;
}

export const Check = ({ label, value, onChange }) =>
  html`<label class="inline">
    <input type="checkbox" checked=${Boolean(value)}
      onChange=${(event) => onChange(event.target.checked ? "1" : "")} />
    ${label}
  </label>`;

/** An input that reports its value once the hand pauses, and whether that continues the value before it. */
export function LiveInput({ value = "", onChange, inputRef, ...attributes }) {
  const [typed, setTyped] = useState(null);
  const edit = useRef({ at: -Infinity, continues: false }).current;
  useLayoutEffect(() => {
    if (typed === null) return;
    const { path } = route.value;
    const timer = setTimeout(() => {
      if (String(route.value.path) === String(path)) onChange(typed, edit.continues);
      edit.continues = true;
      setTyped(null);
    }, TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  const onInput = ({ target, timeStamp, isComposing, data }) => {
    const grown = target.value.length - (typed ?? value).length;
    const isKeystroke = isComposing || (Math.abs(grown) <= 1 && (data ?? "").length <= 1);
    if (timeStamp - edit.at > NEW_THOUGHT_MS || (target.type === "search" && !isKeystroke)) edit.continues = false;
    edit.at = timeStamp;
    setTyped(target.value);
  };
  const finish = () => (edit.at = -Infinity);
  return html`<input ref=${inputRef} value=${typed ?? value} onInput=${onInput} onBlur=${finish}
    onKeyDown=${(event) => event.key === "Enter" && finish()} ...${attributes} />`;
}

export const DateInput = ({ label, ...given }) =>
  html`<label class="inline">${label} <${LiveInput} type="date" max="9999-12-31" ...${given} /></label>`;

export const More = ({ run }) => run && html`<div class="more"><button onClick=${run}>Show more</button></div>`;
