// The dialogs that add, show, edit and archive a work item.
import { may } from "../account.js";
import { call, change, refresh, useSnapshot } from "../api.js";
import { counted } from "../format.js";
import { refine } from "../route.js";
import { html } from "../ui.js";
import { Answer, Badge } from "./basics.js";
import { announce, Dialog, Field, Select } from "./controls.js";

const TYPES = ["ideation", "refinement", "spec", "sprint", "card"]; // A parent comes before its children.

/** The arguments that archive or restore an item. */
export const rootOf = (board, item) => ({ board_id: board, entity_type: item.entity_type, entity_id: item.id });

export function AddItem({ board, parent }) {
  const types = TYPES.slice(TYPES.indexOf(parent?.entity_type) + 1);
  const submit = (fields) => change("create_item", { board_id: board, parents: parent && [parent.id], ...fields });
  return html`<${Dialog} title=${parent ? `Add an item under “${parent.title}”` : `Add an item to ${board}`} verb="Add"
    submit=${submit}>
    <${Field} label="Title"><input name="title" required maxlength="1000" /><//>
    <${Field} label="Type"><${Select} name="entity_type" options=${types} /><//>
    <${Field} label="Description (optional)"><textarea name="description" rows="3" /><//>
  <//>`;
}

export function Archive({ board, item }) {
  const plan = useSnapshot("archive_tree", { ...rootOf(board, item), dry_run: true });
  const submit = async (fields) => {
    const expected = Object.keys(plan.data.titles);
    await change("archive_tree", { ...rootOf(board, item), ...fields, expected }).catch((error) => {
      plan.retry(); // An agent may have added an item since the preview.
      throw error;
    });
    announce("Archived.");
    refine({ archived: "1" }, true); // So that undoing it is one click.
  };
  const cascade = ({ cascade: ids, titles, kg_impact: impact }) => {
    const line = (type, id) => html`<li><${Badge}>${type}<//> ${titles[id]}</li>`;
    const lines = TYPES.flatMap((type) => (ids[`${type}s`] ?? []).map((id) => line(type, id)));
    return html`
      <p>This archives ${counted(lines.length, "item")}. One that has another live parent stays.</p>
      <ul class="cascade" tabindex="0" aria-label="Items to be archived">${lines}</ul>
      <p class="muted">What was learnt from them stays: ${counted(impact.nodes_kept, "statement")}.</p>
    `;
  };
  return html`<${Dialog} title="Archive “${item.title}”?" verb="Archive" disabled=${!plan.data || plan.busy}
    submit=${submit}>
    <${Answer} to=${plan}>${cascade}<//>
    <${Field} label="Reason (optional)"><input name="reason" /><//>
  <//>`;
}

function Parents({ item, items }) {
  const isEarlier = (other) => TYPES.indexOf(other.entity_type) < TYPES.indexOf(item.entity_type);
  const isFree = (other) => isEarlier(other) && !other.archived && !item.parents.includes(other.id);
  const present = (id) => html`<label key=${id} class="inline parent">
    <input type="checkbox" name=${id} defaultChecked />Under “${items.get(id)?.title ?? id}”
  </label>`;
  const free = [...items.values()].filter(isFree).map(({ id, entity_type: type, title }) => [id, `${title} (${type})`]);
  const choice = html`<${Field} label="Add a parent"><${Select} name="parent" any="None" options=${free} /><//>`;
  return html`${item.parents.map(present)}${free.length > 0 && choice}`;
}

/** An item with its description and parents. It is a form for those who may edit it. */
export function OpenItem({ board, item: { id, entity_type: type, archived }, items }) {
  const target = { board_id: board, entity_id: id };
  const read = useSnapshot("get_item", target);
  const isEditable = may("board.edit", board) && !archived;
  const save = async ({ title, description = "", parent, ...ticked }) => {
    const before = read.data;
    // Only what was changed is sent, so that what an agent has changed meanwhile stays.
    const texts = Object.entries({ title, description }).filter(([name, text]) => text !== (before[name] ?? ""));
    if (texts.length) await call("edit_item", { ...target, ...Object.fromEntries(texts) });
    if (parent) await call("link_item", { ...target, parent });
    for (const dropped of before.parents.filter((each) => !ticked[each])) {
      await call("unlink_item", { ...target, parent: dropped });
    }
    announce("Saved.");
  };
  const form = (item) => html`<fieldset disabled=${!isEditable}>
    <${Field} label="Title"><input name="title" required maxlength="1000" defaultValue=${item.title} /><//>
    <${Field} label="Description"><textarea name="description" rows="6" defaultValue=${item.description ?? ""} /><//>
    <${Parents} item=${item} items=${items} />
    ${item.archive_reason && html`<p><b>Why it was archived:</b> ${item.archive_reason}</p>`}
  </fieldset>`;
  return html`<${Dialog} title=${isEditable ? `Edit this ${type}` : `This ${type}`} verb=${isEditable && "Save"}
    disabled=${!read.data} submit=${(fields) => save(fields).finally(refresh)}>
    <${Answer} to=${read}>${form}<//>
    <p class="muted small">Agents know it as <code>${id}</code>.</p>
  <//>`;
}
