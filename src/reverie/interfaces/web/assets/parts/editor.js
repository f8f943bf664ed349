// Rewording a statement where it stands.
import { change } from "../api.js";
import { html, useLayoutEffect, useRef, useState } from "../ui.js";
import { Problem } from "./basics.js";
import { announce, BLANK, useOnce } from "./controls.js";

/** The new wording replaces the old, which stays as history. It returns the id of what now holds. */
export async function reword(id, text) {
  const { id: newId, outcome } = await change("remember", { text, supersedes: id });
  const undo = async () => {
    await change("kg_undo_supersedence", { id });
    if (outcome === "added") await change("retract", { id: newId, reason: "The edit was undone." });
    announce("Undone.");
  };
  if (newId === id) announce("That is what it says already.");
  else announce("Saved. The earlier wording is kept as history.", { undo });
  return newId;
}

/** Enter saves, and Escape closes. */
export function Editor({ id, text, onClose }) {
  const box = useRef();
  const [error, setError] = useState();
  const [busy, save] = useOnce(async () => {
    if (!box.current.value.trim()) throw new Error(BLANK);
    await reword(id, box.current.value);
    onClose();
  }, setError);
  useLayoutEffect(() => {
    box.current.focus();
    box.current.setSelectionRange(text.length, text.length);
  }, []);
  const onKeyDown = (event) => {
    if (event.key === "Escape") onClose();
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    save();
  };
  return html`<div class="editor">
    <textarea ref=${box} aria-label="New wording" dir="auto" rows="3" defaultValue=${text} onKeyDown=${onKeyDown} />
    ${error && html`<${Problem} error=${error} />`}
    <div class="actions">
      <button class="primary" aria-disabled=${busy} onClick=${save}>Save</button>
      <button onClick=${onClose}>Cancel</button>
    </div>
  </div>`;
}
