import { may } from "../account.js";
import { change, useCall } from "../api.js";
import { Answer, Badge, Empty, Heading } from "../parts/basics.js";
import { Action, Check, More, openDialog, Select } from "../parts/controls.js";
import { AddItem, Archive, OpenItem, rootOf } from "../parts/items.js";
import { byActivity } from "../parts/projects.js";
import { filterOf, refine, useKept } from "../route.js";
import { html } from "../ui.js";

const AT_ONCE = 50;
const OPEN_UP_TO = 200; // A board with more items than this starts folded.

const everyItem = (branches) => branches.flatMap((branch) => [branch, ...everyItem(branch.children)]);

function Branch({ item, ...tree }) {
  const { board, items } = tree;
  const { title, entity_type: type, archived, children } = item;
  const [open, setOpen] = useKept(`open ${item.id}`, items.size <= OPEN_UP_TO);
  const add = () => {
    setOpen(true);
    openDialog(html`<${AddItem} board=${board} parent=${item} />`);
  };
  const show = () => openDialog(html`<${OpenItem} item=${item} ...${tree} />`);
  const archive = () => openDialog(html`<${Archive} item=${item} ...${tree} />`);
  const restore = () => change("restore_tree", rootOf(board, item));
  return html`<li>
    <div class="item ${archived ? "archived" : ""}">
      ${
        children.length
          ? html`<button class="plain twist" aria-expanded=${open} aria-label="Items under ${title}"
            onClick=${() => setOpen(!open)} />`
          : html`<span class="twist" />`
      }
      <${Badge} tone="type type-${type}">${type}<//>
      <button class="name" dir="auto" onClick=${show}>${title}</button>
      ${item.repeated && html`<${Badge}>also above<//>`}${archived && html`<${Badge} tone="warn">archived<//>`}
      <span class="actions">
        ${
          !archived &&
          type !== "card" &&
          may("board.edit", board) &&
          html`<button class="plain" aria-label="Add under ${title}" onClick=${add}>Add</button>`
        }
        ${
          !archived &&
          may(`${type}.entity.archive`, board) &&
          html`<button class="plain" aria-label="Archive ${title}" onClick=${archive}>Archive</button>`
        }
        ${
          archived &&
          may(`${type}.entity.restore`, board) &&
          html`<${Action} class="plain link" aria-label="Restore ${title}" run=${restore} done="Restored.">Restore<//>`
        }
      </span>
    </div>
    ${open && children.length > 0 && html`<${Branches} branches=${children} ...${tree} />`}
  </li>`;
}

function Branches({ branches, ...tree }) {
  const [shown, setShown] = useKept(`shown ${branches[0].id}`, AT_ONCE);
  return html`
    <ul>${branches.slice(0, shown).map((item) => html`<${Branch} key=${item.id} item=${item} ...${tree} />`)}</ul>
    <${More} run=${shown < branches.length && (() => setShown(shown + 4 * AT_ONCE))} />
  `;
}

function Tree({ board_id: board, roots }) {
  if (!roots.length) {
    return html`<${Empty} title="No open work in ${board}">
      Add an item here or with <code>reverie board add</code>, or choose another project.
    <//>`;
  }
  const items = new Map(everyItem(roots).map((item) => [item.id, item]));
  return html`<div class="panel tree"><${Branches} key=${board} branches=${roots} board=${board}
    items=${items} /></div>`;
}

export default function Board({ query: { project, archived }, projects }) {
  const known = byActivity(projects);
  const board = project ?? known[0];
  const tree = useCall("show_tree", board && { board_id: board, include_archived: Boolean(archived) });
  const add = () => openDialog(html`<${AddItem} board=${board ?? "default"} />`);
  return html`<div class="narrow">
    <${Heading} title="Board">
      ${may("board.edit", board) && html`<button class="primary" onClick=${add}>Add item</button>`}
    <//>
    <div class="toolbar">
      ${
        known.length > 0 &&
        html`<${Select} label="Board" value=${board} options=${known}
          onChange=${(name) => refine({ project: name })} />`
      }
      <${Check} label="Show archived" ...${filterOf("archived")} />
    </div>
    <${Answer} to=${board ? tree : projects}>${({ board_id = "default", roots = [] }) => Tree({ board_id, roots })}<//>
  </div>`;
}
