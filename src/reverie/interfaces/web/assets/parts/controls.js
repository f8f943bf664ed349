// Inputs, buttons that call the server, dialogs, and the line that says how an action went.
import { route } from "../route.js";
import { html, Shared, useLayoutEffect, useRef, useState } from "../ui.js";
import { Problem } from "./basics.js";

const TYPING_PAUSE_MS = 100;
const TOAST_MS = 5000;

const dialog = new Shared(null);
const toast = new Shared(null);

export const openDialog = (content) => dialog.set(content);
addEventListener("hashchange", () => dialog.set(null));

export function Dialogs() {
  useLayoutEffect(() => () => dialog.set(null), []);
  return dialog.use();
}

export function announce(text, failed = false) {
  const shown = { text, failed };
  toast.set(shown);
  if (!failed) setTimeout(() => toast.value === shown && toast.set(null), TOAST_MS);
}

export function Toast() {
  const shown = toast.use();
  return html`<div class="toasts" role="status">
    ${
      shown &&
      html`<div class="toast ${shown.failed ? "bad" : ""}">
      <span>${shown.text}</span>${shown.failed && html`<button onClick=${() => toast.set(null)}>Dismiss</button>`}
    </div>`
    }
  </div>`;
}

/** A hook: whether an action is under way, and a function that starts it unless it is. */
function useOnce(action, onFailure) {
  const [busy, setBusy] = useState(false);
  const start = async (...given) => {
    if (busy) return;
    setBusy(true);
    await action(...given).catch(onFailure);
    setBusy(false);
  };
  return [busy, start];
}

/** A button for something that takes a while and can fail. `done` is said if it does not. */
export function Action({ run, done, children, ...attributes }) {
  const [busy, start] = useOnce(
    () => run().then(() => done && announce(done)),
    (error) => announce(error.message, true),
  );
  return html`<button type="button" aria-disabled=${busy} onClick=${start} ...${attributes}>${children}</button>`;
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

export const Check = ({ label, checked, onChange }) =>
  html`<label class="inline">
    <input type="checkbox" checked=${Boolean(checked)}
      onChange=${(event) => onChange(event.target.checked ? "1" : "")} />
    ${label}
  </label>`;

/** An input that reports its value once the hand pauses. */
export function LiveInput({ value = "", onChange, inputRef, ...attributes }) {
  const [typed, setTyped] = useState(null);
  useLayoutEffect(() => {
    if (typed === null) return;
    const { path } = route.value;
    const timer = setTimeout(() => {
      if (String(route.value.path) === String(path)) onChange(typed);
      setTyped(null);
    }, TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  const onInput = (event) => setTyped(event.target.value);
  return html`<input ref=${inputRef} value=${typed ?? value} onInput=${onInput} ...${attributes} />`;
}

export const DateInput = ({ label, ...given }) =>
  html`<label class="inline">${label} <${LiveInput} type="date" max="9999-12-31" ...${given} /></label>`;

export const More = ({ run }) => run && html`<div class="more"><${Action} run=${run}>Show more<//></div>`;
