// What waits for review, where the cursor is, what is ticked, and the verdicts that can be undone.
import { mayVouch } from "../account.js";
import { call, refresh, useCall } from "../api.js";
import { counted } from "../format.js";
import { route } from "../route.js";
import { useRef, useState } from "../ui.js";
import { announce, announceFailure } from "./controls.js";

const SHOWN = 50;
const SAID = { accept: "Accepted", drop: "Rejected" };

/** A statement may wait twice: as a new note, and as something that was then replaced. */
export const keyOf = (item) => `${item.kind} ${item.node.id}`;
export const mayJudge = (item) => mayVouch("memory.confirm", item.node.project);

/** A hook. A verdict shows at once and is sent in its turn, so that quick keys are neither lost nor doubled. */
export function useReviewQueue(project) {
  const answer = useCall("list_review", { project, limit: SHOWN });
  const state = useRef({ judged: new Set(), ticked: new Set(), undoable: [], sending: Promise.resolve() }).current;
  const { judged, ticked, undoable } = state;
  const { kept } = route.value.visit;
  const [, redraw] = useState();
  const items = () => (answer.data?.items ?? []).filter((item) => !judged.has(keyOf(item)));
  const cursor = () => Math.max(Math.min(kept.get("cursor") ?? 0, items().length - 1), 0);
  const isTicked = (item) => ticked.has(keyOf(item));
  const inTurn = (task) => (state.sending = state.sending.then(task).finally(refresh));

  function moveTo(index) {
    kept.set("cursor", Math.max(index, 0));
    redraw({});
  }

  function tick(chosen) {
    const change = chosen.every(isTicked) ? "delete" : "add";
    for (const item of chosen) ticked[change](keyOf(item));
    redraw({});
  }

  const undo = () =>
    inTurn(async () => {
      if (!undoable.length) return announce("There is nothing to undo.");
      const { done, failure } = await send(undoable.pop().toReversed(), "undo");
      for (const { item } of done) judged.delete(keyOf(item));
      return failure ? announceFailure(failure) : announce("Undone.");
    });

  /** Of the items named, or else of those that are ticked, or else of the one under the cursor. */
  function judge(verdict, named) {
    const atHand = items().some(isTicked) ? items().filter(isTicked) : items().slice(cursor(), cursor() + 1);
    const chosen = (named ?? atHand).filter(mayJudge);
    for (const item of chosen) {
      judged.add(keyOf(item));
      ticked.delete(keyOf(item));
    }
    redraw({});
    const verdicts = chosen.map((item) => ({ item, ids: idsOf(item, verdict) }));
    inTurn(async () => {
      const { done, failure } = await send(verdicts, verdict);
      for (const item of chosen) if (!done.some((each) => each.item === item)) judged.delete(keyOf(item));
      if (done.length) undoable.push(done);
      if (failure) announceFailure(failure);
      else if (done.length) announce(`${SAID[verdict]} ${counted(done.length, "item")}.`, { undo });
    });
  }

  return { answer, items, cursor, moveTo, isTicked, tick, judge, undo };
}

/** To accept a change is also to confirm the statement that it brought. */
function idsOf({ kind, node, replacement }, verdict) {
  const confirms = kind === "change" && verdict === "accept" && replacement.status === "active";
  return confirms ? [node.id, replacement.id] : [node.id];
}

/** `verdicts` are `{ item, ids }`. One item's failure does not stop the others. */
async function send(verdicts, verdict) {
  const outcome = { done: [], failure: null };
  for (const { item, ids } of verdicts) {
    const taken = [];
    try {
      for (const id of ids) taken.push((await call("review_node", { id, verdict })).id);
    } catch (error) {
      outcome.failure ??= error;
    }
    if (taken.length) outcome.done.push({ item, ids: taken });
  }
  return outcome;
}
